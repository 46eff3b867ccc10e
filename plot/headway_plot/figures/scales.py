"""The limits and ticks of an axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headway_plot import labels
from headway_plot.figures.figure import Scale, Ticks
from headway_plot.points import Floats, Points

MARGIN = 0.05
MOST_TICKS = 12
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


def of_values(metric: str, values: Floats, ends: Floats, asked: ScaleOptions) -> Scale:
    """For a metric. Interval `ends` widen the scale only a little: wide ones run off it."""
    values, ends = values[np.isfinite(values)], ends[np.isfinite(ends)]
    positive = values[values > 0]
    log = asked.log
    if log is None:
        log = metric.split("_")[0] not in RATIOS and len(positive) > 0 and _spans(positive, 12)
    log = log and len(positive) > 0 and (not asked.limits or asked.limits[0] > 0)
    if log:
        low, high = _widened(np.log(positive), np.log(ends[ends > 0]), math.log(2))
        limits = math.exp(low), math.exp(high)
    else:
        limits = _linear_limits(metric, values, ends)
    low, high = asked.limits or limits

    def text(value: float) -> str:
        return labels.quantity(metric, value) if value else "0"

    ticks = _decades(low, high) if log else _round_numbers(low, high)
    return Scale(labels.title(metric), low, high, _labelled(ticks, text), log)


def _spans(positive: Floats, ratio: float) -> bool:
    return bool(positive.max() >= ratio * positive.min())


def _widened(values: Floats, ends: Floats, least: float) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    span = max(high - low, least)
    low = max(ends.min(initial=low), low - span / 8)
    high = min(ends.max(initial=high), high + span / 8)
    return low - MARGIN * span, high + MARGIN * span


def _linear_limits(metric: str, values: Floats, ends: Floats) -> tuple[float, float]:
    """Zero is in view, so that lengths can be compared, unless 1 is the mark to beat."""
    shown, widest = RATIOS.get(metric.split("_")[0], ((0.0, 0.0), (-math.inf, math.inf)))
    above_zero = bool((values > 0).all()) and shown[0] == 0 and not metric.startswith("overlap")
    values = np.append(values.clip(*widest), shown)
    if metric.startswith("overlap"):
        ends = ends.clip(values.min() - 0.1, values.max() + 0.05)
    low, high = _widened(values, ends.clip(*widest), 1e-9 if np.ptp(values) else 1)
    return (0.0 if above_zero else low), high


def of_axis(
    points: Points, column: str, asked: ScaleOptions
) -> tuple[Scale, Callable[[Floats], Floats]]:
    """For a numeric axis, with the function that gives each value's place on it.

    A logarithmic scale has no place for 0, so 0 stands a step before the smallest other value.
    """
    values = np.unique(points.numbers(column))
    positive = values[values > 0]
    natural = labels.kind(column) != "number" and len(positive) > 0
    log = natural and _spans(positive, 4) if asked.log is None else asked.log and len(positive) > 0
    zero = positive.min() / max(2, (positive.max() / positive.min()) ** 0.15) if log else 0.0

    def place(amounts: Floats) -> Floats:
        return np.where(amounts == 0, zero, amounts)

    def text(position: float) -> str:
        return _tick_text(points, column, 0.0 if position == zero else position)

    spots = np.log(place(values)) if log else values
    low, high = _widened(spots, spots, 1e-9 if np.ptp(spots) else 1)
    low, high = (math.exp(low), math.exp(high)) if log else (low, high)
    low, high = asked.limits or (low, high)
    ticks = _axis_ticks(column, low, high, log)
    if log and values[0] == 0 and low <= zero <= high:
        ticks = [[zero, *(tick for tick in some if tick >= positive[0])] for some in ticks]
    if len(values) <= MOST_TICKS:
        ticks.insert(0, [spot for spot in place(values).tolist() if low <= spot <= high])
    return Scale(labels.axis(points, column), low, high, _labelled(ticks, text), log), place


def _axis_ticks(column: str, low: float, high: float, log: bool) -> list[list[float]]:
    if log:
        binary = labels.kind(column) == "size" or column in ("ranks", "nodes")
        return _powers_of_two(low, high) if binary else _decades(low, high)
    whole = labels.kind(column) in ("size", "integer")
    return [[t for t in some if not whole or t.is_integer()] for some in _round_numbers(low, high)]


def _tick_text(points: Points, column: str, amount: float) -> str:
    if column != "work_spec":
        return labels.quantity(column, amount, 6)
    return labels.value(column, f"{amount}{points.text('work_unit')}")


def of_steps(points: Points, column: str) -> Scale:
    """One step for each value of an axis, for bars and cells."""
    texts = [labels.value(column, text) for text in points.distinct(column)]
    anchor = next((i for i, text in enumerate(texts) if text in ("1 KiB", "1 MiB")), 0)
    strides = [s for s in (1, 2, 3, 4, 5, 10) if len(texts) <= 2 * MOST_TICKS * s]
    strides += [max(1, len(texts) // parts) for parts in (3, 1)]
    steps = [range(anchor % stride, len(texts), stride) for stride in strides]
    tick_sets = [[(float(i), texts[i]) for i in some] for some in steps]
    return Scale(labels.axis(points, column), -0.5, len(texts) - 0.5, tick_sets, grid=False)


def of_categories(names: Sequence[str]) -> Scale:
    """Named rows, the first at the top."""
    ticks = [(float(row), name) for row, name in enumerate(names)]
    return Scale("", len(names) - 0.5, -0.5, [ticks], grid=False)


def _labelled(ticks: list[list[float]], text: Callable[[float], str]) -> list[Ticks]:
    usable = [some for some in ticks if 2 <= len(some) <= MOST_TICKS] or ticks[:1]
    return [[(tick, text(tick)) for tick in some] for some in usable]


def _round_numbers(low: float, high: float) -> list[list[float]]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 10))
    steps = [unit * n for n in (1, 2, 2.5, 5, 10, 20, 25, 50) if (high - low) / (unit * n) <= 7.5]
    return [
        [float(f"{n * step:.12g}") for n in range(math.ceil(low / step), int(high // step) + 1)]
        for step in steps
    ]


def _decades(low: float, high: float) -> list[list[float]]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    fine = [(1, 2, 3, 5, 7)] * (high < 8 * low) + [(1, 2, 5), (1, 3)] * (high < 300 * low)
    ticks = [[float(f"{n}e{power}") for power in powers for n in some] for some in fine]
    ticks += [[10.0**power for power in powers if power % step == 0] for step in (1, 2, 3, 6)]
    inside = [[tick for tick in some if low <= tick <= high] for some in ticks]
    return inside if len(inside[0]) >= 2 else _round_numbers(low, high)


def _powers_of_two(low: float, high: float) -> list[list[float]]:
    """Every set that can holds 1 KiB."""
    powers = range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)
    steps = (1, 2, 4, 5, 6, 10, 20)
    ticks = [[2.0**power for power in powers if (power - 10) % step == 0] for step in steps]
    return ticks if len(powers) >= 2 else _decades(low, high)


def diverging(metric: str, values: Floats, asked: ScaleOptions) -> Scale:
    """Colours, with white at zero. Overlap has the same colours in every figure."""
    reach = 1.0 if metric.startswith("overlap") else float(np.nanmax(np.abs(values))) or 1.0
    reach = max(map(abs, asked.limits)) if asked.limits else reach
    return of_values(metric, values, values, ScaleOptions(log=False, limits=(-reach, reach)))
