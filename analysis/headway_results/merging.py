"""Merges the good launches of one point into the cells of its row."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse
from statistics import median

from headway_results import schema, stats

#: The text columns of a launch's row.
TEXTS = ("flags", "verified", "path", "helper_on", "thread_level")
#: Metrics that may be zero or negative. Intervals of the others are taken on a log scale.
SIGNED = ("overlap", "exposed_us")
#: The smallest gap between two modes that is worth a flag: in overlap, and as a share of a time.
MODE_GAP = 0.1

_interval_columns = cache(schema.interval)


def merged_cells(
    texts: Sequence[Sequence[str]], numbers: Sequence[Sequence[float]], metrics: tuple[str, ...]
) -> dict[str, str]:
    """From each launch's TEXTS, and its values of `metrics`, which are NaN where it has none."""
    values = {
        name: ordered
        for name, column in zip(metrics, zip(*numbers, strict=True), strict=True)
        if (ordered := sorted(filterfalse(math.isnan, column)))
    }
    return _texts(texts, _is_bimodal(values)) | _numbers(values, metrics)


def _texts(texts: Sequence[Sequence[str]], bimodal: bool) -> dict[str, str]:
    columns = dict(zip(TEXTS, zip(*texts, strict=True), strict=True))
    cells = {name: " ".join(dict.fromkeys(values)).strip() for name, values in columns.items()}
    # A flag on fewer than half of the launches does not bear on their median.
    flags = " ".join(columns["flags"]).split()
    kept = [flag for flag in dict.fromkeys(flags) if 2 * flags.count(flag) >= len(texts)]
    return cells | {"flags": " ".join(kept + ["bimodal"] * bimodal)}


def _numbers(values: dict[str, list[float]], metrics: tuple[str, ...]) -> dict[str, str]:
    merged = {name: median(ordered) for name, ordered in values.items()}
    if "samples" in values:
        merged["samples"] = sum(values["samples"])
    for name, ordered in values.items():
        if len(ordered) > 1 and (ends := _interval_columns(name, metrics)):
            merged[ends[0]], merged[ends[1]] = stats.interval(ordered, name not in SIGNED)
    return {name: f"{round(value, 4):.15g}" for name, value in merged.items()}


def _is_bimodal(values: dict[str, list[float]]) -> bool:
    times = [values[name] for name in ("comm_us", "total_us") if name in values]
    return stats.is_bimodal(values.get("overlap", ()), MODE_GAP) or any(
        stats.is_bimodal(ordered, 2 * MODE_GAP * ordered[0] or math.inf) for ordered in times
    )
