"""What a sentence calls a design, a benchmark, a point and a time."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from headway_plot import labels
from headway_plot.figures import conditions
from headway_results import schema, units

#: A row of results, as a series or as a record.
Row = Any

PATTERNS = conditions.PHRASES | {"setting": "the setting “{}”", "library": "{}"}
WORKLOAD_AXES = [axis for axis in schema.AXES if axis not in ("library", *schema.DESIGN_AXES)]
TIMES = {
    "comm_mean_us": "mean communication time of the ranks",
    "total_mean_us": "mean total time",
    "total_p95_us": "95th percentile of the total time",
    "post_us": "time to post",
    "wait_us": "final wait",
}


def text(cell: object) -> str:
    """A cell as it stands in the CSV."""
    if isinstance(cell, float):
        return "" if pd.isna(cell) else f"{cell:.15g}"
    return str(cell)


def value(row: Row, axis: str) -> str:
    return labels.value(axis, text(row[axis]))


def design(row: Row, axis: str, also: Iterable[str] = ()) -> str:
    """The value of one axis, as a noun; with the values of `also` where the row has them."""
    cell = text(row[axis])
    if (axis, cell) == ("progress", "poll"):
        name = design(row, "poll_interval_us")
    elif (axis, cell) == ("setting", ""):
        name = "no setting"
    else:
        pattern = PATTERNS.get(axis, f"{schema.without_unit(axis).replace('_', ' ')} = {{}}")
        name = conditions.VALUES.get(axis, {}).get(cell) or pattern.format(value(row, axis))
    return name + _qualifiers(row, also)


def _qualifiers(row: Row, axes: Iterable[str]) -> str:
    filled = [axis for axis in axes if text(row[axis])]
    if "progress" in filled and "poll_interval_us" in filled:
        filled.remove("poll_interval_us")
    names = [design(row, axis) for axis in filled if axis != "rma" and row[axis] != "none"]
    backend = {"mpi": " on the library's own calls", "relay": " on the relay"}
    where = backend.get(row["rma"], "") * ("rma" in filled)
    return where + f" with {labels.listing(names)}" * bool(names)


def subject(row: Row, also: Sequence[str] = ()) -> str:
    """What was measured, as in "iallreduce" or "the mg kernel"."""
    benchmark, op = row["benchmark"], row["op"]
    if row[schema.KERNEL_AXIS]:
        name = f"the {benchmark} kernel"
        if "exchange" in also:
            name = f"{design(row, 'exchange')} of {name}"
            also = [axis for axis in also if axis != "exchange"]
    elif benchmark == "pww":
        name = op
    elif benchmark == "busy-target":
        name = f"{op} {'to' if row['rma'] else 'with'} a busy target"
    else:
        name = f"{op} in " * bool(op) + f"the {benchmark} benchmark"
    return name + _qualifiers(row, also)


def time(row: Row, metric: str) -> str:
    if (row["benchmark"], metric) == ("busy-target", "total_us"):
        return "completion time"
    return TIMES.get(metric) or labels.uncapitalised(labels.title(metric))


def point(row: Row, axes: Iterable[str]) -> str:
    """As in "put, 64 KiB"."""
    cells = {axis: cell for axis in axes if (cell := text(row[axis]))}
    benchmark = row["benchmark"]
    return ", ".join(labels.phrase(a, [cell], benchmark=benchmark) for a, cell in cells.items())


def extent(rows: pd.DataFrame) -> str:
    """The workloads of a series, in brackets: its sizes, and whatever else varies."""
    axes = {*telling_apart(rows, WORKLOAD_AXES), "class", "grid", "count", "size_bytes"}
    spans = "; ".join(filter(None, (values(rows, axis) for axis in WORKLOAD_AXES if axis in axes)))
    return f" ({spans})" * bool(spans)


def telling_apart(rows: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """The few of these axes that it takes to name each of their combinations among the rows."""
    codes = {axis: pd.factorize(rows[axis].to_numpy())[0] for axis in axes}
    varying = {axis: own.tolist() for axis, own in codes.items() if (own != own[:1]).any()}
    return labels.fewest(varying, [axis for axis in list(varying)[:0:-1] if axis != "size_bytes"])


def values(rows: pd.DataFrame, axis: str) -> str:
    """All the values that the rows have, as in "2 and 3 ranks"."""
    cells = sorted(cell for cell in rows[axis].dropna().unique() if cell != "")
    ranges = [[text(cell) for cell in cells]]
    if axis == "work_spec":
        cells.sort(key=lambda work: units.parse(work, "work") or 0)
        ranges = [[work for work in cells if work.endswith("x") == x] for x in (False, True)]
    benchmarks = rows["benchmark"].unique()
    benchmark = benchmarks[0] if len(benchmarks) == 1 else ""
    return " and ".join(labels.phrase(axis, texts, "and", benchmark) for texts in ranges if texts)
