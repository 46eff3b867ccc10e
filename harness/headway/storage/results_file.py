"""Merges each point's launches into its row of results.csv, and lists them in launches.csv."""

import csv
import json
import math
from collections import Counter
from dataclasses import dataclass, field

from headway.storage.directory import RunDirectory, replacing, write
from headway.storage.measurements import Measurements, Point, Sample, is_skipped, metric_columns
from headway.storage.sites_file import write_sites
from headway.system.bench import Bench
from headway_results import counted, flags, schema
from headway_results.merging import merged_cells

NOT_LAUNCHED = "the run has not reached this point"


@dataclass(frozen=True)
class Plan:
    #: Each point's reason to be skipped, or "".
    points: dict[Point, str]
    #: How many launches every point is due.
    launches: int
    #: The setting in each printed name that has one.
    settings: dict[str, str]


@dataclass
class Summary:
    """How the points of a run came out."""

    statuses: Counter[str] = field(default_factory=Counter)
    #: Planned points that are still short of a launch.
    unfinished: int = 0
    #: Points that are ok, although some of their launches were not.
    partly_failed: int = 0
    noisy: int = 0
    #: The number of points, and a sample, for each library and reason.
    failures: dict[tuple[str, str], tuple[int, Sample]] = field(default_factory=dict)

    def count(self, point: Point, row: dict[str, str], bad: Sample | None) -> None:
        self.statuses[row["status"]] += 1
        self.noisy += "noisy" in row.get("flags", "")
        if bad:
            self.partly_failed += row["status"] == "ok"
            points, first = self.failures.get((point.library, bad.reason), (0, bad))
            self.failures[point.library, bad.reason] = points + 1, first


def write_results(measurements: Measurements, plan: Plan, nodes: int | None) -> Summary:
    """Writes every row. The summary is of one node count, if `nodes` gives one.

    Points that were measured under an earlier sweep follow the plan's: they are never thrown away.
    """
    summary, directory, bench = Summary(), measurements.directory, measurements.bench
    with directory.merging():
        measurements.refresh()
        columns = _columns(bench, measurements)
        replays = {}
        launch_columns = [name for name in columns if name not in (*schema.COUNTS, "log")]
        with replacing(directory.results) as results, replacing(directory.launch_table) as table:
            rows, launches = csv.writer(results), csv.writer(table)
            rows.writerow(columns)
            launches.writerow(["round", *launch_columns])
            for point in plan.points | measurements.samples:
                skipped = plan.points.get(point)
                samples = measurements.samples.get(point, {})
                counts = summary if nodes in (None, point.layout.nodes) else Summary()
                # What was begun on a larger site is unfinished, even if it cannot go on here.
                expected = skipped == "" or bool(skipped and samples)
                if expected and len(samples) < plan.launches and not is_skipped(samples):
                    counts.unfinished += 1
                row, bad = _merge(list(samples.values()), skipped or "")
                counts.count(point, row, bad)
                identity = _identity(bench, point, plan)
                rows.writerow(map((row | identity).get, columns))
                if row["status"] == "ok" and identity["benchmark"] == schema.REPLAY:
                    replays[point] = identity
                for repetition, sample in sorted(samples.items()):
                    if sample.status == row["status"] == "ok":
                        cells = _launch_cells(sample) | identity
                        launches.writerow([repetition, *map(cells.get, launch_columns)])
        _write_contexts(directory, measurements)
        write_sites(measurements, replays)
    return summary


def _columns(bench: Bench, measurements: Measurements) -> list[str]:
    """`setting` follows the columns of format 1, which keep their places."""
    columns = [name for name, role in bench.roles.items() if role != "index"]
    columns.insert(columns.index("nodes") + 1, "cores_per_rank")
    counters = [name for launch in measurements.launches() for name in launch.metrics]
    return list(dict.fromkeys([*columns, *schema.COUNTS, "log", *counters, "setting"]))


def _identity(bench: Bench, point: Point, plan: Plan) -> dict[str, str]:
    layout = {name: str(value) for name, value in point.layout._asdict().items()}
    names = {"library": point.library, "setting": plan.settings.get(point.library, "")}
    return bench.cells(point.case) | layout | {k: schema.guarded(v) for k, v in names.items()}


def _launch_cells(sample: Sample) -> dict[str, str | float]:
    numbers = zip(sample.launch.metrics, sample.numbers, strict=True)
    cells: dict[str, str | float] = {name: x for name, x in numbers if not math.isnan(x)}
    return cells | dict(zip(schema.LAUNCH_TEXTS, sample.texts, strict=True), status="ok")


def _merge(samples: list[Sample], skipped: str) -> tuple[dict[str, str], Sample | None]:
    """A point's cells, and the failure that best explains them."""
    good = [sample for sample in samples if sample.status == "ok"]
    failures = [sample for sample in samples if sample.status in schema.FAILURES]
    # A row that the program failed means wrong data, which good launches must not outvote.
    bad = max(failures, key=lambda sample: (sample.is_wrong, sample.final), default=None)
    if good and not (bad and bad.is_wrong):
        texts, widest = [s.texts for s in good], flags.widest(good[0].launch.record.settings)
        row = {"status": "ok"} | merged_cells(texts, metric_columns(good), widest)
        if bad:
            row["reason"] = f"{counted(len(failures), 'launch')} failed: {bad.reason}"
    elif samples:
        cause = bad or samples[0]
        row = {"status": cause.status, "reason": schema.guarded(cause.reason)}
    elif skipped:
        row = {"status": "skipped", "reason": schema.guarded(skipped)}
    else:
        row = {"status": "missing", "reason": NOT_LAUNCHED}
    if bad and bad.launch.record.command:
        row["log"] = "/".join(bad.launch.files.log.parts[-3:])
    return row | {"launches_ok": str(len(good)), "launches_failed": str(len(failures))}, bad


def _write_contexts(directory: RunDirectory, measurements: Measurements) -> None:
    directory.contexts.mkdir(exist_ok=True)
    for (label, layout), context in measurements.contexts.items():
        if not (path := directory.context(label, layout)).exists():
            write(path, json.dumps(context | {"label": label}, indent=1))
