"""How far the points of B lie from those of A, and how uncertain that is.

The launch is the unit of replication. Each point's error is kept as one share for each round of
launches, so that the mean over a series keeps the drift that the points of a launch have in common.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from headway_results import schema
from headway_results.launches import Floats, by_round, last_round

#: The share of launches left out at each end, as stalls or changes of the machine's speed.
TRIM = 0.2
#: One launch cannot show how launches differ. Its times are taken to scatter by this much on a log
#: scale, so that two single launches must differ fourfold; and its fractions by this much.
LONE_TIME_ERROR, LONE_FRACTION_ERROR = 0.5, 0.1
LONE_FREEDOM = 1000.0
#: These times can be zero, which has no ratio. Below this share of comm_us, they count as this
#: share: all but hidden.
HIDEABLE, HIDDEN_SHARE = ("exposed_us", "wait_us"), 0.1
#: The last digit of a time.
RESOLUTION = 0.001


@dataclass(frozen=True)
class Effects:
    """One entry for each pair of points, on a log scale for ratios."""

    value: Floats
    #: Independent sources of error. Each has the shares, points by rounds, and degrees of freedom.
    sources: list[tuple[Floats, Floats]]
    launches: Floats
    paired: Floats

    def exact(self, where: NDArray[np.bool_]) -> "Effects":
        """With no error at these entries."""
        sources = [
            (np.where(where[:, None], 0, np.nan_to_num(shares)), freedom)
            for shares, freedom in self.sources
        ]
        return replace(self, sources=sources)

    def mean(self) -> "Effects":
        """The typical effect over the pairs that have one, as a single entry."""
        return self.means([np.arange(len(self.value))])

    def means(self, series: Sequence[NDArray[np.intp]]) -> "Effects":
        """The `mean` of each series, which is given as the places of its pairs."""
        known = [places[~np.isnan(self.value[places])] for places in series]
        counts = np.array([len(places) for places in known], dtype=int)
        places = np.concatenate([np.empty(0, dtype=int), *known])
        owners = np.repeat(np.arange(len(series)), counts)

        def total(values: Floats) -> Floats:
            sums = np.zeros((len(series), *values.shape[1:]))
            np.add.at(sums, owners, values[places])
            return sums

        divisors, sources = np.maximum(counts, 1), []
        for shares, freedom in self.sources:
            weights = np.linalg.norm(shares, axis=1) + 1e-12
            typical = np.ones(len(series))
            np.divide(total(freedom * weights), total(weights), typical, where=counts > 0)
            sources.append((total(shares) / divisors[:, None], typical))
        launches = [median(self.launches[some].tolist() or [0]) for some in known]
        return Effects(
            np.where(counts > 0, total(self.value) / divisors, np.nan),
            sources,
            np.array(launches, dtype=float),
            (total(self.paired) == divisors).astype(float),
        )

    def error(self) -> tuple[Floats, Floats]:
        """The standard error, and its degrees of freedom by Welch and Satterthwaite."""
        variance, spread = np.zeros((2, len(self.value)))
        for shares, freedom in self.sources:
            part = (shares**2).sum(axis=1)
            variance, spread = variance + part, spread + part**2 / freedom
        freedom = np.divide(
            variance**2, spread, np.full_like(spread, LONE_FREEDOM), where=spread > 0
        )
        return np.sqrt(variance), freedom


def between(a: pd.DataFrame, b: pd.DataFrame, metric: str, logarithmic: bool) -> Effects:
    """Row i of `b` against row i of `a`: round by round if they are of one run."""
    rounds = last_round([*a["launches"], *b["launches"]])
    of_a, of_b = (_by_round(rows, metric, logarithmic, rounds + 1) for rows in (a, b))
    together = of_b - of_a
    together[a["file"].to_numpy() != b["file"].to_numpy()] = np.nan
    pairs = _from_launches(together)
    paired = pairs.launches >= 2
    launched = _unpaired(_from_launches(of_a), _from_launches(of_b))
    stated = _unpaired(_from_rows(a, metric, logarithmic), _from_rows(b, metric, logarithmic))
    # Both sides are taken in the same way: a median and a trimmed mean differ by themselves.
    ways = (pairs, launched, stated)
    best = np.select([paired, launched.launches >= 2], [0, 1], 2)
    value = np.choose(best, [way.value for way in ways])
    return Effects(
        np.where(np.isnan(stated.value), np.nan, value),
        [source for at, way in enumerate(ways) for source in way.exact(best != at).sources],
        np.choose(best, [way.launches for way in ways]),
        paired.astype(float),
    )


def _unpaired(a: Effects, b: Effects) -> Effects:
    return Effects(
        b.value - a.value, a.sources + b.sources, np.minimum(a.launches, b.launches), a.paired
    )


def _scaled(values: Floats, comm_us: Floats, metric: str, logarithmic: bool) -> Floats:
    if not logarithmic:
        return values
    least = np.fmax(HIDDEN_SHARE * comm_us, RESOLUTION) if metric in HIDEABLE else RESOLUTION
    logs: Floats = np.log(np.maximum(values, least))
    return logs


def _by_round(rows: pd.DataFrame, metric: str, logarithmic: bool, rounds: int) -> Floats:
    points = rows["launches"].tolist()
    values, comm_us = (by_round(points, name, rounds) for name in (metric, "comm_us"))
    return _scaled(values, comm_us, metric, logarithmic)


def _from_launches(values: Floats) -> Effects:
    """Each point's trimmed mean, with Tukey and McLaughlin's error from the winsorised values."""
    known = ~np.isnan(values)
    count = known.sum(axis=1)
    cut = (TRIM * np.maximum(count - 1, 0)).astype(int)
    kept, ordered, points = count - 2 * cut, np.sort(values, axis=1), np.arange(len(values))
    low, high = ordered[points, cut], ordered[points, count - 1 - cut]
    winsorised = np.clip(values, low[:, None], high[:, None])
    total = np.nansum(winsorised, axis=1)
    residuals = np.where(known, winsorised - (total / np.maximum(count, 1))[:, None], 0)
    shares = residuals / np.sqrt(np.maximum(kept * (kept - 1), 1))[:, None]
    value = (total - cut * (low + high)) / np.maximum(kept, 1)
    return Effects(value, [(shares, np.fmax(kept - 1.0, 1))], count * 1.0, np.zeros(len(values)))


def _from_rows(rows: pd.DataFrame, metric: str, logarithmic: bool) -> Effects:
    """The error that a row's interval implies. A series is taken to share all of it.

    When launches fall in two groups, the median sits in one, so the longer side counts.
    """
    measured, comm_us = (rows[name].to_numpy(dtype=float) for name in (metric, "comm_us"))
    value = _scaled(measured, comm_us, metric, logarithmic)
    ends = [rows[name].to_numpy(dtype=float) for name in schema.interval(metric) or ()]
    low, high = (_scaled(end, comm_us, metric, logarithmic) for end in ends or [value * np.nan] * 2)
    launches = rows["launches_ok"].fillna(1).to_numpy(dtype=float)
    lone = (launches < 2) | np.isnan(high - low)
    freedom = np.where(lone, LONE_FREEDOM, launches - 1)
    error = np.nan_to_num(np.maximum(high - value, value - low)) / special.stdtrit(freedom, 0.975)
    if metric in schema.FRACTIONS and not logarithmic:
        unseen = np.full(len(rows), LONE_FRACTION_ERROR)
    else:
        unseen = LONE_TIME_ERROR * (np.ones(len(rows)) if logarithmic else np.abs(measured))
    error = np.hypot(error, np.where(lone, unseen, 0))
    return Effects(value, [(error[:, None], freedom)], launches, np.zeros(len(rows)))
