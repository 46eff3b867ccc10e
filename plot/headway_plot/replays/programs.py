"""Gathers what is known of each recorded program: its trace, its replays and its call sites."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from headway_plot import labels
from headway_plot.replays import choices, profile
from headway_plot.replays.choices import Choice
from headway_plot.replays.profile import Profile
from headway_plot.report.findings import naming
from headway_results import HeadwayError, runs, schema, sites, traces
from headway_results.runs import Record, Run
from headway_results.traces import Trace

Describe = Callable[[Path], Trace]

WORKLOAD = [axis for axis in schema.AXES if axis not in choices.CHOSEN]
#: Half of the last digit of `recorded_share`.
SHARE_ROUNDING = 0.00005


@dataclass(frozen=True)
class Program:
    """A trace, alone or as it was replayed on one number of nodes and with one amount of work."""

    name: str
    path: str
    #: None if only its replay is left.
    trace: Trace | None
    #: Of the trace, or of the first choice. None if no call site is known.
    profile: Profile | None
    #: The first is the baseline. Empty for a trace alone.
    choices: list[Choice]
    #: Why, by library and setting: those with no result, and those that failed in any launch.
    unmeasured: dict[str, str] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)
    #: Ends the names of its files, where there are several programs.
    suffix: str = ""

    def named(self, kind: str) -> str:
        return f"replay-{kind}{self.suffix}"


def gather(rows: pd.DataFrame | None, paths: Sequence[Path], describe: Describe) -> list[Program]:
    """The programs of these rows of results, and those of the traces at `paths`."""
    found = [_recorded(describe(path), str(path)) for path in paths]
    if rows is not None:
        found += _Replays(rows[rows["benchmark"] == schema.REPLAY], describe).programs()
    if len(found) == 1:
        return found
    slugs = [labels.slug(program.name) for program in found]
    return [
        replace(program, suffix=f"-{slug}" + f"--{at + 1}" * (slugs.count(slug) > 1))
        for at, (program, slug) in enumerate(zip(found, slugs, strict=True))
    ]


def _recorded(trace: Trace, path: str) -> Program:
    return Program(os.path.basename(trace.path), path, trace, recorded_profile(trace), [])


def recorded_profile(trace: Trace) -> Profile | None:
    ranks = trace.description["ranks"]
    # A trace that is cut short may end between a site's definition and its first call.
    table = pd.DataFrame([site for site in trace.description["sites"] if site["calls"]])
    whole_us = sum(rank["work_us"] + rank["mpi_us"] for rank in ranks) / len(ranks)
    return profile.of_sites(table, whole_us, trace.written_s) if len(table) and whole_us else None


class _Replays:
    def __init__(self, rows: pd.DataFrame, describe: Describe) -> None:
        is_timed = (rows["ideal_us"] > 0) & (rows["total_us"] > 0)
        self.everything, self.rows, self.describe = rows, rows[is_timed], describe
        files = self.rows["file"].unique()
        self.runs: Mapping[str, Run] = {file: runs.read(Path(file)) for file in files}
        self.sites = {file: sites.read(Path(file)) for file in files}

    def programs(self) -> list[Program]:
        if self.rows.empty:
            return []
        apart = [axis for axis in naming.telling_apart(self.rows, WORKLOAD) if axis != "trace"]
        found = []
        for _, recording in self.rows.groupby("trace", sort=False):
            trace = self._trace(recording)
            for _, some in recording.groupby(WORKLOAD, dropna=False):
                first = some.iloc[0]
                name = ", ".join(filter(None, [first["trace"], naming.point(first, apart)]))
                found.append(self._program(name, some, trace))
        return found

    def _program(self, name: str, rows: pd.DataFrame, trace: Trace | None) -> Program:
        recorded_with = trace and trace.description["library"]
        own = [
            row["library"]
            for _, row in rows.iterrows()
            if recorded_with and self._context(row).get("library") == recorded_with
        ]
        rows = choices.in_order(rows, own)
        each = [row for _, row in rows.iterrows()]
        tables = [sites.of_point(self.sites[row["file"]], _as_written(row)) for row in each]
        splits = list(map(choices.split_of, each, tables))
        found = choices.of_rows(rows, splits, [self._context(row) for row in each])
        first, by_site = each[0], None
        if len(tables[0]):
            recorded_s = trace.written_s if trace else _launched_s(found[0].context)
            by_site = profile.of_sites(
                tables[0], first["total_us"], recorded_s, first["work_scale"]
            )
        path = trace.path if trace else first["trace_path"]
        return Program(name, path, trace, by_site, found, *self._failures(rows))

    def _failures(self, timed: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
        """A setting that crashes or gives wrong data at one point is not trusted at another."""
        every, rows = self.everything, self.everything.merge(timed[WORKLOAD].drop_duplicates())
        failed = every[every["status"].isin(schema.FAILURES) | (every["launches_failed"] > 0)]
        absent = rows[~rows["library"].isin([*timed["library"], *failed["library"]])]
        unmeasured, failing = (
            dict(zip(some["library"], some["reason"], strict=True)) for some in (absent, failed)
        )
        return unmeasured, failing

    def _context(self, row: pd.Series) -> Record:
        run = self.runs[row["file"]]
        keys = ("label", *schema.LAYOUT_AXES) if run.manifest else ()
        fitting = (each for each in run.contexts if all(each.get(k) == row[k] for k in keys))
        return next(fitting, {})

    def _trace(self, rows: pd.DataFrame) -> Trace | None:
        """As a run has kept it; or else as it is now, if that is still what was replayed."""
        places = rows.drop_duplicates("file").to_dict("records")
        for row in places:
            is_run = self.runs[row["file"]].manifest
            for trace in traces.kept_in(Path(row["file"]).parent) if is_run else ():
                if trace.path == row["trace_path"]:
                    return trace
        for row in places:
            for path in dict.fromkeys(
                Path(start, row["trace_path"]) for start in (Path(row["file"]).parent, ".")
            ):
                with suppress(HeadwayError):
                    if traces.is_trace(path) and _was_replayed(trace := self.describe(path), row):
                        return trace
        return None


def _as_written(row: pd.Series) -> Record:
    return {**dict(row), "library": row["label"], "trace": row["trace_path"]}


def _was_replayed(trace: Trace, row: naming.Row) -> bool:
    share = row["recorded_us"] / (trace.run_us or math.nan)
    is_as_long = abs(share - row["recorded_share"]) <= 1.01 * SHARE_ROUNDING
    return bool(trace.ranks == row["ranks"] and is_as_long)


def _launched_s(context: Record) -> float:
    """With no date, no module can be shown to be the one that was recorded."""
    try:
        return datetime.strptime(str(context.get("date")), "%Y-%m-%dT%H:%M:%S%z").timestamp()
    except ValueError:
        return 0
