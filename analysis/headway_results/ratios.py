"""Ratios of two sets of times, with intervals corrected for how many there are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

ALPHA = 0.05
#: A single launch cannot show how launches differ, so they are taken to differ at least this much.
LEAST_LAUNCH_SPREAD = 0.03
#: Times are rounded, so launches can agree exactly. That is no proof of so small an error.
LEAST_ERROR = 0.002
NORMAL_MAD = 0.6745
#: Keeps an interval that says nothing from overflowing.
LOG_LIMIT = 50


@dataclass(frozen=True)
class Times:
    """Positive medians with their 95% intervals, NaN where there is none."""

    value: Floats
    low: Floats
    high: Floats
    launches: Floats

    @property
    def freedom(self) -> Floats:
        """One launch's interval rests on many rounds."""
        return np.where(self.launches > 1, self.launches - 1, 30.0)

    def variance(self, end: Floats) -> Floats:
        """Of the logarithm of the value, as that end of its interval implies."""
        error = np.abs(np.log(end / self.value)) / special.stdtrit(self.freedom, 1 - ALPHA / 2)
        variance: Floats = np.fmax(error, LEAST_ERROR) ** 2
        return variance


@dataclass(frozen=True)
class Ratios:
    value: Floats
    low: Floats
    high: Floats


def ratios(a: Times, b: Times) -> Ratios:
    """b over a, by Welch's method on a log scale.

    Each end of the interval comes from the ends of a's and b's that bear on it. When launches fall
    in two groups, the median sits in one of them, and all its uncertainty is on one side.

    The intervals are widened as Benjamini and Yekutieli's false coverage rate asks. They leave
    out 1 just where Benjamini and Hochberg's test rejects, so if nothing has changed, the chance
    that any does is ALPHA.
    """
    logs = np.log(b.value / a.value)
    unseen = _unseen_variance(logs, (a.launches < 2).astype(float) + (b.launches < 2))

    def welch(end_of_a: Floats, end_of_b: Floats) -> tuple[Floats, Floats]:
        """The standard error, and its degrees of freedom."""
        parts = a.variance(end_of_a), b.variance(end_of_b), unseen
        freedoms = a.freedom, b.freedom, np.full_like(logs, max(len(logs), 8))
        total = np.sum(parts, axis=0)
        shares = [part**2 / freedom for part, freedom in zip(parts, freedoms, strict=True)]
        return np.sqrt(total), total**2 / np.sum(shares, axis=0)

    below, above = welch(a.high, b.low), welch(a.low, b.high)
    error, freedom = np.where(logs > 0, below, above)
    level = _corrected_level(2 * special.stdtr(freedom, -np.abs(logs) / error))
    down, up = (
        np.minimum(error * special.stdtrit(freedom, 1 - level / 2), LOG_LIMIT)
        for error, freedom in (below, above)
    )
    return Ratios(np.exp(logs), np.exp(logs - down), np.exp(logs + up))


def _unseen_variance(logs: Floats, single_sides: Floats) -> Floats:
    """Between launches, for points that have only one. The scatter of their ratios stands in."""
    lone = logs[single_sides > 0]
    scatter = np.median(np.abs(lone - np.median(lone))) / NORMAL_MAD if len(lone) >= 5 else 0.0
    variance: Floats = single_sides * max(scatter**2 / 2, LEAST_LAUNCH_SPREAD**2)
    return variance


def _corrected_level(p_values: Floats) -> float:
    levels = ALPHA * np.arange(1, len(p_values) + 1) / len(p_values)
    return float(levels[np.sort(p_values) <= levels].max(initial=levels[0]))
