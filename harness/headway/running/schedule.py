"""Decides which of every point's first launches are still to be made, and in which order."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from headway.config.sweep import Sweep
from headway.running.plan import Group
from headway.storage.directory import LaunchFiles
from headway.storage.measurements import Measurements, Point, Sample, is_skipped
from headway.system.bench import index_ranges
from headway.system.target import Target

#: Keeps --only short enough for any launcher, and the libraries' turns close together.
POINTS_PER_LAUNCH = 2000


@dataclass(frozen=True)
class Job:
    """The points of one group that one library still has to run in one repetition."""

    target: Target
    group: Group
    repetition: int
    indices: list[int]

    @cached_property
    def guess_s(self) -> float:
        """For its points alone. Pace makes an estimate of it."""
        return sum(self.group.seconds[index] for index in self.indices)

    def point(self, index: int) -> Point:
        return Point(self.target.label, self.group.layout, self.group.cases[index])

    def arguments(self, indices: list[int], files: LaunchFiles | None) -> list[str]:
        """For headway-bench: to write into `files`, or else to print a table."""
        words = [*self.group.arguments, "--only", index_ranges(indices)]
        if files:
            words += ["--quiet", "--csv", str(files.rows)]
            words += ["--raw", str(files.raw)] if self.group.raw else []
        return words


def missing_jobs(
    groups: list[Group], targets: list[Target], done: Measurements, sweep: Sweep, retry: bool
) -> list[Job]:
    """Every point gets its first launch before any gets its second, so that a run that is cut
    short is complete, only less certain. Libraries take turns, so that drift favours none."""
    jobs: dict[tuple[int, int, int, int], Job] = {}
    for number, group in enumerate(groups):
        able = [t for t in targets if not t.variant.setting.lacks(group.layout.cores_per_rank)]
        for part, target in product(parts(group), able):
            due: dict[int, list[int]] = defaultdict(list)
            for index in part:
                samples = done.samples.get(
                    Point(target.label, group.layout, group.cases[index]), {}
                )
                for repetition in _missing_rounds(samples, sweep.first_launches, retry):
                    due[repetition].append(index)
            for repetition, indices in due.items():
                turn = in_turn(targets, sweep, repetition, number, part).index(target)
                jobs[repetition, number, part[0], turn] = Job(target, group, repetition, indices)
    return [jobs[place] for place in sorted(jobs)]


def in_turn(
    targets: list[Target], sweep: Sweep, repetition: int, group: int, part: list[int]
) -> list[Target]:
    """The seeded order in which libraries launch one part of a group, back to back."""
    order = list(targets)
    random.Random(f"{sweep.seed} {repetition} {group} {part[0]}").shuffle(order)
    return order


def parts(group: Group) -> Iterator[list[int]]:
    indices = list(group.seconds)
    # A launch has only one first message.
    most = 1 if group.settings.get("first", "").strip().lower() == "on" else POINTS_PER_LAUNCH
    for first in range(0, len(indices), most):
        yield indices[first : first + most]


def _missing_rounds(samples: dict[int, Sample], launches: int, retry: bool) -> list[int]:
    """Those that bring the point up to so many launches, and those that are to be tried again."""
    if is_skipped(samples):
        return []
    new = [repetition for repetition in range(1, launches + 1) if repetition not in samples]
    again = [
        r for r, sample in samples.items() if not sample.final or (retry and not sample.is_result)
    ]
    return new[: max(launches - len(samples), 0)] + again
