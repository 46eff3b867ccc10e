"""`headway run`: reads and checks everything, then launches, submits or only prints."""

import argparse
import os
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from headway.config import files
from headway.config.sweep import Sweep
from headway.running import replays, resume, settings
from headway.running.outline import print_outline
from headway.running.plan import Group, Planner
from headway.running.prepared import PreparedRun
from headway.storage.directory import RunDirectory
from headway.storage.manifest import check_format, choices_of_run, launches_of_format_1, record_run
from headway.storage.measurements import Measurements
from headway.system import slurm
from headway.system.bench import Bench
from headway.system.session import Session, open_session, site_path
from headway.system.target import Target, targets_of
from headway_results import HeadwayError


def main(options: argparse.Namespace) -> int:
    directory = _directory(options)
    resumed = directory.holds_run()
    with ExitStack() as locks:
        if resumed:
            check_format(directory)
            resume.refuse_lost_launches(directory)
            if not options.dry_run:
                locks.enter_context(directory.locked(options.job_nodes))
            if not options.job_nodes:
                slurm.refuse_if_queued(directory.slurm)
        sweep_path = files.locate(options.sweep, "configs") if options.sweep else directory.sweep
        sweep = _read_sweep(sweep_path, directory, options)
        sweep_path = sweep_path if options.sweep or resumed else Path("--trace")
        site = site_path(options.site) or (directory.site if resumed else None)
        earlier = choices_of_run(directory) if resumed else None
        session = open_session(site, options.library, not options.job_nodes, earlier)
        if resumed and not options.dry_run:
            resume.end_orphans(directory, options.job_nodes)
        if options.try_settings and options.dry_run:
            print("# Only a launch shows which settings of the catalogue apply, so none is here.")
        if not (ready := _prepare(directory, sweep, sweep_path, session, options)):
            return print_outline(sweep, session)
        prepared, built = ready
        if options.dry_run:
            return prepared.print_commands()
        if not resumed:
            # Nothing is written until the whole run is known to be sound.
            locks.enter_context(directory.locked(None))
            if directory.holds_run():
                raise HeadwayError(f"another run has written {directory.path}")
        if not options.job_nodes:
            version, tried = prepared.bench.version, options.try_settings
            record_run(directory, prepared.sweep, prepared.session, version, built, tried)
            replays.keep(directory, prepared.bench, prepared.session)
        return prepared.submit() if prepared.session.machine.submits else prepared.execute()


def _directory(options: argparse.Namespace) -> RunDirectory:
    if options.resume and not options.out:
        raise HeadwayError("--resume needs --out, the directory of the run")
    stamp = datetime.now().strftime("%Y%m%d-%H%M%S")
    default = Path("results", f"{Path(options.sweep or 'replay').stem}-{stamp}")
    directory = RunDirectory(options.out or default)
    if directory.holds_other_files():
        raise HeadwayError(f"{directory.path} holds files that a run would replace: choose another")
    if directory.holds_run() and not options.resume:
        raise HeadwayError(f"{directory.path} holds a run: add --resume, or choose another --out")
    if not (options.sweep or options.trace or directory.holds_run()):
        cause = f"{directory.path} holds no run to resume: " if options.resume else ""
        raise HeadwayError(f"{cause}name a sweep, as in: headway run quick")
    return directory


def _prepare(
    directory: RunDirectory,
    sweep: Sweep,
    sweep_path: Path,
    session: Session,
    options: argparse.Namespace,
) -> tuple[PreparedRun, dict[str, Path]] | None:
    """The work to do, and the fresh programs that the run directory is yet to be given.

    None for a dry run that finds no program to plan with.
    """
    kept = resume.kept_programs(directory, session, in_job=bool(options.job_nodes))

    targets: list[Target] = []
    planned = None
    for library in session.libraries:
        targets += targets_of(library, kept.get(library.name), builds=not options.dry_run)
        # One program is enough to find a mistake, so the other builds wait.
        if not planned and targets[-1].is_built:
            planned = _plan(targets[-1], sweep, sweep_path, session, bool(options.job_nodes))
    stopped = [target for target in targets if target.stopped]
    if not planned and not stopped:
        return None
    if not planned or (stopped and session.machine.submits):
        raise HeadwayError(f"{stopped[0].label}: {stopped[0].stopped}")

    bench, groups = planned
    _refuse_mixed_versions(bench, targets)
    if sweep.study:
        from headway.running import study  # Here, as nothing else in a run needs pandas.

        study.check(sweep.study, sweep_path, bench, groups)
    if options.try_settings and not options.dry_run:
        nodes = max((group.layout.nodes for group in groups if group.seconds), default=1)
        session, targets = settings.added_to_run(session, targets, min(nodes, 2), directory)
        usable = next(target for target in targets if target.is_built)
        bench, groups = _plan(usable, sweep, sweep_path, session, bool(options.job_nodes))
    measurements = Measurements(bench, directory)
    measurements.refresh()
    resume.refuse_rejected_launches(measurements)
    resume.refuse_changed_settings(measurements, groups)
    resume.refuse_changed_inputs(measurements, groups)
    resume.refuse_changed_targets(measurements, targets, session.machine.submits)
    resume.refuse_former_launch_lines(measurements, targets, session.machine)
    built = {t.variant.library.name: t.program for t in targets if not t.stopped}
    targets = [replace(t, program=directory.program(t.variant.library.name)) for t in targets]
    prepared = PreparedRun(directory, session, sweep, bench, groups, targets, measurements, options)
    return prepared, {name: program for name, program in built.items() if name not in kept}


def _refuse_mixed_versions(bench: Bench, targets: list[Target]) -> None:
    """One program plans for all, and a site's `bench` may be of another version than the rest."""
    built = list({t.variant.library.name: t for t in targets if t.is_built}.values())
    for target in built[1:]:
        try:
            roles = Bench(target.program, target.variant.environment).roles
        except HeadwayError:
            continue  # Its launches will fail, and say why, while the other libraries go on.
        if roles != bench.roles:
            first, other = built[0].variant.library.name, target.variant.library.name
            raise HeadwayError(
                f"the headway-bench of {other} has other columns than that of {first}: "
                "build both from one version of Headway"
            )


def _read_sweep(path: Path, directory: RunDirectory, options: argparse.Namespace) -> Sweep:
    traces = [os.path.abspath(trace) for trace in options.trace or ()]
    if options.sweep or directory.holds_run():
        sweep = files.load(Sweep, path)
        sweep = sweep.with_traces(traces) if traces else sweep
    else:
        sweep = Sweep.model_validate({"trace": traces})
    if directory.holds_run() and not (sweep.launches or sweep.time_budget):
        sweep = sweep.with_launches(launches_of_format_1(directory), None)
    sweep = sweep.with_launches(options.launches, options.time_budget)
    if options.nodes:
        sweep.nodes = options.nodes
        for experiment in sweep.experiment:
            experiment.nodes = None
    return sweep


def _plan(
    target: Target, sweep: Sweep, path: Path, session: Session, in_job: bool
) -> tuple[Bench, list[Group]]:
    bench = Bench(target.program, target.variant.environment)
    # A batch job merges the whole run, so other jobs' node counts must not look out of reach.
    machine = replace(session.machine, nodes=None) if in_job else session.machine
    variants = len(session.site.labels())
    planner = Planner(bench, machine, session.nodes, variants, session.cores_per_rank)
    return bench, planner.plan(sweep, path)
