"""The samples of every point, from all launches so far."""

import math
import sys
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from headway.storage.directory import LaunchFiles, Record, RunDirectory
from headway.system.bench import Bench, Case
from headway.system.expectation import hardware_of, mix_of
from headway.system.machine import Layout
from headway_results.merging import Columns
from headway_results.schema import LAUNCH_TEXTS


class Point(NamedTuple):
    library: str
    layout: Layout
    case: Case


@dataclass(frozen=True)
class Launch:
    files: LaunchFiles
    record: Record
    #: The names of its rows' numbers, which depend on the PAPI events.
    metrics: tuple[str, ...]
    #: Those for which it wrote a row.
    cases: list[Case] = field(default_factory=list)


@dataclass(slots=True)
class Sample:
    """One point in one launch."""

    launch: Launch
    status: str
    reason: str
    #: The program itself wrote the row; otherwise the harness recorded a fault.
    from_program: bool
    final: bool = True
    #: In the order of LAUNCH_TEXTS.
    texts: tuple[str, ...] = ()
    #: In the order of launch.metrics; NaN for an empty cell.
    numbers: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def is_wrong(self) -> bool:
        """The program itself failed the row, as it does for wrong data. Nothing undoes that."""
        return self.from_program and self.status == "failed"

    @property
    def is_result(self) -> bool:
        """Whether it is a measurement or wrong data, which no retry replaces."""
        return self.status == "ok" or self.is_wrong


def is_skipped(samples: dict[int, Sample]) -> bool:
    """What the program has skipped once is not launched again."""
    return any(sample.status == "skipped" and sample.from_program for sample in samples.values())


def metric_columns(good: list[Sample]) -> Columns:
    """The numbers of a point's good launches, as merging takes them."""
    numbers = zip(*(sample.numbers for sample in good), strict=True)
    return dict(zip(good[0].launch.metrics, numbers, strict=True))


class Measurements:
    def __init__(self, bench: Bench, directory: RunDirectory) -> None:
        self.bench, self.directory = bench, directory
        #: For each point, the sample of each repetition.
        self.samples: dict[Point, dict[int, Sample]] = {}
        #: The context of the first good launch of each library and layout.
        self.contexts: dict[tuple[str, Layout], dict[str, Any]] = {}
        self._launches: dict[str, Launch] = {}

    def refresh(self) -> None:
        """Reads the launches that are new, or that had not ended, as another job's may be."""
        for files in self.directory.launches():
            known = self._launches.get(files.directory.name)
            if known is None or known.record.seconds is None:
                self.add(files, files.load())

    def launches(self) -> Iterator[Launch]:
        return iter(self._launches.values())

    def hardware(self, nodes: int) -> dict[str, str]:
        """What the run's rows were measured on; empty until there are some."""
        alike = (context for (_, layout), context in self.contexts.items() if layout.nodes == nodes)
        first = next(map(hardware_of, self.contexts.values()), {})
        return first | next(filter(None, map(mix_of, alike)), {})

    def add(self, files: LaunchFiles, record: Record) -> list[Case]:
        """Takes in a launch, and returns the cases for which it wrote rows."""
        layout = record.expected.layout
        context = files.accepted_context(record)
        header, *rows = (files.read_rows() if context else None) or [[]]
        roles = self.bench.roles
        metrics = tuple(name for name in header if roles.get(name, "metric") == "metric")
        launch = self._launches[files.directory.name] = Launch(files, record, metrics)
        for case, sample in self._parse(launch, header, rows):
            self._put(Point(record.library, layout, case), sample)
            launch.cases.append(case)
        if context and rows:
            how = {"cores_per_rank": layout.cores_per_rank, "launch_line": record.launch_line}
            self.contexts.setdefault((record.library, layout), context | how)
        for fault in record.faults:
            sample = Sample(
                launch, fault.status, fault.reason, from_program=False, final=fault.final
            )
            for cells in fault.points:
                self._put(Point(record.library, layout, self.bench.case(cells)), sample)
        return launch.cases

    def _put(self, point: Point, sample: Sample) -> None:
        """A later launch replaces only what was not a result, such as a crash."""
        samples = self.samples.setdefault(point, {})
        earlier = samples.get(sample.launch.record.repetition)
        if earlier is None or not earlier.is_result:
            samples[sample.launch.record.repetition] = sample

    def _parse(
        self, launch: Launch, header: list[str], rows: list[list[str]]
    ) -> Iterator[tuple[Case, Sample]]:
        if not rows:
            return
        place = {name: at for at, name in enumerate(header)}
        axes, texts, metrics = (
            [place[name] for name in names]
            for names in (self.bench.case_columns, LAUNCH_TEXTS, launch.metrics)
        )
        status, reason, intern = place["status"], place["reason"], sys.intern
        for row in rows:
            sample = Sample(
                launch,
                intern(row[status]),
                row[reason],
                from_program=True,
                texts=tuple([intern(row[at]) for at in texts]),
                numbers=array("d", [float(row[at]) if row[at] else math.nan for at in metrics]),
            )
            yield tuple([intern(row[at]) for at in axes]), sample
