"""The limits of an axis, and whether it is logarithmic."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from headway_plot import labels
from headway_plot.figures.figure import Scale
from headway_plot.points import Floats, Points

MARGIN = 0.05
#: For a ratio: the range that is always shown, and the range that no stray point may widen.
RATIOS = {
    "overlap": ((0.0, 1.0), (-1.0, 1.5)),
    "availability": ((0.0, 1.0), (0.0, 1.5)),
    "speedup": ((0.9, 1.1), (0.0, math.inf)),
}


@dataclass(frozen=True)
class ScaleOptions:
    """What the user asked of an axis."""

    log: bool | None = None
    limits: tuple[float, float] | None = None
    label: str = ""


def of_values(metric: str, values: Floats, ends: Floats, asked: ScaleOptions) -> Scale:
    """For a metric. Interval `ends` widen the scale only a little: wide ones run off it."""
    values, ends = values[np.isfinite(values)], ends[np.isfinite(ends)]
    positive, ratio = values[values > 0], RATIOS.get(metric.split("_")[0])
    if log := _is_log(positive, asked, math.inf if ratio else 12):
        low, high = np.exp(_widened(np.log(positive), np.log(ends[ends > 0])))
    else:
        # Zero is in view, so that lengths can be compared, unless 1 is the mark to beat.
        shown, widest = ratio or ((0.0, 0.0), (-math.inf, math.inf))
        low, high = _widened(np.append(values.clip(*widest), shown), ends.clip(*widest))
    low, high = asked.limits or (low, high)
    text = partial(tick_text, metric)
    return Scale(asked.label or labels.title(metric), low, high, text, 10 * log)


def tick_text(metric: str, value: float) -> str:
    return labels.quantity(metric, value, 6) if value else "0"


def _is_log(positive: Floats, asked: ScaleOptions, least_ratio: float) -> bool:
    if not len(positive) or (asked.limits and asked.limits[0] <= 0):
        return False
    return bool(positive.max() >= least_ratio * positive.min()) if asked.log is None else asked.log


def _widened(values: Floats, ends: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    span = high - low or 1.0
    low = max(ends.min(initial=low), low - span / 4)
    high = min(ends.max(initial=high), high + span / 4)
    return low - MARGIN * span, high + MARGIN * span


def of_axis(
    points: Points, column: str, asked: ScaleOptions
) -> tuple[Scale, Callable[[Floats], Floats]]:
    """For a numeric axis, with the function that gives each value's place on it.

    A logarithmic scale has no place for 0, so 0 stands a step before the smallest other value.
    """
    values, kind = np.unique(points.numbers(column)), labels.kind(column)
    positive = values[values > 0]
    log = _is_log(positive, asked, math.inf if kind == "number" else 4)
    zero = 0.0
    if log and values[0] == 0:
        zero = positive[0] / max(2, (positive[-1] / positive[0]) ** 0.2)

    def place(amounts: Floats) -> Floats:
        return np.where(amounts == 0, zero, amounts)

    spots = np.log(place(values)) if log else values
    low, high = asked.limits or (np.exp if log else np.asarray)(_widened(spots, spots))
    text = partial(_axis_text, column, points.text("work_unit"), zero)
    base = 2 if kind == "size" or column in ("ranks", "nodes") else 10
    return Scale(
        asked.label or labels.axis(points, column), low, high, text, base * log,
        swept=tuple(place(values)), discrete=bool(log and low <= zero <= high),
        whole=kind in ("size", "integer"),
    ), place  # fmt: skip


def _axis_text(column: str, work_unit: str, zero: float, place: float) -> str:
    amount = 0 if place == zero else place
    return labels.value(column, f"{amount}{work_unit if column == 'work_spec' else ''}")


def of_steps(points: Points, column: str, label: str = "") -> Scale:
    """One step for each value of an axis, for bars and cells."""
    texts = [labels.value(column, text) for text in points.distinct(column)]
    return _named(label or labels.axis(points, column), -0.5, len(texts) - 0.5, texts)


def of_categories(names: Sequence[str], label: str) -> Scale:
    """Named rows, the first at the top."""
    return _named(label, len(names) - 0.5, -0.5, names)


def _named(label: str, low: float, high: float, names: Sequence[str]) -> Scale:
    texts = {float(at): name for at, name in enumerate(names)}
    return Scale(label, low, high, texts.__getitem__, swept=tuple(texts), discrete=True)


def diverging(metric: str, values: Floats, asked: ScaleOptions) -> Scale:
    """Colours, with white at zero. Overlap has the same colours in every figure."""
    reach = 1.0 if metric.startswith("overlap") else float(np.nanmax(np.abs(values))) or 1.0
    reach = max(map(abs, asked.limits)) if asked.limits else reach
    return of_values(metric, values, values, ScaleOptions(False, (-reach, reach), asked.label))
