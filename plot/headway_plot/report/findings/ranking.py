"""Which of several contenders is fastest at the same workload, as far as intervals can tell."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from headway_plot.points import Points, others

#: The polling method trades bandwidth for CPU time, and selftest measures no library.
UNRANKED = ("polling", "selftest")


@dataclass(frozen=True, slots=True)
class Entry:
    row: int
    #: The same number at every workload; contenders that ask least of the user come first.
    contender: int
    time: float
    low: float
    high: float


@dataclass(frozen=True)
class Ranking:
    """The entries at one workload, fastest first."""

    entries: list[Entry]
    #: The fastest, and those that its interval does not clear. A missing interval clears nothing.
    leaders: list[Entry]

    @property
    def best(self) -> Entry:
        return self.entries[0]

    @property
    def plainest(self) -> Entry:
        return min(self.entries, key=lambda entry: entry.contender)

    @property
    def slowest(self) -> Entry:
        return self.entries[-1]

    @property
    def outcome(self) -> tuple[frozenset[int], int, int]:
        leaders = frozenset(entry.contender for entry in self.leaders)
        return leaders, self.plainest.contender, len(self.entries)

    def beats(self, entry: Entry) -> bool:
        return entry not in self.leaders


def metric(points: Points) -> str:
    """What ranks one benchmark's points.

    Overlap flatters slow communication, and relative work gives a slow design more work, so the
    rank goes by exposed time. Total time ranks only where the work is the same for all.
    """
    same_work = points.kernels().any() or points.text("benchmark") == "busy-target"
    return "total_us" if same_work and not points.has("work_unit", "x").any() else "exposed_us"


def rankable(points: Points) -> list[Points]:
    """Split so that one metric ranks each part. A contiguous transfer is only a reference."""
    points = points[~points.has("benchmark", *UNRANKED) & ~points.has("strided", "contiguous")]
    parts = [
        part
        for benchmark in points.split(["benchmark"])
        for part in benchmark.split(["work_unit"] * (benchmark.text("benchmark") == "busy-target"))
    ]
    timed = [part[np.isfinite(part.numbers(metric(part)))] for part in parts]
    return [part for part in timed if len(part)]


def ranges(points: Points, contenders: Sequence[str]) -> Iterator[list[Ranking]]:
    """The rankings of two or more entries, in runs of consecutive sizes that end alike."""
    ranked_by = metric(points)
    sweeps, size = points.ids(others(*contenders, "size_bytes")), points.codes("size_bytes")
    columns = (
        points.rows,
        points.ids(contenders),
        points.numbers(ranked_by),
        *points.interval(ranked_by),
    )
    order = np.lexsort((columns[1], columns[2], size, sweeps))
    entries = map(Entry, *(column[order].tolist() for column in columns))
    keyed = zip(sweeps[order].tolist(), size[order].tolist(), entries, strict=True)
    for _, sweep in itertools.groupby(keyed, lambda item: item[0]):
        workloads = (
            [item[2] for item in same] for _, same in itertools.groupby(sweep, lambda item: item[1])
        )
        rankings = (_rank(each) for each in workloads if len(each) > 1)
        yield from (list(alike) for _, alike in itertools.groupby(rankings, lambda c: c.outcome))


def _rank(entries: list[Entry]) -> Ranking:
    return Ranking(entries, [e for e in entries if e is entries[0] or not e.low > entries[0].high])
