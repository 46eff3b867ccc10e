"""Whether each library moves data while the program computes, by operation and size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from headway_plot import labels
from headway_plot.points import Floats, Points, others
from headway_plot.report.findings.finding import Finding, Statement, sizes
from headway_plot.tables import Cell, Table
from headway_results.schema import PROGRESS_AXES

QUESTION = "Does communication progress in the background?"
BY_ITSELF = "by itself"
POLLED = "only when polled"
PARTLY = "partly"
NO_GAIN = "when polled, at no gain"
NOT_AT_ALL = "not at all"
NOT_BY_ITSELF = "not by itself"
UNCLEAR = "unclear"
TONES = {
    BY_ITSELF: "good",
    POLLED: "fair",
    PARTLY: "fair",
    NO_GAIN: "bad",
    NOT_AT_ALL: "bad",
    NOT_BY_ITSELF: "bad",
    UNCLEAR: "",
}
ADVICE = {
    (POLLED,): "Where it progresses only when polled, call MPI_Test during the work.",
    (NO_GAIN, NOT_AT_ALL): "Where polling hides nothing, only another core can: try "
    "--progress thread, or the library's own progress thread, with a core to spare.",
}

#: Shares of the communication that were hidden.
SOME, LITTLE, MOST, NEARLY_ALL = 0.1, 0.25, 0.5, 0.8
#: These flags put the overlap itself in doubt, which its interval does not show.
UNTRUSTED = ("too-short", "biased", "skewed", "shared-core")
#: Overlap is surest where the work is a little longer than the communication.
BEST_WORK = 1.2
#: A completion time tells nothing unless the target is busy for much longer than it takes.
LEAST_BUSY = 2.0
#: Polling was not really tried unless the work is this many poll intervals long.
LEAST_POLLS = 3.0

METHOD = (
    "“By itself”: at least half of the communication time is hidden, with no MPI call during the "
    "work. “Only when polled”: that much is hidden only with tests between slices of work. "
    "“When polled, at no gain”: the tests move the data but take as long as the wait would have, "
    "as where a CPU does the copying. “Not at all”: under a quarter is hidden, polled or not. "
    "“Not by itself”: the same, but polling was not tried, or the work was too short for it. "
    "“Partly”: in between. For a busy target, the share is of the target's work that the origin "
    "did not wait for. A verdict needs the whole 95% interval; sizes where that is too wide, or "
    "whose overlap is flagged too-short, biased, skewed or shared-core, are left out."
)


class Evidence(NamedTuple):
    """Shares of the communication time: hidden, as an interval, and spent in the final wait."""

    low: float
    high: float
    waited: float


@dataclass(frozen=True)
class SizeRange:
    """Consecutive sizes with one verdict, as rows of the run."""

    verdict: str
    rows: list[int]


#: The ranges of each case, by library.
Grid = dict[str, dict[str, list[SizeRange]]]


def verdict(alone: Evidence, polled: Sequence[Evidence]) -> str:
    """From one size, without polling and at each poll interval."""
    if alone.low >= MOST:
        return BY_ITSELF
    if alone.high < MOST and any(each.low >= MOST for each in polled):
        return POLLED
    partly = (each.low >= SOME and LITTLE <= each.high < NEARLY_ALL for each in (alone, *polled))
    if alone.high < NEARLY_ALL and any(partly):
        return PARTLY
    if not alone.high < LITTLE:
        return UNCLEAR
    if not polled or not all(each.high < LITTLE for each in polled):
        return NOT_BY_ITSELF
    moved = alone.waited > LITTLE and any(each.waited < alone.waited / 2 for each in polled)
    return NO_GAIN if moved else NOT_AT_ALL


def find(points: Points) -> Finding:
    """Only the library's own calls count: not the relay, and not our helpers."""
    own = points.has("benchmark", "pww", "busy-target") & ~points.has("rma", "relay")
    points = points[own & points.has("progress", "none", "poll", "")]
    cases = others("library", "size_bytes", "work_spec", *PROGRESS_AXES)
    ids = points.ids([*cases, "library"])
    points = points[np.isin(ids, ids[~points.has("progress", "poll")])]
    if not len(points):
        advice = "Not measured. Run pww or busy-target with --progress none,poll."
        return Finding("progress", QUESTION, [Statement("", advice)])

    grid, libraries = _grid(points, cases), points.distinct("library")
    rows = [
        [[Cell(case)], *(_cells(points, found.get(library, [])) for library in libraries)]
        for case, found in grid.items()
    ]
    title = "Progress by operation, library and message size."
    table = Table("progress", title, ["Operation", *libraries], rows, "overlap")
    statements = [_statement(points, library, grid) for library in libraries]
    return Finding("progress", QUESTION, statements + _advice(grid), [table], METHOD)


def _grid(points: Points, cases: list[str]) -> Grid:
    grid: Grid = {}
    for benchmark in reversed(points.split(["benchmark"])):
        columns = [column for column in labels.distinguishing(benchmark, cases) if column != "op"]
        busy = " on a busy target" * (benchmark.text("benchmark") == "busy-target")
        for case in benchmark.split(["op", *cases]):
            details = labels.name(case, columns)
            name = case.text("op") + busy + f" ({details})" * bool(details)
            grid[name] = {part.text("library"): _ranges(part) for part in case.split(["library"])}
    return grid


def _evidence(points: Points) -> tuple[list[Evidence], Floats]:
    """Each point's evidence, and how far its work is from the most informative amount."""
    comm, work = points.numbers("comm_us"), points.numbers("work_us")
    with np.errstate(divide="ignore", invalid="ignore"):
        if points.text("benchmark") == "pww":
            low, high = points.interval("overlap")
            waited = points.numbers("wait_us") / comm
            trusted, distance = ~points.flagged(*UNTRUSTED), np.abs(np.log(work / comm / BEST_WORK))
        else:
            high, low = (1 - (end - comm) / work for end in points.interval("total_us"))
            waited = np.zeros(len(points))
            trusted, distance = work >= LEAST_BUSY * comm, -work
    shares = np.where(trusted, [low, high, waited], np.nan)
    return list(map(Evidence, *shares)), np.where(trusted, distance, math.inf)


def _verdicts(points: Points) -> Iterator[tuple[str, int]]:
    """A verdict and its row for each size, from one amount of work."""
    evidence, distance = _evidence(points)
    polls, size = points.has("progress", "poll"), points.codes("size_bytes")
    tried = polls & (points.numbers("work_us") >= LEAST_POLLS * points.numbers("poll_interval_us"))
    settings = points.ids(["size_bytes", "work_spec"])
    order = np.lexsort((distance, ~np.isin(settings, settings[tried]), np.isinf(distance), size))
    order = order[~polls[order]]
    for at in order[np.unique(size[order], return_index=True)[1]]:
        polled = [evidence[other] for other in np.flatnonzero(tried & (settings == settings[at]))]
        yield verdict(evidence[at], polled), points.rows[at]


def _ranges(points: Points) -> list[SizeRange]:
    """Sizes that only say less than the size before them mark no change, and are left out."""
    verdicts = list(_verdicts(points))
    ranges: list[SizeRange] = []
    for name, row in [pair for pair in verdicts if pair[0] != UNCLEAR] or verdicts:
        last = ranges[-1].verdict if ranges else None
        if name == last:
            ranges[-1].rows.append(row)
        elif name != NOT_BY_ITSELF or last not in (POLLED, NO_GAIN, NOT_AT_ALL):
            ranges.append(SizeRange(name, [row]))
    return ranges


def _cells(points: Points, ranges: list[SizeRange]) -> list[Cell]:
    cells = [Cell(s.verdict, s.rows[0], TONES[s.verdict], sizes(points, s.rows)) for s in ranges]
    return cells or [Cell("no result")]


def _statement(points: Points, library: str, grid: Grid) -> Statement:
    """Sorts the operations by the verdict on their largest messages, which matter most."""
    found = {case: row[library] for case, row in grid.items() if library in row}
    named: dict[str, list[str]] = {name: [] for name in TONES}
    for case, ranges in found.items():
        start = sizes(points, ranges[-1].rows[:1])
        named[ranges[-1].verdict].append(case + f" from {start}" * (len(ranges) > 1))
        if earlier := [sizes(points, s.rows) for s in ranges[:-1] if s.verdict == BY_ITSELF]:
            named[BY_ITSELF].append(f"{case} at {earlier[0]}")
    parts = [
        f"{name.capitalize()}: {labels.listing(cases, most=4)}."
        for name, cases in named.items()
        if cases
    ]
    return Statement(library, " ".join(parts), next(iter(found.values()))[-1].rows[0], "overlap")


def _advice(grid: Grid) -> list[Statement]:
    seen = {ranges[-1].verdict for row in grid.values() for ranges in row.values()}
    texts = [text for verdicts, text in ADVICE.items() if seen.intersection(verdicts)]
    if not texts and NOT_BY_ITSELF in seen:
        texts = ["Measure what helps, with --progress none,poll,thread."]
    return [Statement("What to do", " ".join(texts))] if texts else []
