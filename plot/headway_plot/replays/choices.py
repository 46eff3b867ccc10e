"""The ways in which one program was replayed, each compared with the program as it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from headway_plot import labels
from headway_plot.report.findings import doubts, naming
from headway_results import comparisons, effects, schema, stats
from headway_results.comparisons import Comparison
from headway_results.launches import Launches
from headway_results.runs import Record

#: The axes that a user can choose. The others say which program ran, and on how many nodes.
CHOSEN = ("library", "cores_per_rank", *schema.PROGRESS_AXES)
THREAD = "Headway's thread"
USUAL_HELPER = {"helper_core": "auto", "helper_wait": "backoff"}
#: What a choice may change, from the least trouble to the most.
CHANGES = ("setting", "progress", "cores", "library")


@dataclass(frozen=True)
class Split:
    """The time of a rank, as a mean over the ranks."""

    computation_us: float
    waiting_us: float
    transfer_us: float


@dataclass(frozen=True)
class Choice:
    """A library under one setting, with or without help."""

    row: pd.Series
    name: str
    split: Split
    #: Of its first launch; empty if that was lost.
    context: Record
    #: Those of CHANGES in which it differs from the baseline.
    changes: tuple[str, ...]
    #: Its time over the baseline's, by the rules of comparison.
    change: Comparison
    #: The same; but for single launches, with the interval of their rounds.
    observed: Comparison
    #: A flag of either side that keeps the pair out of every conclusion, or "".
    exclusion: str

    @property
    def verdict(self) -> str:
        return "" if self.exclusion else self.change.verdict

    @property
    def is_of_a_run(self) -> bool:
        return bool(self.row["launches_ok"] >= 1)

    @property
    def can_be_launched(self) -> bool:
        """Polling takes a change to the program. headway-exec offers only the usual helper."""
        core, wait = self.row["helper_core"], self.row["helper_wait"]
        backs_off = wait == "backoff" or (wait == "auto" and self.row["cores_per_rank"] == 1)
        return self.row["progress"] == "none" or (bool(backs_off) and core == "auto")


def largest_gain_first(choice: Choice) -> tuple[bool, bool, float]:
    """A key that sorts the largest gains first."""
    return bool(choice.exclusion), choice.verdict != "faster", choice.change.effect


def split_of(row: pd.Series, sites: pd.DataFrame) -> Split:
    """Without call sites, only the slowest rank's waiting is known."""
    ideal_us = min(_longest_over_total(row, ["ideal_us"]).value, 1) * row["total_us"]
    waiting_us = sites["ideal_us"].sum() if len(sites) else row["ideal_us"] - row["work_us"]
    if len(sites):
        # A rank that ends early waits for the others at no call site.
        asked_us = (row["work_scale"] * sites["work_before_us"] + sites["gap_us"]).sum()
        if ideal_us - waiting_us > (1 + comparisons.TOLERANCE) * asked_us:
            waiting_us = ideal_us - asked_us
    waiting_us = min(max(waiting_us, 0), ideal_us)
    return Split(ideal_us - waiting_us, waiting_us, row["total_us"] - ideal_us)


def in_order(rows: pd.DataFrame, own_libraries: Sequence[str]) -> pd.DataFrame:
    """First the nearest to the program as it is: unaided, on its library's first setting."""
    rows = rows.sort_values(["file", "line"])
    keys = pd.DataFrame(
        {
            "other": ~rows["library"].isin(own_libraries),
            "mpi": rows.groupby("mpi", sort=False).ngroup(),
            "library": rows.groupby("library", sort=False).ngroup(),
            "cores": rows["cores_per_rank"],
            "progress": rows["progress"].map(schema.CHOICES["progress"].index),
            "interval": rows["poll_interval_us"],
        }
    )
    order = list(keys.sort_values(keys.columns.tolist(), kind="stable").index)
    first = min(order, key=lambda at: keys["progress"][at])
    return rows.loc[[first, *(at for at in order if at != first)]]


def of_rows(rows: pd.DataFrame, splits: list[Split], contexts: list[Record]) -> list[Choice]:
    """For rows that are `in_order`. The first is the baseline."""
    each = [row for _, row in rows.iterrows()]
    baseline, first_settings = each[0], rows.groupby("mpi")["setting"].first()
    changes = [compare(baseline, row) for row in each]
    changes[1:] = comparisons.corrected(changes[1:])
    found = []
    for row, split, context, change in zip(each, splits, contexts, changes, strict=True):
        same_mpi = row["mpi"] == baseline["mpi"]
        differs = {
            "setting": row["setting"]
            != (baseline["setting"] if same_mpi else first_settings[row["mpi"]]),
            "progress": assistance(row) != assistance(baseline),
            "cores": row["cores_per_rank"] != baseline["cores_per_rank"],
            "library": not same_mpi,
        }
        found.append(
            Choice(
                row, _name(row, rows), split, context, tuple(c for c in CHANGES if differs[c]),
                change, with_round_interval(baseline, row, change),
                exclusion(row) or exclusion(baseline),
            )
        )  # fmt: skip
    return found


def assistance(row: pd.Series) -> str:
    """As in "polling every 20 µs"; "" if there is none."""
    if row["progress"] == "thread":
        axes = [axis for axis, usual in USUAL_HELPER.items() if row[axis] != usual]
        return THREAD + f" ({naming.point(row, axes)})" * bool(axes)
    return "" if row["progress"] == "none" else naming.design(row, "progress")


def cores(row: pd.Series) -> str:
    return naming.point(row, ["cores_per_rank"])


def _name(row: pd.Series, rows: pd.DataFrame) -> str:
    parts = [assistance(row), cores(row) * (rows["cores_per_rank"].nunique() > 1)]
    return " with ".join(filter(None, [row["library"], labels.listing(list(filter(None, parts)))]))


def exclusion(row: pd.Series) -> str:
    """Work of the wrong length is none: `compare` allows for it."""
    flags = row["flags"].split()
    return next((flag for flag in doubts.EXCLUSIONS if flag in flags and flag != "wrong-work"), "")


def compare(a: pd.Series, b: pd.Series) -> Comparison:
    """The time of `b` over that of `a`.

    Each point times its own ideal version in the same rounds. Where the work was not as long as
    was asked for, the difference between the two ideal times, or the two times of work, counts as
    error.
    """
    change = comparisons.ratio(a, b, "total_us")
    drift = _work_error(a, b) + comparisons.MOST_DRIFT * (a["file"] != b["file"])
    return change.with_drift(drift) if drift else change


def _work_error(a: pd.Series, b: pd.Series) -> float:
    is_wrong = "wrong-work" in f"{a['flags']} {b['flags']}".split()
    of_work = abs(a["work_us"] - b["work_us"]) / a["total_us"]
    return max(abs(math.log(a["ideal_us"] / b["ideal_us"])), of_work) if is_wrong else 0


def with_round_interval(a: pd.Series, b: pd.Series, change: Comparison) -> Comparison:
    """One launch gives no verdict, but the interval of its rounds still says what it saw."""
    margins = [math.log(row["total_hi_us"] / row["total_us"]) for row in (a, b)]
    if change.launches >= 2 or math.isnan(sum(margins)):
        return change
    error = math.hypot(math.hypot(*margins) / stats.NORMAL_QUANTILE, _work_error(a, b))
    error = max(error, comparisons.LEAST_LOG_ERROR)
    return replace(change, error=error, freedom=effects.LONE_FREEDOM, level=comparisons.ALPHA)


def perfect_overlap(row: pd.Series) -> Comparison:
    """The least time that overlap could give, over the total. No transfer can be hidden behind
    more work than there is, so it is also at least the time of the transfers alone."""
    return _longest_over_total(row, ["ideal_us", "comm_us"])


def _longest_over_total(row: pd.Series, versions: list[str]) -> Comparison:
    """The versions of a replay take turns in the same rounds, so each launch has its own ratio."""
    other = row.copy()
    for name in ("total_us", "total_lo_us", "total_hi_us"):
        other[name] = row[name] * row[versions].max() / row["total_us"]
    if launches := row["launches"]:
        longest = np.fmax.reduce([launches.columns[name] for name in versions])
        other["launches"] = Launches(launches.columns | {"total_us": longest}, launches.places)
    return with_round_interval(row, other, comparisons.ratio(row, other, "total_us"))
