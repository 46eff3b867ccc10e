"""Pairs the points of two results, and picks the times by which they can be compared."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from headway_results import HeadwayError, reading, schema, suggestion
from headway_results.ratios import LOG_LIMIT

METRICS = ("comm_us", "exposed_us", "total_us")
#: Exposed time can be zero or less, which has no ratio. Below this share of comm_us, it counts as
#: this share: all but hidden.
HIDDEN_SHARE = 0.1
#: The last digit of a time.
RESOLUTION_US = 0.001


@dataclass(frozen=True)
class Pairing:
    titles: tuple[str, str]
    #: The columns that identify a point.
    keys: list[str]
    #: A row for each point of both sides; the other columns end in _a and _b.
    rows: pd.DataFrame
    #: How many good points of each side the other lacks or has skipped.
    alone: tuple[int, int]


def pair(path_a: Path, path_b: Path | None, libraries: list[str] | None) -> Pairing:
    a = _read(path_a)
    b = _read(path_b) if path_b else a
    libraries = libraries or _obvious_libraries(a, b, two_runs=bool(path_b))
    path_b = path_b or path_a
    keys, titles = list(schema.AXES), (str(path_a), str(path_b))
    if libraries:
        a, b = _of_library(a, libraries[0], path_a), _of_library(b, libraries[1], path_b)
        titles = f"{libraries[0]} in {path_a}", f"{libraries[1]} in {path_b}"
        keys.remove("library")
    rows = a.merge(b, on=keys, suffixes=("_a", "_b"))
    if rows.empty:
        apart = [key for key in keys if not a[key].isin(b[key]).any()]
        cause = f": they differ in {apart[0]}" if apart else ""
        raise HeadwayError(f"the two sides have no point in common{cause}")
    alone = (
        _alone(a, rows["status_a"], rows["status_b"]),
        _alone(b, rows["status_b"], rows["status_a"]),
    )
    return Pairing(titles, keys, rows, alone)


def _with_interval(metric: str) -> tuple[str, ...]:
    return metric, *(schema.interval(metric) or ())


def _read(path: Path) -> pd.DataFrame:
    """A bare CSV of headway-bench is one launch."""
    rows = reading.read(path).fillna({"launches_ok": 1})
    reading.refuse_repeats(rows)
    wanted = [*schema.AXES, "status", "overlap", "launches_ok"]
    return rows[wanted + [name for metric in METRICS for name in _with_interval(metric)]]


def _obvious_libraries(a: pd.DataFrame, b: pd.DataFrame, two_runs: bool) -> list[str]:
    """The two libraries to compare, or none if each is to be compared with itself."""
    of_a, of_b = list(a["library"].unique()), list(b["library"].unique())
    if not two_runs and len(of_a) == 2:
        return sorted(of_a)
    if two_runs and len(of_a) == len(of_b) == 1:
        return of_a + of_b
    if two_runs and set(of_a) & set(of_b):
        return []
    advice = "name two libraries with --libraries" + ("" if two_runs else ", or a second run")
    raise HeadwayError(f"{advice}. The libraries are: {', '.join(dict.fromkeys(of_a + of_b))}")


def _of_library(rows: pd.DataFrame, library: str, path: Path) -> pd.DataFrame:
    names = list(rows["library"].unique())
    if library not in names:
        raise HeadwayError(f"{path} has no library '{library}'; {suggestion(library, names)}")
    return rows[rows["library"] == library]


def _alone(side: pd.DataFrame, own: pd.Series, other: pd.Series) -> int:
    return int((side["status"] == "ok").sum() - ((own == "ok") & (other != "skipped")).sum())


def times(pairing: Pairing, chosen: str | None) -> pd.DataFrame:
    """A row for each point and metric, with each side's time, interval and launches.

    Where overlap is measured, total_us holds the work, which by default follows the
    communication time. There it is exposed_us that compares.
    """
    rows = pairing.rows
    kernel = rows[schema.KERNEL_AXIS] != ""
    overlaps = rows["overlap_a"].notna() & ~kernel
    suited = {"comm_us": rows[~kernel], "exposed_us": rows[overlaps], "total_us": rows[~overlaps]}
    tables = [
        points[pairing.keys].assign(
            metric=metric, **_side(points, metric, "a"), **_side(points, metric, "b")
        )
        for metric, points in ({chosen: rows} if chosen else suited).items()
    ]
    return pd.concat(tables).dropna(subset=["a", "b"])


def _side(rows: pd.DataFrame, metric: str, side: str) -> dict[str, pd.Series]:
    measured, low, high = (rows[f"{name}_{side}"] for name in _with_interval(metric))
    value = measured.clip(lower=RESOLUTION_US)
    if metric == "exposed_us":
        value = value.clip(lower=HIDDEN_SHARE * rows[f"comm_us_{side}"])
    # An end at or below zero has no logarithm; there, and for a raised value, its distance counts.
    down, up = (
        np.exp((gap / value).clip(upper=LOG_LIMIT)) for gap in (measured - low, high - measured)
    )
    return {
        side: value,
        f"{side}_lo": low.where((value == measured) & (low > 0), value / down),
        f"{side}_hi": high.where(value == measured, value * up),
        f"{side}_launches": rows[f"launches_ok_{side}"],
    }
