"""Merges each point's launches into its row of results.csv."""

import csv
import json
from collections import Counter
from dataclasses import dataclass, field

from headway.storage.directory import RunDirectory, file_name, replacing, write
from headway.storage.measurements import Measurements, Point, Sample, is_skipped
from headway.system.bench import Bench
from headway_results import counted, schema
from headway_results.merging import merged_cells


@dataclass
class Summary:
    """How the points of a run came out."""

    statuses: Counter[str] = field(default_factory=Counter)
    #: Planned points that are still short of a launch.
    unfinished: int = 0
    #: Points that are ok, although some of their launches were not.
    partly_failed: int = 0
    #: The number of points, and a sample, for each library and reason.
    failures: dict[tuple[str, str], tuple[int, Sample]] = field(default_factory=dict)

    def count(self, point: Point, row: dict[str, str], bad: Sample | None) -> None:
        self.statuses[row["status"]] += 1
        if bad:
            self.partly_failed += row["status"] == "ok"
            points, first = self.failures.get((point.library, bad.reason), (0, bad))
            self.failures[point.library, bad.reason] = points + 1, first


def write_results(
    measurements: Measurements, planned: dict[Point, str], launches: int, nodes: int | None
) -> Summary:
    """Writes every row. The summary is of one node count, if `nodes` gives one.

    `planned` holds each point's reason to be skipped, or "". Points that were measured under an
    earlier sweep follow them: they are never thrown away.
    """
    summary, directory, bench = Summary(), measurements.directory, measurements.bench
    with directory.merging():
        measurements.refresh()
        with replacing(directory.results) as file:
            columns = _columns(bench, measurements)
            writer = csv.writer(file)
            writer.writerow(columns)
            for point in planned | measurements.samples:
                skipped = planned.get(point)
                samples = measurements.samples.get(point, {})
                counts = summary if nodes in (None, point.layout.nodes) else Summary()
                # What was begun on a larger site is unfinished, even if it cannot go on here.
                expected = skipped == "" or bool(skipped and samples)
                if expected and len(samples) < launches and not is_skipped(samples):
                    counts.unfinished += 1
                if samples or skipped:
                    row, bad = _merge(list(samples.values()), skipped or "")
                    counts.count(point, row, bad)
                    row |= _identity(bench, point)
                    writer.writerow(map(row.get, columns))
        _write_contexts(directory, measurements)
    return summary


def _columns(bench: Bench, measurements: Measurements) -> list[str]:
    columns = [name for name, role in bench.roles.items() if role != "index"]
    columns.insert(columns.index("nodes") + 1, "cores_per_rank")
    counters = [name for launch in measurements.launches() for name in launch.metrics]
    return list(dict.fromkeys([*columns, *schema.COUNTS, "log", *counters]))


def _identity(bench: Bench, point: Point) -> dict[str, str]:
    layout = {name: str(value) for name, value in point.layout._asdict().items()}
    return bench.cells(point.case) | layout | {"library": schema.guarded(point.library)}


def _merge(samples: list[Sample], skipped: str) -> tuple[dict[str, str], Sample | None]:
    """A point's cells, and the failure that best explains them. With no sample, it was skipped."""
    good = [sample for sample in samples if sample.status == "ok"]
    failures = [sample for sample in samples if sample.status in ("failed", "timeout")]
    # A row that the program failed means wrong data, which good launches must not outvote.
    bad = max(failures, key=lambda sample: (sample.from_program, sample.final), default=None)
    if good and not (bad and bad.from_program):
        texts, numbers = [sample.texts for sample in good], [sample.numbers for sample in good]
        row = {"status": "ok"} | merged_cells(texts, numbers, good[0].launch.metrics)
        if bad:
            row["reason"] = f"{counted(len(failures), 'launch')} failed: {bad.reason}"
    elif samples:
        cause = bad or samples[0]
        row = {"status": cause.status, "reason": schema.guarded(cause.reason)}
    else:
        row = {"status": "skipped", "reason": schema.guarded(skipped)}
    if bad and bad.launch.record.command:
        row["log"] = "/".join(bad.launch.files.log.parts[-3:])
    return row | {"launches_ok": str(len(good)), "launches_failed": str(len(failures))}, bad


def _write_contexts(directory: RunDirectory, measurements: Measurements) -> None:
    directory.contexts.mkdir(exist_ok=True)
    for (label, layout), context in measurements.contexts.items():
        name = "{}-n{}-r{}-c{}.context.json".format(file_name(label), *layout)
        if not (directory.contexts / name).exists():
            write(directory.contexts / name, json.dumps(context | {"label": label}, indent=1))
