"""The fastest design, poll interval and library at each workload."""

from collections import Counter
from collections.abc import Callable, Sequence

from headway_plot import labels, tables
from headway_plot.points import Points, others
from headway_plot.report.findings import ranking
from headway_plot.report.findings.finding import Finding, Statement, sizes
from headway_plot.report.findings.ranking import Entry, Ranking
from headway_plot.tables import Cell, Table
from headway_results import schema, units

METHOD = (
    "Microbenchmarks are ranked by exposed time: what communication still costs beside the work. "
    "Kernels are ranked by total time, and busy-target by completion time, since their work is the "
    "same for all. Contenders tie when their 95% intervals overlap the fastest one's. A gain "
    "is the ratio of two such times, or their difference where the shorter may be zero."
)
POLLING = ("progress", "poll_interval_us")
#: A helper that uses less of a core than this costs nothing worth a mention.
NOTABLE_CPU = 0.05
FREE = "none"
#: The flags that an interval does not already account for.
CAVEAT_FLAGS = [flag for flag in schema.ADVICE if flag != "noisy"]


def designs(points: Points) -> Finding:
    lacking = "No workload was run with two designs. Try --progress none,poll or --rma mpi,relay."
    parts = ranking.rankable(points)
    return _finding(
        "fastest-design", "Which design is fastest?", parts, schema.DESIGN_AXES, lacking
    )


def poll_intervals(points: Points) -> Finding:
    lacking = "No workload was run with two poll intervals. Try --poll-interval 1us..256us:x4."
    points = points[points.has("progress", "none", "poll")]
    swept = points[points.spread("poll_interval_us", others(*POLLING)) > 1]
    question = "Which poll interval gives the shortest time?"
    return _finding("poll-interval", question, ranking.rankable(swept), POLLING, lacking)


def libraries(points: Points) -> Finding:
    """On the libraries' own calls, with no helper of ours."""
    lacking = "No workload was run with two libraries."
    own = points[points.has("progress", "none", "") & ~points.has("rma", "relay")]
    parts = ranking.rankable(own)
    return _finding("fastest-library", "Which library is fastest?", parts, ("library",), lacking)


def _finding(
    name: str, question: str, parts: list[Points], contenders: Sequence[str], lacking: str
) -> Finding:
    comparisons = [
        comparison for part in parts if (comparison := _Comparison(part, contenders)).ranges
    ]
    if not comparisons:
        return Finding(name, question, [Statement("", lacking)])
    statements = [comparison.statement() for comparison in comparisons]
    method = METHOD if contenders == schema.DESIGN_AXES else ""
    return Finding(name, question, statements, [each.table(name) for each in comparisons], method)


class _Comparison:
    """The rankings of one benchmark."""

    def __init__(self, points: Points, contenders: Sequence[str]) -> None:
        self.points = points
        self.benchmark, self.metric = points.text("benchmark"), ranking.metric(points)
        completion = (self.benchmark, self.metric) == ("busy-target", "total_us")
        self.time = "Completion time" if completion else labels.title(self.metric)
        self.ranges = list(ranking.ranges(points, contenders))
        self.flagged = set(points.rows[points.flagged(*CAVEAT_FLAGS)].tolist())
        self.of_libraries = "library" in contenders
        self.workload = labels.distinguishing(points, others(*contenders, "size_bytes"))
        # aggregate, strided and schedule are named after the axis that they compare.
        columns = labels.distinguishing(
            points, contenders, keep=(self.benchmark, "poll_interval_us")
        )
        samples = points.firsts(contenders)
        self.names = [labels.name(samples, columns, at) or "default" for at in range(len(samples))]

    def baseline(self, ranked: Ranking) -> Entry:
        """What the fastest is measured against: the plainest design, or the slowest library."""
        return ranked.slowest if self.of_libraries else ranked.plainest

    def statement(self) -> Statement:
        every = [ranked for size_range in self.ranges for ranked in size_range]
        gains = [ranked for ranked in every if ranked.beats(self.baseline(ranked))]
        top = max(gains, key=self._gain, default=every[0])
        more = self._tally(every) if gains and len(every) > 1 else ""
        if gains:
            text = "the clearest gain is " * (len(every) > 1) + self._best_case(top)
        elif all(len(ranked.leaders) == len(ranked.entries) for ranked in every):
            text = f"a tie in all {len(every):,} workloads." if len(every) > 1 else "a tie."
        else:
            plainest = dict.fromkeys(f"“{self.names[self.baseline(c).contender]}”" for c in every)
            text = f"nothing is clearly faster than {labels.listing(list(plainest), 'or', 3)}."
        return Statement(self.benchmark, text, top.best.row, self.metric, more)

    def _tally(self, every: list[Ranking]) -> str:
        wins = Counter(self.names[c.best.contender] for c in every if len(c.leaders) == 1)
        if not wins:
            return f"First place is a tie in all {len(every):,} workloads."
        parts = [f"“{name}” wins {count:,}" for name, count in wins.most_common(2)]
        rest, ties = sum(count for _, count in wins.most_common()[2:]), len(every) - wins.total()
        parts += [f"others win {rest:,}"] * bool(rest)
        parts += [f"first place is a tie in {ties:,}"] * bool(ties)
        return f"Of {len(every):,} workloads, {labels.listing(parts)}."

    def _best_case(self, ranked: Ranking) -> str:
        best = self.points.at([ranked.best.row])
        winner, baseline = (self.names[e.contender] for e in (ranked.best, self.baseline(ranked)))
        cost = FREE if self.of_libraries else _cost(best)
        both = self.points.at([ranked.best.row, self.baseline(ranked).row])
        caveats = [flag for flag in both.flags() if flag in CAVEAT_FLAGS]
        details = [
            labels.name(best, [*self.workload, "size_bytes"]),
            f"cores: {cost}" * (cost != FREE),
            f"flagged {labels.listing(caveats)}" * bool(caveats),
        ]
        return (
            f"{_margin([ranked], self.baseline)} less {labels.uncapitalised(self.time)} with"
            f" “{winner}” than with “{baseline}”"
            + f" ({'; '.join(filter(None, details))})" * any(details)
            + "."
        )

    def _gain(self, ranked: Ranking) -> tuple[bool, float]:
        """Unflagged points first, by the least gain that their intervals allow."""
        best, baseline = ranked.best, self.baseline(ranked)
        unflagged = self.flagged.isdisjoint([best.row, baseline.row])
        return unflagged, (baseline.low - best.high) / (abs(baseline.low) + abs(best.high))

    def table(self, name: str) -> Table:
        baseline = "Gain on the slowest" if self.of_libraries else "Gain on the plainest"
        header = ["Workload", "Size", "Fastest", self.time, "Gain on the next", baseline]
        header += ["Cores", "Flags"]
        rows = [self._row(size_range) for size_range in self.ranges]
        used = [at for at in range(len(header)) if any(row[at][0].text for row in rows)]
        relative = self.benchmark == "busy-target" and self.metric == "exposed_us"
        return Table(
            labels.slug(f"{name} {self.benchmark}" + " relative" * relative),
            f"{self.benchmark}, by {labels.uncapitalised(self.time)}.",
            [header[at] for at in used],
            [[row[at] for at in used] for row in rows],
            self.metric,
        )

    def _row(self, size_range: list[Ranking]) -> list[list[Cell]]:
        first, rows = size_range[0], [ranked.best.row for ranked in size_range]
        best = self.points.at(rows)
        leaders = sorted(first.leaders, key=lambda entry: entry.contender)
        names = [self.names[entry.contender] for entry in leaders]
        tie = len(names) > 1
        if tie:
            everyone = len(names) == len(first.entries) > 2
            names = [f"tie: all {len(names)}" if everyone else f"tie: {' / '.join(names)}"]
        beaten = all(ranked.beats(self.baseline(ranked)) for ranked in size_range)
        baselines = " / ".join(
            dict.fromkeys(self.names[self.baseline(c).contender] for c in size_range)
        )
        involved = self.points.at(
            [e.row for c in size_range for e in (*c.leaders, self.baseline(c))]
        )
        return tables.row(
            labels.name(best, self.workload),
            sizes(self.points, rows),
            Cell(names[0], first.best.row, "" if tie else "good"),
            _span([ranked.best.time for ranked in size_range], units.duration),
            "" if tie else _margin(size_range, lambda ranked: ranked.entries[1]),
            f"{_margin(size_range, self.baseline)} ({baselines})" if beaten else "",
            "" if self.of_libraries else _cost(self.points.at([entry.row for entry in leaders])),
            " ".join(involved.flags()),
        )


def _span(values: Sequence[float], text: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(text, sorted({min(values), max(values)}))))


def _margin(size_range: Sequence[Ranking], baseline: Callable[[Ranking], Entry]) -> str:
    """A ratio, unless the fastest time may be zero: then only the difference means anything."""
    if all(ranked.best.low > 0 and ranked.best.time > 0 for ranked in size_range):
        return _span([baseline(c).time / c.best.time for c in size_range], units.factor)
    return _span([baseline(c).time - c.best.time for c in size_range], units.duration)


def _cost(leaders: Points) -> str:
    """What each leader takes from the work."""
    costs = []
    columns = map(leaders.numbers, ("cores_aside", "helper_cpu_us", "total_us"))
    for aside, helper_us, total_us in zip(*columns, strict=True):
        if aside > 0:
            costs.append(f"{units.number(aside)} per node set aside")
        elif helper_us > NOTABLE_CPU * total_us > 0:
            costs.append(f"none set aside, but a helper uses {helper_us / total_us:.0%} of one")
        else:
            costs.append(FREE)
    return " / ".join(costs) if len(set(costs)) > 1 else costs[0]
