"""What it takes to go on with a run: its own programs, and nothing changed under it."""

from pathlib import Path

from headway.running.plan import Group, differences
from headway.storage.directory import RunDirectory
from headway.storage.measurements import Measurements
from headway.system import build
from headway.system.process import end_marked
from headway.system.session import Session
from headway.system.target import NODE_DEPENDENT, Target
from headway_results import HeadwayError

ADVICE = "Rows from before and after cannot be merged: undo the change, or start a new run"


def end_orphans(directory: RunDirectory, nodes: int | None) -> None:
    """Ends what is left of launches whose harness was killed, before their rows are read."""
    for files in directory.launches():
        record = files.load()
        if record.seconds is None and nodes in (None, record.expected.layout.nodes):
            end_marked(record.token)


def kept_programs(directory: RunDirectory, session: Session, in_job: bool) -> dict[str, Path]:
    """The programs not to build again: those that have written rows, and all in a batch job."""
    if in_job:
        return {library.name: directory.program(library.name) for library in session.libraries}
    measured = set()
    for files in directory.launches():
        record = files.load()
        if record.library not in measured and files.accepted_context(record):
            measured.update([record.library] if files.read_rows()[1:] else [])
    kept = {}
    for library in session.libraries:
        program = directory.program(library.name)
        if program.exists() and measured & {variant.label for variant in library.variants}:
            if directory.origin(library.name).read_text() != build.origin_digest(library):
                changed = library.spec.bench or "the source of headway-bench"
                raise HeadwayError(f"{library.name}: {changed} has changed. {ADVICE}")
            kept[library.name] = program
    return kept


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


def refuse_changed_matrices(measurements: Measurements, groups: list[Group]) -> None:
    digests = {path: digest for group in groups for path, digest in group.matrices.items()}
    for launch in measurements.launches():
        for path, then in launch.record.fingerprint.items():
            if launch.measured and digests.get(path, then) != then:
                raise HeadwayError(f"{path} has changed since it was measured. {ADVICE}")


def refuse_changed_targets(
    measurements: Measurements, targets: list[Target], submits: bool
) -> None:
    """What only a compute node can tell is left for the batch job to check."""
    fingerprints = {target.label: target.fingerprint for target in targets if not target.stopped}
    for launch in measurements.launches():
        then, now = launch.record.fingerprint, fingerprints.get(launch.record.library)
        if not (now and launch.measured):
            continue
        if submits:
            now = now | {key: then[key] for key in NODE_DEPENDENT}
        if changed := differences({key: then.get(key) for key in now}, now):
            raise HeadwayError(
                f"{launch.record.library}: changed since it was measured: {changed}. {ADVICE}"
            )
