"""The verdicts of `headway compare`: for each point, for each series, and for the whole."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from headway.comparing.pairing import Pairing
from headway_results import comparisons, effects, schema

METRICS = ("comm_us", "exposed_us", "total_us")
#: A series is the points that differ only in these: the amounts that a sweep steps through.
AMOUNTS = [name for name in schema.NUMERIC_AXES if name not in schema.LAYOUT_AXES]
AMOUNTS += ["work_spec"]

AS_GOOD, REGRESSION, UNDECIDED = 0, 1, 3


@dataclass(frozen=True)
class Verdicts:
    #: A row for each point and metric: the pairing's keys, `metric`, the times `a` and `b`, its
    #: `comparison`, and the number of its `series`. The index numbers the points.
    points: pd.DataFrame
    #: A row for each series and metric: the keys that its points share, `metric`, `points` and
    #: `comparison`. The index numbers them.
    series: pd.DataFrame
    #: The error that each comparison allows for because the sides are separate runs.
    drift: float


def judge(pairing: Pairing, metric: str | None, tolerance: float) -> Verdicts:
    """Points and series each get half of the 5% chance of a false difference."""
    shared = [key for key in pairing.keys if key not in AMOUNTS]
    points = []
    series: list[pd.DataFrame] = []
    for name, suits in _suited(pairing, metric).items():
        a, b = pairing.a[suits], pairing.b[suits]
        found = effects.between(a, b, name, logarithmic=True).exact(pairing.copied[suits])
        by_series = a.groupby(shared, dropna=False, sort=False)
        members = [np.asarray(places) for places in by_series.indices.values()]
        numbers = np.empty(len(a), dtype=int)
        for number, places in enumerate(members, start=sum(map(len, series))):
            numbers[places] = number
        each, wholes = (
            np.array(comparisons.judged(some, name, tolerance, is_ratio=True), dtype=object)
            for some in (found, found.means(members))
        )
        points.append(
            a[pairing.keys].assign(
                metric=name, a=a[name], b=b[name], comparison=each, series=numbers
            )
        )
        firsts = a[shared].iloc[[places[0] for places in members]]
        series.append(firsts.assign(metric=name, points=list(map(len, members)), comparison=wholes))
    tables = pd.concat(points).sort_index(kind="stable"), pd.concat(series, ignore_index=True)
    drift = comparisons.drift_between_runs(list(tables[1]["comparison"])) if pairing.apart else 0
    return Verdicts(_corrected(tables[0], drift), _corrected(tables[1], drift), drift)


def _corrected(table: pd.DataFrame, drift: float) -> pd.DataFrame:
    widened = [each.with_drift(drift) if drift else each for each in table["comparison"]]
    judged = comparisons.corrected(widened, comparisons.ALPHA / 2)
    cells = np.array(judged, dtype=object)
    return table.assign(comparison=cells, verdict=[each.verdict for each in judged])


def _suited(pairing: Pairing, chosen: str | None) -> dict[str, pd.Series]:
    """Which points each metric compares.

    Where overlap is measured, total_us holds the work, which by default follows the
    communication time. There it is exposed_us that compares.
    """
    a, b = pairing.a, pairing.b
    program = (a[schema.KERNEL_AXIS] != "") | (a["benchmark"] == schema.REPLAY)
    # A row whose overlap was not resolved still has its phases.
    overlaps = a[["overlap", "wait_us"]].notna().any(axis="columns") & ~program
    suited = {"comm_us": ~program, "exposed_us": overlaps, "total_us": ~overlaps}
    wanted = {chosen: pd.Series(True, a.index)} if chosen else suited
    return {name: suits & a[name].notna() & b[name].notna() for name, suits in wanted.items()}


def is_inconclusive(verdicts: Verdicts) -> bool:
    """The whole is decided if at least half of the series are."""
    undecided = verdicts.series["verdict"] == "inconclusive"
    return bool(2 * undecided.sum() > len(undecided))


def suspects(verdicts: Verdicts) -> pd.DataFrame:
    """The undecided series whose whole interval is slower than the tolerance allows."""
    series = verdicts.series
    beyond = [each.low > math.exp(each.tolerance) for each in series["comparison"]]
    return series[(series["verdict"] == "inconclusive") & np.array(beyond, dtype=bool)]


def exit_status(verdicts: Verdicts, pairing: Pairing) -> int:
    """A regression is one whatever else is missing."""
    found = {*verdicts.points["verdict"], *verdicts.series["verdict"], *pairing.others["verdict"]}
    if found & {"slower", "broken"}:
        return REGRESSION
    is_open = "missing" in found or is_inconclusive(verdicts) or len(suspects(verdicts))
    return UNDECIDED if is_open else AS_GOOD
