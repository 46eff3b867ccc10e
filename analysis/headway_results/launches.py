"""What each launch measured at each point, for runs that have kept their launches.

`reading.read` and `reading.load` give every row a cell `launches`: a `Launches`, or None for a bare
CSV, for a run without its launches, and for a row whose times have been edited since the merge.

    row["launches"].of("comm_us")     # one value for each launch
    row["launches"].rounds            # the round in which each launch was made

Launches of the same round and the same `file` were made back to back, or are one and the same.
To compare points, use `comparisons`, which pairs them.
"""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headway_results import HeadwayError, schema, texts
from headway_results.runs import read_record

Floats = NDArray[np.float64]

#: The metrics that are checked, to tell whether a row has been edited since the merge.
CHECKED = ["comm_us", "total_us", "overlap"]


@dataclass(frozen=True, slots=True)
class Launches:
    """The good launches of one point."""

    #: The columns of the whole run, of which `places` are this point's.
    columns: dict[str, Floats]
    places: NDArray[np.intp]

    @property
    def rounds(self) -> NDArray[np.intp]:
        return self.of("round").astype(np.intp)

    def of(self, metric: str) -> Floats:
        """In the order of `rounds`; NaN where a launch has no such value."""
        if metric not in self.columns:
            return np.full(len(self.places), np.nan)
        return self.columns[metric][self.places]


def by_round(points: Sequence[Launches | None], metric: str, rounds: int) -> Floats:
    """Points by rounds, NaN where a point has no launch."""
    values = np.full((len(points), rounds), np.nan)
    for rows, launches in _joined(points):
        values[rows, launches.rounds] = launches.of(metric)
    return values


def last_round(points: Sequence[Launches | None]) -> int:
    return max((int(launches.rounds.max()) for _, launches in _joined(points)), default=0)


def _joined(points: Sequence[Launches | None]) -> Iterator[tuple[NDArray[np.intp], Launches]]:
    """All the launches of each run at once, and for each launch the index of its point."""
    by_run: dict[int, dict[int, Launches]] = defaultdict(dict)
    for at, point in enumerate(points):
        if point:
            by_run[id(point.columns)][at] = point
    for of_run in by_run.values():
        places = [point.places for point in of_run.values()]
        columns = next(iter(of_run.values())).columns
        rows = np.repeat(list(of_run), list(map(len, places)))
        yield rows, Launches(columns, np.concatenate(places))


def of_rows(rows: pd.DataFrame, path: Path) -> list[Launches | None]:
    """For each row of the results file at `path`."""
    found: list[Launches | None] = [None] * len(rows)
    table = _read(path.parent) if path.name == "results.csv" else pd.DataFrame()
    if table.empty:
        return found
    keys = [name for name in schema.AXES if name in table]
    checked = [name for name in CHECKED if name in table]
    matched = table[[*keys, *checked, "round"]].assign(place=np.arange(len(table)))
    matched = matched.merge(rows[keys].assign(row=np.arange(len(rows))), on=keys).drop(columns=keys)
    matched = matched.drop_duplicates(["row", "round"], keep="last").sort_values("round")
    order = matched["place"].to_numpy()
    numbers = table.select_dtypes("number").columns.difference(keys)
    columns = {name: table[name].to_numpy(dtype=float)[order] for name in numbers}
    by_row = matched.groupby("row")
    places: dict[Any, Any] = by_row.indices
    medians = by_row[checked].median().reindex(index=rows.index, columns=CHECKED)
    agrees = (by_row.size().reindex(rows.index) == rows["launches_ok"]) & _unedited(rows, medians)
    for row in np.flatnonzero(agrees & (rows["status"] == "ok")):
        found[row] = Launches(columns, places[row])
    return found


def _unedited(rows: pd.DataFrame, medians: pd.DataFrame) -> NDArray[np.bool_]:
    """Merging leaves comm_us at its median, and total_us there or at the median overlap."""

    def near(values: pd.Series, name: str, slack: float) -> NDArray[np.bool_]:
        return np.isclose(values, medians[name], rtol=1e-4, atol=slack, equal_nan=True)

    times = rows[["comm_us", "work_us"]]
    overlap = (times.sum(axis="columns") - rows["total_us"]) / times.min(axis="columns")
    follows = near(overlap, "overlap", 0.01) & rows["overlap"].notna().to_numpy()
    return near(rows["comm_us"], "comm_us", 1e-3) & (
        near(rows["total_us"], "total_us", 1e-3) | follows
    )


def _read(directory: Path) -> pd.DataFrame:
    if (directory / schema.LAUNCHES_FILE).exists():
        return _read_rows(directory / schema.LAUNCHES_FILE, needed="round")
    records = sorted(directory.glob("launches/*/launch.json"))
    tables = [_format_1_launch(record) for record in records if _has_rows(record)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _has_rows(record: Path) -> bool:
    rows = record.with_name("rows.csv")
    return rows.exists() and rows.read_bytes().count(b"\n") > 1


def _format_1_launch(path: Path) -> pd.DataFrame:
    """Format 1 has only each launch's own files."""
    record, rows = read_record(path), _read_rows(path.with_name("rows.csv"), needed="status")
    rows = rows[rows["status"] == "ok"]
    return rows.assign(
        library=texts.normalised(pd.Series(record["library"], rows.index, name="library")),
        round=record["repetition"],
        cores_per_rank=float(record["expected"]["layout"][2]),
    )


def _read_rows(path: Path, needed: str) -> pd.DataFrame:
    """A file that only Headway writes. Its last row may be torn, by a kill or a full disk."""
    try:
        data = path.read_bytes()
        table = pd.read_csv(
            io.BytesIO(data[: data.rfind(b"\n") + 1]),
            dtype=defaultdict(lambda: "float64", dict.fromkeys(texts.COLUMNS, "object")),
            keep_default_na=False,
            na_values=[""],
            encoding_errors="replace",
        )
        if needed not in table:
            raise ValueError(f"the column '{needed}' is missing")
    except OSError as error:
        raise HeadwayError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise HeadwayError(f"{path} is damaged ({error}): restore it, or remove it") from error
    return table.assign(
        **{name: texts.normalised(table[name]) for name in texts.COLUMNS if name in table}
    )
