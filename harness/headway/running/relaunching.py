"""After every point's first launches: which to launch again, while the time budget lasts.

The choice follows from the launches on disk alone, so a resumed run or a batch job goes on where
the last one stopped.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from headway.config.sweep import Sweep
from headway.running.pace import Pace
from headway.running.plan import Group
from headway.running.schedule import Job, in_turn, parts
from headway.storage.measurements import Measurements, Point, metric_columns
from headway.system.target import Target
from headway_results import needs, schema

#: Without a time_budget, a library gets this many times what its first launches took, or this long.
BUDGET_FACTOR = 1.5
LEAST_BUDGET_S = 20.0
#: A launch includes the points that have this share of the highest priority.
PRIORITY_SHARE = 0.5
#: Points that are quicker than this cost next to nothing beside starting a launch.
LEAST_POINT_S = 0.01


@dataclass
class Relaunching:
    """Each node count has a budget of its own, as it may have a batch job of its own."""

    sweep: Sweep
    groups: list[Group]
    targets: list[Target]
    done: Measurements
    pace: Pace
    _needs: dict[Point, tuple[int, needs.Need]] = field(default_factory=dict)

    @cached_property
    def _labels(self) -> set[str]:
        return {target.label for target in self.targets if not target.stopped}

    def rounds(self) -> Iterator[list[Job]]:
        """The jobs of one round at a time. Each round must be run before the next is asked for."""
        for nodes in self.node_counts():
            yield from self.rounds_on(nodes)

    def node_counts(self) -> list[int]:
        launched = {group.layout.nodes for group in self.groups if group.seconds}
        return [] if self.sweep.launches else sorted(launched)

    def seconds_left(self, nodes: int, first_to_come_s: float = 0) -> float:
        """Of the budget, after first launches that are still to take so long."""
        if self.sweep.launches:
            return 0
        labels = self._labels
        records = [
            record
            for launch in self.done.launches()
            if (record := launch.record).library in labels and record.expected.layout.nodes == nodes
        ]
        spent_s = first_to_come_s + sum(record.seconds or 0 for record in records)
        extra_s = sum(r.seconds or 0 for r in records if r.repetition > self.sweep.min_launches)
        budget_s = len(labels) * (self.sweep.time_budget or LEAST_BUDGET_S)
        if not self.sweep.time_budget:
            budget_s = max(budget_s, BUDGET_FACTOR * (spent_s - extra_s))
        return max(budget_s - spent_s, 0)

    def rounds_on(self, nodes: int) -> Iterator[list[Job]]:
        """Each time the launches, one for each library, that are worth the most for their time."""
        if not self.seconds_left(nodes):
            return
        places = [
            (number, group, part)
            for number, group in enumerate(self.groups)
            if group.layout.nodes == nodes
            for part in parts(group)
        ]
        candidates = [self._round(*place) for place in places]
        while (best := self._best_that_fits(candidates, self.seconds_left(nodes))) is not None:
            yield candidates[best][1]
            candidates[best] = self._round(*places[best])

    def _best_that_fits(self, rounds: list[tuple[float, list[Job]]], left_s: float) -> int | None:
        rates = {
            at: worth / cost_s
            for at, (worth, jobs) in enumerate(rounds)
            if jobs and (cost_s := self.pace.total_seconds(jobs)) <= left_s
        }
        return max(rates, key=rates.__getitem__, default=None)

    def _round(self, number: int, group: Group, part: list[int]) -> tuple[float, list[Job]]:
        """A point is relaunched with every library, so that their ratios stay paired."""
        points = {
            (target.label, index): Point(target.label, group.layout, group.cases[index])
            for target in self.targets
            for index in part
        }
        wanted = {
            key: self._need(point, group)
            for key, point in points.items()
            if point.library in self._labels and self._works(point)
        }
        # For a given time, variance is least if launches go by the root of what they cost.
        priorities = {
            key: need.worth / math.sqrt(max(group.seconds[key[1]], LEAST_POINT_S))
            for key, need in wanted.items()
        }
        if not (most := max(priorities.values(), default=0)):
            return 0, []
        urgent = {
            key: need for key, need in wanted.items() if priorities[key] >= PRIORITY_SHARE * most
        }
        chosen = {index for _, index in urgent}
        timed = {self._workload(group, index) for (_, index), n in urgent.items() if n.for_time}
        indices = [i for i in part if i in chosen or self._workload(group, i) in timed]
        repetition = 1 + max(max(self.done.samples.get(p, [0])) for p in points.values())
        jobs = [
            Job(target, group, repetition, [i for i in indices if (target.label, i) in wanted])
            for target in in_turn(self.targets, self.sweep, repetition, number, part)
        ]
        return sum(need.worth for need in urgent.values()), [job for job in jobs if job.indices]

    def _works(self, point: Point) -> bool:
        """A point that has ever gone wrong is not relaunched: a hang would take all the budget."""
        samples = self.done.samples.get(point, {}).values()
        return bool(samples) and all(sample.status == "ok" for sample in samples)

    def _need(self, point: Point, group: Group) -> needs.Need:
        good = list(self.done.samples[point].values())
        if self._needs.get(point, (0,))[0] != len(good):
            found = needs.need(metric_columns(good), len(good), group.widest)
            self._needs[point] = len(good), found
        return self._needs[point][1]

    def _workload(self, group: Group, index: int) -> tuple[str, ...]:
        """What a point has in common with the other designs for the same job."""
        cells = zip(self.done.bench.case_columns, group.cases[index], strict=True)
        return tuple(cell for name, cell in cells if name not in schema.DESIGN_AXES)
