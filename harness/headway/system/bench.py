"""Asks headway-bench about its options and points. Neither question starts MPI."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from headway.config.files import listed, option_text
from headway.config.sweep import Experiment
from headway.system import traces
from headway.system.tools import ask_bench
from headway_results import HeadwayError, suggestion
from headway_results.traces import Trace

#: Options that the harness sets itself.
RESERVED = ("csv", "force", "quiet", "library", "plan", "ranks", "only")

#: A point's benchmark and axis values, as the program prints them, in Bench.case_columns' order.
Case = tuple[str, ...]


class Bench:
    def __init__(self, program: Path, environment: Mapping[str, str]) -> None:
        self._program, self._environment = program, environment
        try:
            listing = json.loads(self._ask("list", "--json"))
        except json.JSONDecodeError as error:
            raise HeadwayError(f"{program} is not a headway-bench") from error
        self.version: str = listing["version"]
        self._options = {option["name"]: option for option in listing["options"]}
        self._benchmarks = {benchmark["name"]: benchmark for benchmark in listing["benchmarks"]}
        self.roles: dict[str, str] = {c["name"]: c["role"] for c in listing["columns"]}
        self.case_columns = ["benchmark", *self.columns("axis")]
        #: Those that have been asked about, by path.
        self.traces: dict[str, Trace] = {}

    def trace(self, path: str) -> Trace:
        if path not in self.traces:
            self.traces[path] = traces.describe(Path(path), self._program, self._environment)
        return self.traces[path]

    def columns(self, role: str) -> list[str]:
        return [name for name in self.roles if self.roles[name] == role]

    def cells(self, case: Case) -> dict[str, str]:
        return {name: cell for name, cell in zip(self.case_columns, case, strict=True) if cell}

    def case(self, cells: Mapping[str, str]) -> Case:
        return tuple(sys.intern(cells.get(name, "")) for name in self.case_columns)

    def describe(self, case: Case) -> str:
        _, *axes = self.cells(case).items()
        return " ".join([case[0], *(f"{name}={cell}" for name, cell in axes)])

    def options_of(self, experiment: Experiment, shared: Mapping[str, Any]) -> dict[str, Any]:
        """The experiment's options by their proper names, over those shared ones that it has."""
        if experiment.benchmark not in self._benchmarks:
            hint = suggestion(experiment.benchmark, self._benchmarks)
            raise HeadwayError(f"benchmark: unknown value '{experiment.benchmark}'; {hint}")
        axes = self._benchmarks[experiment.benchmark]["axes"]
        inherited = {k: v for k, v in shared.items() if k in axes or not self.is_axis(k)}
        own = self.named(experiment.model_extra or {}, Experiment.model_fields)
        for name in own:
            if self.is_axis(name) and name not in axes:
                raise HeadwayError(
                    f"{name}: {experiment.benchmark} has no such option; it has {', '.join(axes)}"
                )
        return inherited | own

    def named(self, table: Mapping[str, Any], other_keys: Iterable[str] = ()) -> dict[str, Any]:
        """The table with its keys checked. `poll_interval` is as good as `poll-interval`."""
        named = {}
        for key, value in table.items():
            name = key.replace("_", "-")
            if name in RESERVED:
                raise HeadwayError(f"{key}: the harness sets this option itself")
            if name in ("launches", "min-launches", "time-budget", "options"):
                raise HeadwayError(f"{key}: set this at the top of the file, above any [heading]")
            if name not in self._options:
                valid = [*(k for k in self._options if k not in RESERVED), *other_keys]
                raise HeadwayError(f"unknown key '{key}'; {suggestion(key, valid)}")
            if name in named:
                raise HeadwayError(f"{key}: given twice")
            named[name] = value
        return named

    def is_axis(self, name: str) -> bool:
        return bool(self._options[name]["column"])

    def default_budget(self, benchmark: str) -> str:
        return str(self._benchmarks[benchmark].get("budget") or self._options["budget"]["default"])

    def arguments(self, options: Mapping[str, Any]) -> list[str]:
        words = []
        for name, value in options.items():
            values = listed(value)
            if not values or not all(isinstance(item, str | int | float) for item in values):
                raise HeadwayError(f"{name}: should be a value or a list of values")
            if name == "raw":
                if not isinstance(value, bool):
                    raise HeadwayError("raw: should be true or false; each launch gets a raw.csv")
                continue
            texts = list(map(option_text, values))
            # A path may hold commas, so the option is repeated instead.
            for text in texts if name == "matrix" else [",".join(texts)]:
                words += [f"--{name}", text]
        return words

    def plan(self, arguments: list[str], ranks: int) -> str:
        return self._ask(*arguments, "--plan", "--ranks", str(ranks))

    def has_more_than(self, count: int, arguments: list[str], ranks: int) -> bool:
        """Much quicker than printing a huge plan. Any mistake is left for `plan` to report."""
        try:
            return bool(self.plan([*arguments, "--only", str(count)], ranks))
        except HeadwayError:
            return False

    def read_plan(self, plan: str) -> Iterator[tuple[Case, str]]:
        """Each point of the plan in turn, with the reason why it is skipped, or ""."""
        rows = csv.reader(io.StringIO(plan))
        header = next(rows)
        places = [header.index(name) for name in self.case_columns]
        reason = header.index("reason")
        for row in rows:
            yield tuple([sys.intern(row[at]) for at in places]), row[reason]

    def uses(self, axis: str, plan: str) -> bool:
        """Whether any point of the plan has a value for the axis."""
        column = self._options[axis]["column"]
        return any(row.get(column) for row in csv.DictReader(io.StringIO(plan)))

    def _ask(self, *arguments: str) -> str:
        return ask_bench(self._program, arguments, self._environment)


def index_ranges(indices: Iterable[int]) -> str:
    """Increasing indices as --only takes them: 0-9,14."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
