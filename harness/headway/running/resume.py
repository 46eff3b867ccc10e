"""What it takes to go on with a run: its own programs, and nothing changed under it."""

import sys
from pathlib import Path

from headway.config import files
from headway.config.site import Site
from headway.running.plan import Group, differences
from headway.storage.directory import LaunchFiles, Record, RunDirectory
from headway.storage.measurements import Measurements
from headway.system import build
from headway.system.expectation import read_context
from headway.system.machine import Machine
from headway.system.process import end_marked
from headway.system.session import Session
from headway.system.target import NODE_DEPENDENT, Target
from headway_results import HeadwayError, runs

ADVICE = "Rows from before and after cannot be merged: undo the change, or start a new run"


def end_orphans(directory: RunDirectory, nodes: int | None) -> None:
    """Ends what is left of launches whose harness was killed, before their rows are read."""
    for launch in directory.launches():
        record = launch.load()
        if record.seconds is None and nodes in (None, record.expected.layout.nodes):
            end_marked(record.token)


def refuse_lost_launches(directory: RunDirectory) -> None:
    """results.csv is written afresh from the launches, so without them its rows would be lost."""
    bare = directory.results.exists() and not directory.launches()
    if bare and ",ok," in runs.read_text(directory.results, "replace"):
        raise HeadwayError(
            f"{directory.path} has results, but not the launches that they were merged from: "
            "start a new run"
        )


def kept_programs(directory: RunDirectory, session: Session, in_job: bool) -> dict[str, Path]:
    """The programs not to build again: those that have written rows, and all in a batch job.

    Once Headway has been upgraded, the run goes on with all its own programs, and can get no new
    one: libraries are compared with one version of the benchmarks.
    """
    if in_job:
        return {library.name: directory.program(library.name) for library in session.libraries}
    if not directory.holds_run():
        return {}
    earlier = files.load(Site, directory.site)
    labels = _measured_labels(directory)
    measured = {name for name in earlier.libraries if labels & earlier.variants(name).keys()}
    origins = {
        name: directory.origin(name).read_text()
        for name in earlier.libraries
        if directory.program(name).exists()
    }
    sources = {
        origins[name] for name in measured & origins.keys() if not earlier.libraries[name].bench
    }
    kept = {}
    for library in session.libraries:
        name, now = library.name, build.origin_digest(library)
        upgraded = not library.spec.bench and bool(sources - {now})
        if name in origins and (name in measured or upgraded):
            kept[name] = directory.program(name)
            if origins[name] != now:
                changed = library.spec.bench or "the source of headway-bench"
                print(
                    f"{name}: {changed} has changed; the run goes on with its own copy.",
                    file=sys.stderr,
                )
        elif upgraded:
            raise HeadwayError(
                f"{name}: the source of headway-bench has changed since the other libraries were "
                f"measured. {ADVICE}"
            )
    return kept


def _measured_labels(directory: RunDirectory) -> set[str]:
    labels = set()
    for launch in directory.launches():
        record = launch.load()
        if record.library not in labels and launch.accepted_context(record):
            labels.update([record.library] if launch.read_rows()[1:] else [])
    return labels


def refuse_other_hardware(launch: LaunchFiles, record: Record) -> None:
    """Only a launch can tell what its nodes are. Its rows are not used, and no point is blamed."""
    context = read_context(launch.context)
    if context and (difference := record.expected.other_hardware(context)):
        launch.save(record)
        raise HeadwayError(
            f"this launch ran on another kind of node: {difference}. Their rows cannot be merged: "
            "resume on the same kind (with Slurm, set slurm.constraint), or start a new run"
        )


def refuse_rejected_launches(measurements: Measurements) -> None:
    """A launch that did not record which library it loaded is judged by today's links."""
    for launch in measurements.launches():
        label, expected = launch.record.library, launch.record.expected
        if expected.loaded_library or (label, expected.layout) in measurements.contexts:
            continue
        if measurements.directory.context(label, expected.layout).exists():
            context = read_context(launch.files.context)
            if context and (mismatch := expected.wrong_library(context)):
                raise HeadwayError(
                    f"{label}: its launches no longer pass their check: {mismatch}. "
                    f"Has a link to the MPI library been moved? {ADVICE}"
                )


def refuse_changed_settings(measurements: Measurements, groups: list[Group]) -> None:
    owners = {(group.layout, case): group for group in groups for case in group.cases.values()}
    for point, samples in measurements.samples.items():
        group = owners.get((point.layout, point.case))
        for sample in samples.values():
            settings = sample.launch.record.settings
            if group and sample.status == "ok" and settings != group.settings:
                described = measurements.bench.describe(point.case)
                raise HeadwayError(
                    f"experiment {group.experiment}: {differences(settings, group.settings)} has "
                    f"changed since {described} was measured. {ADVICE}"
                )


def refuse_changed_inputs(measurements: Measurements, groups: list[Group]) -> None:
    digests = {path: digest for group in groups for path, digest in group.inputs.items()}
    for launch in measurements.launches():
        for path, then in launch.record.fingerprint.items():
            if launch.cases and digests.get(path, then) != then:
                raise HeadwayError(f"{path} has changed since it was measured. {ADVICE}")


def refuse_former_launch_lines(
    measurements: Measurements, targets: list[Target], machine: Machine
) -> None:
    """Release 0.1.0, whose launches were not checked for order, used two launchers differently."""
    by_label = {target.label: target for target in targets}
    for launch in measurements.launches():
        expected, target = launch.record.expected, by_label.get(launch.record.library)
        if expected.in_order or not (target and launch.cases):
            continue
        layout, variant = expected.layout, target.variant
        launcher = variant.library.launcher
        packs = layout.ranks_per_node > 1 and target.expectation(layout, machine).packed_on
        if launcher in ("srun", "intel") and packs:
            change = "spread a node's ranks over its sockets, and they are now packed"
        elif launcher == "srun" and variant.setting.preload and "LD_PRELOAD" in variant.environment:
            change = "lost its preload to the LD_PRELOAD that was already set"
        else:
            continue
        raise HeadwayError(
            f"{target.label}: the version of Headway that began this run {change}. Rows from "
            "before and after cannot be merged: start a new run, or go on with the other "
            "libraries by naming them with --library"
        )


def refuse_changed_targets(
    measurements: Measurements, targets: list[Target], submits: bool
) -> None:
    """What only a compute node can tell is left for the batch job to check."""
    fingerprints = {target.label: target.fingerprint for target in targets if not target.stopped}
    for launch in measurements.launches():
        then, now = launch.record.fingerprint, fingerprints.get(launch.record.library)
        if not (now and launch.cases):
            continue
        if submits:
            now = now | {key: then[key] for key in NODE_DEPENDENT}
        if changed := differences({key: then.get(key) for key in now}, now):
            raise HeadwayError(
                f"{launch.record.library}: changed since it was measured: {changed}. {ADVICE}"
            )
