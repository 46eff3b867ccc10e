"""Decides which launches are still to be made, and in which order."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from headway.config.sweep import Sweep
from headway.running.estimate import LAUNCH_S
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
    def seconds(self) -> float:
        """An estimate."""
        return LAUNCH_S + sum(self.group.seconds[index] for index in self.indices)

    def point(self, index: int) -> Point:
        return Point(self.target.label, self.group.layout, self.group.cases[index])

    def arguments(self, indices: list[int], files: LaunchFiles | None) -> list[str]:
        """For headway-bench: to write into `files`, or else to print a table."""
        words = [*self.group.arguments, "--only", index_ranges(indices)]
        if files:
            words += ["--quiet", "--csv", str(files.rows)]
            words += ["--raw", str(files.raw)] if self.group.raw else []
        return words


def total_seconds(jobs: list[Job]) -> float:
    return sum(job.seconds for job in jobs)


def missing_jobs(
    groups: list[Group], targets: list[Target], done: Measurements, sweep: Sweep, retry: bool
) -> list[Job]:
    """Every point gets its first launch before any gets its second, so that a run that is cut
    short is complete, only less certain. Libraries take turns, so that drift favours none."""
    jobs = []
    for repetition in range(1, sweep.launches + 1):
        for number, group in enumerate(groups):
            for part, indices in enumerate(_parts(group)):
                order = list(targets)
                random.Random(f"{sweep.seed} {repetition} {number} {part}").shuffle(order)
                for target in order:
                    job = Job(target, group, repetition, [])
                    for index in indices:
                        if _is_missing(done.samples.get(job.point(index), {}), repetition, retry):
                            job.indices.append(index)
                    jobs.append(job)
    return [job for job in jobs if job.indices]


def _parts(group: Group) -> Iterator[list[int]]:
    indices = list(group.seconds)
    for first in range(0, len(indices), POINTS_PER_LAUNCH):
        yield indices[first : first + POINTS_PER_LAUNCH]


def _is_missing(samples: dict[int, Sample], repetition: int, retry: bool) -> bool:
    if is_skipped(samples):
        return False
    sample = samples.get(repetition)
    return sample is None or not sample.final or (retry and sample.status != "ok")
