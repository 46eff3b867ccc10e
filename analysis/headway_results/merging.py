"""Merges the good launches of one point into the cells of its row.

A ratio is formed within each launch, where the machine's speed cancels, and then its median is
taken. The row's other numbers are derived from those medians, so that the row agrees with itself.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from statistics import median

from headway_results import flags, schema, stats

#: Metrics that may be zero or negative. Intervals of the others are taken on a log scale.
SIGNED = ("overlap", "exposed_us")
#: Each is a median multiple of total_us.
BESIDE_TOTAL = ("total_mean_us", "total_p95_us")
DECIMALS = 4

#: Each metric's value in every launch, NaN where a launch has none.
Columns = Mapping[str, Sequence[float]]

_INTERVALS = {name: ends for name in schema.METRICS if (ends := schema.interval(name))}
_INTERVAL_ENDS = {end for ends in _INTERVALS.values() for end in ends}


def merged_cells(
    texts: Sequence[Sequence[str]], columns: Columns, widest: float = flags.WIDEST
) -> dict[str, str]:
    """From each launch's text cells and its numbers. A half-width over `widest` is noisy."""
    row = merged_numbers(columns)
    words = dict(zip(schema.LAUNCH_TEXTS, zip(*texts, strict=True), strict=True))
    cells = {name: " ".join(dict.fromkeys(values)).strip() for name, values in words.items()}
    leading = known(columns.get(flags.leading_metric(row), ()))
    cells["flags"] = " ".join(flags.merged(words["flags"], row, leading, widest))
    return cells | {name: f"{value + 0.0:.15g}" for name, value in row.items()}


def merged_numbers(columns: Columns) -> dict[str, float]:
    """What fewer than half of the launches could measure is left out."""
    values = {
        name: ordered
        for name, column in columns.items()
        if name not in _INTERVAL_ENDS and 2 * len(ordered := known(column)) >= len(column)
    }
    row = {name: round(median(ordered), DECIMALS) for name, ordered in values.items()}
    if "samples" in values:
        row["samples"] = sum(values["samples"])
    _derive_times(row, columns)
    _derive_rates(row, columns)
    _derive_ideal(row, columns)
    _derive_blocking(row, columns)
    for name, ordered in values.items():
        if name in row and (ends := _INTERVALS.get(name)) and ends[0] in columns:
            row.update(zip(ends, _interval(name, ordered, row, columns), strict=False))
    return {name: round(value, DECIMALS) for name, value in row.items()}


def overlap(comm_us: float, work_us: float, total_us: float) -> float:
    return (comm_us + work_us - total_us) / min(comm_us, work_us)


def known(values: Iterable[float]) -> list[float]:
    """Those that are not NaN, in increasing order."""
    return sorted(filterfalse(math.isnan, values))


def _typical_ratio(columns: Columns, above: str, below: str) -> float:
    pairs = zip(columns[above], columns[below], strict=True)
    return median(known([a / b for a, b in pairs if b > 0]) or [1])


def _derive_times(row: dict[str, float], columns: Columns) -> None:
    """Where there is an overlap, total_us follows from it. Elsewhere work_us follows total_us."""
    if not {"work_us", "total_us"} <= row.keys():
        return
    comm_us, work_us = row.get("comm_us", 0), row["work_us"]
    if flags.is_replay(row):
        _derive_replay(row)
    elif "overlap" in row and min(comm_us, work_us) > 0:
        total_us = comm_us + work_us - row["overlap"] * min(comm_us, work_us)
        row["total_us"] = round(total_us, DECIMALS) if total_us > 0 else row["total_us"]
        row["overlap"] = overlap(comm_us, work_us, row["total_us"])
    elif "exposed_us" in row:
        share = _typical_ratio(columns, "work_us", "total_us")
        row["work_us"] = round(row["total_us"] * share, DECIMALS)
    if "exposed_us" in row:
        row["exposed_us"] = max(row["total_us"] - row["work_us"], 0)
    if "availability" in row and row["total_us"] > 0:
        row["availability"] = row["work_us"] / row["total_us"]
    for name in row.keys() & BESIDE_TOTAL:
        row[name] = row["total_us"] * _typical_ratio(columns, name, "total_us")


def _derive_replay(row: dict[str, float]) -> None:
    """A replay's overlap is that of its times above the floor, with the ideal as the work."""
    times_us = [row[name] - row["floor_us"] for name in ("comm_us", "ideal_us", "total_us")]
    if row.pop("overlap", None) is not None and min(times_us) > 0:
        row["overlap"] = overlap(*times_us)


def _derive_rates(row: dict[str, float], columns: Columns) -> None:
    """A rate is a fixed amount over a time; but a stream's bandwidth is measured by itself."""
    is_stream = "availability" in row and "overlap" not in row
    times = {"mops": "total_us", "operations_per_s": "comm_us"}
    for rate, time in (times | {"bandwidth_mb_s": "" if is_stream else "comm_us"}).items():
        if rate in row and time and row.get(time):
            amounts = known([a * b for a, b in zip(columns[rate], columns[time], strict=True)])
            row[rate] = median(amounts) / row[time]


def _derive_ideal(row: dict[str, float], columns: Columns) -> None:
    """A kernel's ideal is a share of its baseline's time, which is speedup * total_us."""
    if {"ideal_us", "speedup"} <= row.keys():
        launches = zip(columns["ideal_us"], columns["speedup"], columns["total_us"], strict=True)
        shares = known([ideal / (speedup * total) for ideal, speedup, total in launches])
        row["ideal_us"] = median(shares) * row["speedup"] * row["total_us"]


def _derive_blocking(row: dict[str, float], columns: Columns) -> None:
    """The blocking call keeps its ratio to the nonblocking one, and the speed-up follows."""
    if "blocking_us" not in row:
        return
    ratio = _typical_ratio(columns, "blocking_us", "comm_us")
    row["blocking_us"] = round(row["comm_us"] * ratio, DECIMALS)
    if "speedup" in row and row["total_us"] > 0:
        row["speedup"] = (row["blocking_us"] + row["work_us"]) / row["total_us"]


def _interval(
    name: str, ordered: list[float], row: dict[str, float], columns: Columns
) -> tuple[float, ...]:
    """Across launches, or a single launch's own if it has one.

    It holds the row's value, and no negative time.
    """
    lows, highs = (columns[end] for end in _INTERVALS[name])
    if len(ordered) > 1:
        margins = known([(high - low) / 2 for low, high in zip(lows, highs, strict=True)])
        low, high = stats.interval(ordered, name not in SIGNED, median(margins or [0]))
    elif known(lows) and known(highs):
        low, high = median(known(lows)), median(known(highs))
    else:
        return ()
    least = -math.inf if name == "overlap" else 0
    return max(min(low, row[name]), least), max(high, row[name])
