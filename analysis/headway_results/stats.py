"""Statistics across launches. A launch is the unit: the rounds inside one are not independent."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from scipy import special

#: From this many launches on, order statistics give a 95% interval by themselves.
ENOUGH_LAUNCHES = 6
#: Two groups of launches are modes if the gap between them is this many standard deviations.
MODE_SEPARATION = 8.0
NORMAL_QUANTILE = 1.96


def interval(
    ordered: Sequence[float], logarithmic: bool, own_margin: float = 0
) -> tuple[float, float]:
    """A 95% interval for the median launch, from two or more sorted values.

    Order statistics assume nothing about the distribution, but even the extremes of five values
    cover only 93.75%. So up to five, the range is widened to take in Student's interval; for
    times and ratios on a log scale, which keeps it positive. So few can agree by luck, so they are
    taken to scatter at least as much as one launch's own interval, of half-width `own_margin`,
    implies.
    """
    count = len(ordered)
    if count >= ENOUGH_LAUNCHES:
        outside, share = _values_outside(count), _share_of_next(count)
        low, high = (
            ordered[end] + share * (ordered[inner] - ordered[end])
            for end, inner in ((outside, outside + 1), (-1 - outside, -2 - outside))
        )
        return low, high
    logarithmic = logarithmic and ordered[0] > 0
    values = [math.log(value) for value in ordered] if logarithmic else ordered
    mean = sum(values) / count
    quantile = _student_quantile(count - 1)
    own_error = (
        math.log1p(own_margin / math.exp(mean)) if logarithmic else own_margin
    ) / NORMAL_QUANTILE
    scatter = max(math.sqrt(_squares(values) / (count - 1)), own_error)
    half = quantile * scatter / math.sqrt(count)
    low, high = mean - half, mean + half
    if logarithmic:
        low, high = math.exp(low), math.exp(high)
    return min(low, ordered[0]), max(high, ordered[-1])


def cautious_interval(ordered: Sequence[float]) -> tuple[float, float]:
    """A 99.9% interval for the median, or the whole range if there are too few values for one."""
    outside = max(_values_outside(len(ordered), odds=2000), 0)
    return ordered[outside], ordered[-1 - outside]


@cache
def _student_quantile(freedom: int) -> float:
    return float(special.stdtrit(freedom, 0.975))


@cache
def _values_outside(count: int, odds: int = 40) -> int:
    """How many values may lie below the interval, if the median may do so once in `odds`."""
    tails = accumulate(math.comb(count, below) for below in range(count))
    return sum(odds * tail <= 2**count for tail in tails) - 1


@cache
def _share_of_next(count: int) -> float:
    """Order statistics cover more than 95%. This is how far each end may move towards the next
    value, after Hettmansperger and Sheather."""
    rank = _values_outside(count) + 1
    below = sum(math.comb(count, fewer) for fewer in range(rank)) / 2**count
    spare = (0.025 - below) / (math.comb(count, rank) / 2**count)
    return float((count - rank) * spare / (rank + (count - 2 * rank) * spare))


def _squares(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum([(value - mean) ** 2 for value in values])


def is_bimodal(ordered: Sequence[float], least_gap: float) -> bool:
    """Whether four or more sorted values fall in two tight groups, `least_gap` or more apart.

    One stray value is no group.
    """
    if len(ordered) < 4 or ordered[-1] - ordered[0] < least_gap:
        return False
    gap, split = max((ordered[at] - ordered[at - 1], at) for at in range(2, len(ordered) - 1))
    within = (_squares(ordered[:split]) + _squares(ordered[split:])) / (len(ordered) - 2)
    return gap >= max(least_gap, MODE_SEPARATION * math.sqrt(within))
