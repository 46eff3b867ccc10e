"""What a dry run can say before any program is built: only headway-bench knows the points."""

from headway.config.sweep import Sweep
from headway.running.plan import layouts
from headway.system.session import Session
from headway_results import counted, schema


def print_outline(sweep: Sweep, session: Session) -> int:
    machine = session.machine
    variants = [variant for library in session.libraries for variant in library.variants]
    for experiment in sweep.experiments():
        if experiment.benchmark == schema.REPLAY:
            print("# A replay runs on its trace's ranks, which only headway-bench can read.")
            continue
        for layout in layouts(experiment, session.nodes, machine, session.cores_per_rank):
            if shortage := machine.lacks(layout):
                print(f"# Skipping {experiment.benchmark}, {layout}: {shortage}.")
                continue
            for variant in variants:
                if lack := variant.setting.lacks(layout.cores_per_rank):
                    print(f"# {variant.label} is left out of {layout}: it {lack}.")
                    continue
                words = [*variant.launch_command(layout, machine), "headway-bench"]
                print(f"# {variant.shell_line([*words, experiment.benchmark])} ...")
    least = "" if sweep.launches else "at least "
    print(
        f"# Each of these gets {least}{counted(sweep.first_launches, 'launch')}.\n"
        "# No program is built yet, and a dry run builds none. So the experiments' options are\n"
        "# unchecked, and their points and time are not known. `headway check` builds the\n"
        "# programs; a dry run then prints every command in full."
    )
    return 0
