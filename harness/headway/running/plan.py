"""Expands a sweep into points, which are the same for every library."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from headway.config.files import listed
from headway.config.sweep import Experiment, Sweep
from headway.running import estimate, replays
from headway.system import build, traces
from headway.system.bench import Bench, Case
from headway.system.machine import Layout, Machine
from headway_results import HeadwayError, flags, units

#: Over all libraries and layouts. Every launch's rows are held in memory for merging.
POINTS_MAX = 250_000
LAYOUTS_MAX = 1000
#: Unless the sweep says otherwise, a point may take this long, or this many times its estimate.
LEAST_TIMEOUT_S = 60.0
TIMEOUT_FACTOR = 20


@dataclass(eq=False)
class Group:
    """The points of one experiment on one layout: what one launch can run."""

    experiment: int
    layout: Layout
    #: The benchmark and its options, for headway-bench.
    arguments: list[str]
    #: The options that change how a point is measured without being part of its identity.
    settings: dict[str, str]
    given_timeout_s: float | None
    raw: bool
    #: The digest of each Matrix Market file and trace, by its path.
    inputs: dict[str, str] = field(default_factory=dict)
    #: By their place in the program's plan.
    cases: dict[int, Case] = field(default_factory=dict)
    #: What is known beforehand not to run, and why.
    skipped: dict[int, str] = field(default_factory=dict)
    #: A guess at the time of each point that is to run.
    seconds: dict[int, float] = field(default_factory=dict)

    @cached_property
    def timeout_s(self) -> float:
        longest = max(self.seconds.values(), default=0)
        return self.given_timeout_s or max(LEAST_TIMEOUT_S, round(TIMEOUT_FACTOR * longest))

    @property
    def widest(self) -> float:
        return flags.widest(self.settings)

    @property
    def benchmark(self) -> str:
        return self.arguments[0]


def layouts(
    experiment: Experiment, nodes: list[int], machine: Machine, cores_per_rank: int
) -> list[Layout]:
    """`nodes` and, where there is room, `cores_per_rank` stand in for what it leaves out."""
    axes: list[list[Any]] = [
        experiment.nodes or nodes,
        experiment.cores_per_rank or [1],
        experiment.ranks or experiment.ranks_per_node or [None],
    ]
    if len(axes[0]) * len(axes[1]) * len(axes[2]) > LAYOUTS_MAX:
        raise HeadwayError(f"more than {LAYOUTS_MAX} combinations of nodes, ranks and cores")
    found = []
    for count, cores, given in product(*axes):
        if experiment.ranks:
            ranks = given
        elif isinstance(given, int):
            ranks = count * given
        else:
            filled = machine.cores_per_node // cores if given == "all" else 1
            ranks = max(2, count * max(1, filled))
        layout = Layout(count, ranks, cores)
        found.append(
            layout if experiment.cores_per_rank else machine.widened(layout, cores_per_rank)
        )
    return list(dict.fromkeys(found))


@dataclass
class Planner:
    bench: Bench
    machine: Machine
    #: For experiments that name no node counts.
    nodes: list[int]
    variants: int
    cores_per_rank: int = 1
    points: int = 0
    _digests: dict[str, str] = field(default_factory=dict)

    def plan(self, sweep: Sweep, path: Path) -> list[Group]:
        """A point that several experiments name belongs to the first."""
        where = "options"
        try:
            shared = {"seed": sweep.seed} | self.bench.named(sweep.options)
            expanded: list[tuple[Group, str]] = []
            for number, experiment in enumerate(sweep.experiments(), start=1):
                where = f"experiment {number}"
                parts = replays.by_trace(experiment, shared, self.bench, self.machine, self.nodes)
                expanded += [each for part in parts for each in self._expand(number, part, shared)]
            owners: dict[tuple[Layout, Case], Group] = {}
            for group, text in expanded:
                where = f"experiment {group.experiment}"
                self._fill(group, text, owners)
        except HeadwayError as error:
            raise HeadwayError(f"{path}: {where}: {error}") from error
        self._mention_unused(f"{path}: options", sweep.options, [text for _, text in expanded])
        for number, experiment in enumerate(sweep.experiments(), start=1):
            plans = [text for group, text in expanded if group.experiment == number]
            self._mention_unused(f"{path}: experiment {number}", experiment.model_extra, plans)
        return [group for group, _ in expanded if group.cases]

    def _mention_unused(self, where: str, options: dict[str, Any] | None, plans: list[str]) -> None:
        for name in self.bench.named(options or {}):
            if self.bench.is_axis(name) and not any(self.bench.uses(name, plan) for plan in plans):
                print(f"headway: {where}: {name} has no meaning for any point", file=sys.stderr)

    def _expand(
        self, number: int, experiment: Experiment, shared: dict[str, Any]
    ) -> Iterator[tuple[Group, str]]:
        """Each layout's empty group, and the program's plan for it: counted, but not yet read."""
        bench = self.bench
        options = bench.options_of(experiment, shared)
        arguments = [experiment.benchmark, *bench.arguments(options)]
        settings = {
            name: bench.arguments({name: value})[1]
            for name, value in options.items()
            if not bench.is_axis(name) and name != "raw"
        }
        for layout in layouts(experiment, self.nodes, self.machine, self.cores_per_rank):
            room = (POINTS_MAX - self.points) // self.variants
            if bench.has_more_than(room, arguments, layout.ranks):
                raise HeadwayError(
                    f"this takes the run past {POINTS_MAX:,} points, counted over all libraries "
                    "and layouts: split the sweep"
                )
            text = bench.plan(arguments, layout.ranks)
            self.points += (text.count("\n") - 1) * self.variants
            raw, timeout_s = bool(options.get("raw")), experiment.timeout
            inputs = {path: self._digest(path) for path in listed(options.get("matrix", []))}
            inputs |= {path: traces.digest(path) for path in listed(options.get("trace", []))}
            yield Group(number, layout, arguments, settings, timeout_s, raw, inputs), text

    def _digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = build.file_digest(path)
        return self._digests[path]

    def _fill(self, group: Group, text: str, owners: dict[tuple[Layout, Case], Group]) -> None:
        shortage = self.machine.lacks(group.layout)
        budget = group.settings.get("budget") or self.bench.default_budget(group.arguments[0])
        budget_s = units.seconds(budget) or 0
        rounds = int(given) if (given := group.settings.get("rounds", "")).isdecimal() else 0
        for index, (case, reason) in enumerate(self.bench.read_plan(text)):
            owner = owners.get((group.layout, case))
            if owner is None:
                owners[group.layout, case] = group
                group.cases[index] = case
                if reason or shortage:
                    group.skipped[index] = reason or shortage
                else:
                    cells, ranks = self.bench.cells(case), group.layout.ranks
                    group.seconds[index] = estimate.point_s(cells, budget_s, rounds, ranks)
            elif owner.settings != group.settings:
                raise HeadwayError(
                    f"experiment {owner.experiment} measures a point of this one with another "
                    f"{differences(owner.settings, group.settings)}, and a point has one row. "
                    f"The point: {self.bench.describe(case)}"
                )


def differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The keys whose values differ."""
    return " and ".join(key for key in old | new if old.get(key) != new.get(key))
