"""Which flags keep a point out of a conclusion, and which only qualify it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headway_plot.points import Mask
from headway_results import effects

#: A point with one of these flags did not measure what its options say. Each ends "because ...".
EXCLUSIONS = {
    "shared-core": "a rank did not have a core to itself",
    "unassisted": "the poll or the helper never ran during the work",
    "wrong-work": "the work was not as long as was asked for",
}
#: No flag, but the same for a pair: two times that are all but zero have no ratio.
BOTH_HIDDEN = "both sides hide over nine tenths of the communication"
#: These put a value in doubt in a way that its interval does not show.
CAVEATS = ("too-short", "skewed", "biased", "background-load")
#: These put a ratio within one row in doubt, such as its overlap.
UNTRUSTED = ("too-short", "biased", "skewed")
#: Times of the communication alone, which no work, poll or control bears on.
WITHOUT_WORK = ("comm_us", "comm_mean_us", "target_cpu_us")
ABOUT_WORK = ("unassisted", "wrong-work", "biased")


def flagged(rows: pd.DataFrame, flag: str) -> Mask:
    codes, texts = pd.factorize(rows["flags"].to_numpy())
    return np.array([flag in text.split() for text in texts], dtype=bool)[codes]


def untrusted(rows: pd.DataFrame) -> Mask:
    return np.asarray(np.any([flagged(rows, flag) for flag in UNTRUSTED], axis=0))


def sleeps_on_shared_core(rows: pd.DataFrame) -> Mask:
    """A busy target that sleeps leaves its core to the rank that shares it."""
    asleep: Mask = (rows["benchmark"].to_numpy() == "busy-target") & (
        rows["load"].to_numpy() == "sleep"
    )
    return asleep & flagged(rows, "shared-core")


def exclusions(rows: pd.DataFrame, metric: str) -> NDArray[np.str_]:
    """For each row, a flag that keeps its `metric` out of every conclusion, or ""."""
    raised = {flag: flagged(rows, flag) for flag in EXCLUSIONS}
    raised["shared-core"] &= ~sleeps_on_shared_core(rows)
    # Format 1 has no flag for work that ends before its first poll.
    too_short = rows["work_us"].to_numpy() < rows["poll_interval_us"].to_numpy()
    raised["unassisted"] |= too_short & (rows["progress"].to_numpy() == "poll")
    flags = [flag for flag in EXCLUSIONS if _bears_on(flag, metric)]
    return np.select([raised[flag] for flag in flags], flags, "")


def reason(exclusion: str) -> str:
    """To follow "because"."""
    return f"{EXCLUSIONS[exclusion]} (flag {exclusion})" if exclusion in EXCLUSIONS else exclusion


def all_but_hidden(rows: pd.DataFrame, metric: str) -> Mask:
    """Where a ratio takes a least value in place of the time itself."""
    small: Mask = rows[metric].to_numpy() < effects.HIDDEN_SHARE * rows["comm_us"].to_numpy()
    return small & (metric in effects.HIDEABLE)


def caveats(rows: pd.DataFrame, metric: str) -> dict[str, Mask]:
    """For each flag that qualifies `metric`, the rows that have it."""
    return {flag: flagged(rows, flag) for flag in CAVEATS if _bears_on(flag, metric)}


def _bears_on(flag: str, metric: str) -> bool:
    return not (flag in ABOUT_WORK and metric in WITHOUT_WORK)
