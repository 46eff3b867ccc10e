"""Compares points: B against A, with a 95% interval and a verdict.

Points are rows of `reading.load` or `reading.read`, with all their columns. In two tables, row i of
`b` is compared with row i of `a`; the index does not matter.

    ratio(a_row, b_row, "total_us")               # one pair of points
    ratio(a_rows, b_rows, "exposed_us")           # a whole series: its geometric mean
    ratios(a_rows, b_rows, "comm_us")             # each pair of a series
    difference(a_rows, b_rows, "overlap", 0.05)   # for what can be near 0
    corrected(comparisons)                        # before picking the striking ones out of many

Points of one run are paired round by round, so that drift cancels. Points of two runs are compared
across their launches, and rows without launches by their own intervals. A single launch is
`inconclusive` unless the times differ about fourfold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from headway_results import effects

Verdict = Literal["faster", "slower", "same", "inconclusive"]
#: One row, or the rows of a series.
Rows = pd.Series | pd.DataFrame

ALPHA = 0.05
TOLERANCE = 0.05
#: For these, `faster` means that B's is higher.
RATES = ("overlap", "availability", "bandwidth_mb_s", "mops", "speedup", "operations_per_s")
#: Times are rounded, so launches can agree exactly. That is no proof of so small an error.
LEAST_LOG_ERROR = 0.002
#: Keeps an interval that says nothing from overflowing.
LOG_LIMIT = 50
#: Advice never names fewer launches than the first, nor more than the second.
FEWEST_LAUNCHES, MOST_LAUNCHES = 5, 200
#: The most error, on a log scale, that is put down to the machine's drift between two runs.
MOST_DRIFT = 0.25
#: A normal variable's standard deviation, over the median of its size.
DEVIATION_OVER_MEDIAN = 1.4826


@dataclass(frozen=True, slots=True)
class Comparison:
    """Read `value`, `low`, `high`, `verdict` and, if that is `inconclusive`, `remedy`.

    `value` is B over A, or B less A. It is NaN if a side has no such measurement.
    """

    #: These three are on a log scale for a ratio.
    effect: float
    error: float
    tolerance: float
    freedom: float
    is_ratio: bool
    higher_is_faster: bool
    #: How many launches of each side it rests on; for a series, of its typical point.
    launches: int
    #: Whether it was formed within rounds of launches.
    paired: bool
    #: A difference counts at this level of significance, which `corrected` lowers.
    level: float = ALPHA
    #: The part of `error` that lies between two runs, and that no number of launches removes.
    drift: float = 0

    def with_drift(self, drift: float) -> "Comparison":
        error = math.hypot(self.error, drift)
        freedom = min(self.freedom * (error / self.error) ** 4, effects.LONE_FREEDOM)
        return replace(self, error=error, freedom=freedom, drift=drift)

    @property
    def value(self) -> float:
        return self._shown(self.effect)

    @property
    def low(self) -> float:
        return self._shown(self.effect - self._margin(ALPHA))

    @property
    def high(self) -> float:
        return self._shown(self.effect + self._margin(ALPHA))

    @property
    def p_value(self) -> float:
        """The chance of so large an effect if there were none."""
        if math.isnan(self.effect):
            return 1.0
        return float(2 * special.stdtr(self.freedom, -abs(self.effect) / self.error))

    @property
    def verdict(self) -> Verdict:
        """Of B. It is `faster` or `slower` if the effect is significant and beyond the tolerance,
        and the `same` if the whole interval lies within the tolerance."""
        if abs(self.effect) > self.tolerance and self.p_value <= self.level:
            return "faster" if (self.effect > 0) == self.higher_is_faster else "slower"
        within = abs(self.effect) + self._margin(ALPHA) <= self.tolerance
        return "same" if within else "inconclusive"

    @property
    def launches_needed(self) -> int | None:
        """About how many launches in all would give a verdict, if the effect and the scatter stay
        as they are. None if there is one already, or if no reasonable number would."""
        if self.verdict != "inconclusive" or math.isnan(self.effect):
            return None
        if self.launches < 2:
            return FEWEST_LAUNCHES
        differs = abs(self.effect) > self.tolerance
        room = abs(self.effect) if differs else self.tolerance - abs(self.effect)
        counts = np.arange(max(self.launches + 1, FEWEST_LAUNCHES), MOST_LAUNCHES + 1)
        freedom = self.freedom * (counts - 1) / (self.launches - 1)
        quantiles = special.stdtrit(freedom, 1 - (self.level if differs else ALPHA) / 2)
        variances = (self.error**2 - self.drift**2) * self.launches / counts + self.drift**2
        enough = counts[quantiles * np.sqrt(variances) <= room]
        return int(enough[0]) if len(enough) else None

    @property
    def remedy(self) -> str:
        """What would settle it, to go before "would settle it"; "" if it has a verdict."""
        if self.verdict != "inconclusive":
            return ""
        if math.isnan(self.effect):
            return "a measurement on both sides"
        if needed := self.launches_needed:
            return f"about {needed} launches"
        return "both sides in one run" if self.drift else "a quieter machine or a wider tolerance"

    def _margin(self, level: float) -> float:
        return self.error * float(special.stdtrit(self.freedom, 1 - level / 2))

    def _shown(self, effect: float) -> float:
        return math.exp(min(effect, LOG_LIMIT)) if self.is_ratio else effect


def ratio(a: Rows, b: Rows, metric: str, tolerance: float = TOLERANCE) -> Comparison:
    """B over A, for one pair of points or a series of pairs.

    Exposed time under a tenth of `comm_us` counts as that tenth, since it can be zero.
    """
    found = effects.between(_table(a), _table(b), metric, logarithmic=True)
    return judged(found.mean(), metric, tolerance, is_ratio=True)[0]


def ratios(
    a: pd.DataFrame, b: pd.DataFrame, metric: str, tolerance: float = TOLERANCE
) -> list[Comparison]:
    """B over A for each pair. Much quicker than `ratio` in a loop."""
    return judged(effects.between(a, b, metric, logarithmic=True), metric, tolerance, is_ratio=True)


def difference(a: Rows, b: Rows, metric: str, tolerance: float) -> Comparison:
    """B less A, for one pair of points or as the mean over a series of pairs.

    The tolerance is in the metric's unit: 0.05 for overlap, or 5% of `comm_us` for `exposed_us`.
    """
    found = effects.between(_table(a), _table(b), metric, logarithmic=False)
    return judged(found.mean(), metric, tolerance, is_ratio=False)[0]


def corrected(comparisons: Sequence[Comparison], alpha: float = ALPHA) -> list[Comparison]:
    """The same comparisons, judged together by Benjamini and Hochberg's test.

    If nothing differs, the chance that any is called `faster` or `slower` is `alpha`. The intervals
    stay as they are, so one that leaves out 1 may now be `inconclusive`.
    """
    if not comparisons:
        return []
    levels = alpha * np.arange(1, len(comparisons) + 1) / len(comparisons)
    passed = np.sort([each.p_value for each in comparisons]) <= levels
    level = float(levels[passed].max(initial=levels[0]))
    return [replace(each, level=level) for each in comparisons]


def drift_between_runs(series: Sequence[Comparison]) -> float:
    """The error that all launches of a run share, and so cannot show.

    A machine's state can outlast a run, and slows each operation by another factor. So it is
    judged by how far the typical series has moved, and is not subtracted.
    """
    moved = [abs(each.effect) for each in series]
    return min(DEVIATION_OVER_MEDIAN * float(np.median(moved or [0])), MOST_DRIFT)


def judged(
    found: effects.Effects, metric: str, tolerance: float, is_ratio: bool
) -> list[Comparison]:
    """A comparison for each entry."""
    errors, freedoms = found.error()
    errors = np.fmax(errors, LEAST_LOG_ERROR if is_ratio else effects.RESOLUTION / 10)
    bound = math.log1p(tolerance) if is_ratio else tolerance
    columns = (found.value, errors, freedoms, found.launches, found.paired)
    return [
        Comparison(effect, error, bound, freedom, is_ratio, metric in RATES, int(count), paired > 0)
        for effect, error, freedom, count, paired in np.column_stack(columns).tolist()
    ]


def _table(rows: Rows) -> pd.DataFrame:
    return pd.DataFrame([rows]) if isinstance(rows, pd.Series) else rows
