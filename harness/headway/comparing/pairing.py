"""Pairs the points of two results, and says why the others cannot be compared."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headway_results import HeadwayError, reading, recordings, schema, suggestion
from headway_results.runs import csv_path


@dataclass(frozen=True)
class Pairing:
    titles: tuple[str, str]
    #: The columns that identify a point.
    keys: list[str]
    #: The rows of the points that are ok on both sides. The index numbers the points.
    a: pd.DataFrame
    b: pd.DataFrame
    #: The keys, `verdict` and `cause` of the points that are `broken`, `mended` or `missing`.
    others: pd.DataFrame

    @property
    def apart(self) -> bool:
        """Whether the sides were measured at different times."""
        return bool((self.a["file"] != self.b["file"]).any()) and not self.copied.any()

    @cached_property
    def copied(self) -> NDArray[np.bool_]:
        """The points whose two rows come from the same launches, as in a copy of a run.

        Separate measurements never agree to the last digit at most points. Where a copy has been
        resumed, a point's count of samples has grown. Where a point has been measured again, its
        intervals have changed shape, which scaling its times does not do.
        """
        counts, times = ["launches_ok", "samples"], ["comm_us", "total_mean_us"]
        same_counts, same_times = (
            (self.a[names].fillna(0) == self.b[names].fillna(0)).all(axis="columns")
            for names in (counts, times)
        )
        alike = same_counts & self.a["samples"].notna()
        is_copy = 2 * (alike & same_times).sum() > alike.sum()
        same_shapes = np.isclose(_shapes(self.a), _shapes(self.b), rtol=1e-5, equal_nan=True)
        return np.asarray(alike.to_numpy(dtype=bool) & same_shapes.all(axis=1) & is_copy)


def _shapes(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({n: rows[f"{n}_lo_us"] / rows[f"{n}_hi_us"] for n in ("comm", "total")})


def pair(path_a: Path, path_b: Path | None, libraries: list[str] | None) -> Pairing:
    a = _read(path_a)
    b = _read(path_b) if path_b and csv_path(path_b).resolve() != csv_path(path_a).resolve() else a
    both = recordings.named(pd.concat([a.assign(run="A"), b.assign(run="B")]))
    a, b = both[: len(a)], both[len(a) :]
    libraries = libraries or _obvious_libraries(a, b, two_runs=bool(path_b))
    path_b = path_b or path_a
    keys, titles = list(schema.AXES), (str(path_a), str(path_b))
    if libraries:
        a, b = _of_library(a, libraries[0], path_a), _of_library(b, libraries[1], path_b)
        titles = f"{libraries[0]} in {path_a}", f"{libraries[1]} in {path_b}"
        keys.remove("library")
    left, right = (s[[*keys, "status", "reason"]].assign(row=np.arange(len(s))) for s in (a, b))
    both = left.merge(right, "outer", keys, suffixes=("_a", "_b"))
    both = both.sort_values(["row_a", "row_b"], ignore_index=True)
    if both[["row_a", "row_b"]].dropna().empty:
        apart = [key for key in keys if not a[key].isin(b[key]).any()]
        cause = f": they differ in {apart[0]}" if apart else ""
        if "trace" in apart and a["trace"].any() and b["trace"].any():
            cause = ": they replay different recordings. Replay one trace on both sides"
        raise HeadwayError(f"the two sides have no point in common{cause}")
    good = (both["status_a"] == "ok") & (both["status_b"] == "ok")
    a, b = (
        side.iloc[both.loc[good, row].astype(int)].set_axis(both.index[good])
        for side, row in ((a, "row_a"), (b, "row_b"))
    )
    return Pairing(titles, keys, a, b, _others(both[~good], keys))


def _others(points: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A point that neither side can run, or that fails on both, says nothing either way."""
    a, b = points["status_a"], points["status_b"]
    cases = {
        "broken": (a == "ok") & b.isin(schema.FAILURES),
        "mended": a.isin(schema.FAILURES) & (b == "ok"),
        "missing": a.isin(["ok", "missing"]) | b.isin(["ok", "missing"]),
    }
    causes = [
        ", ".join(filter(None, (_cause("A", *row[:2]), _cause("B", *row[2:]))))
        for row in points[["status_a", "reason_a", "status_b", "reason_b"]].fillna("").to_numpy()
    ]
    found = points[keys].assign(verdict=np.select([*cases.values()], [*cases], ""), cause=causes)
    return found[found["verdict"] != ""]


def _cause(side: str, status: str, reason: str) -> str:
    if status == "ok":
        return ""
    return f"{status or 'not'} in {side}" + f" ({reason})" * bool(reason)


def _read(path: Path) -> pd.DataFrame:
    rows = reading.read(path)
    reading.refuse_repeats(rows)
    return rows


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
