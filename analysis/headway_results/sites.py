"""The call sites of replays, from the file that lies beside their results."""

from pathlib import Path

import pandas as pd

from headway_results import HeadwayError, reading, schema
from headway_results.runs import Record

NUMBERS = ["offset", "calls", "recorded_us", "work_before_us", "gap_us", "window_us"]
NUMBERS += ["total_us", "ideal_us", "comm_us", "floor_us"]
FILE = reading.Kind(
    "file of call sites", ("function", "module", *NUMBERS), [*reading.NUMBERS, *NUMBERS]
)


def read(results: Path) -> pd.DataFrame:
    """Empty if there is no such file."""
    path = schema.sites_path(results)
    if not path.exists():
        return pd.DataFrame()
    table = reading.read_columns(path, FILE)
    if "point" not in table and "library" not in table:
        raise HeadwayError(f"{path}: the column 'point' is missing")
    wrong = ~(table[NUMBERS] >= 0).all(axis="columns") | (table["calls"] == 0)
    for line in table.index[wrong]:
        raise HeadwayError(f"{path}, line {line}: a number is missing or negative, or calls is 0")
    for line in table.index[table.duplicated([*_keys(table), *schema.SITE])]:
        raise HeadwayError(f"{path}, line {line}: this call site is given twice; keep one")
    return table


def of_point(table: pd.DataFrame, point: Record) -> pd.DataFrame:
    """Those of one row of results."""
    for key in _keys(table):
        table = table[table[key].isna() if pd.isna(point[key]) else table[key] == point[key]]
    return table


def _keys(table: pd.DataFrame) -> list[str]:
    """A launch names a point by its number, and a run by its axes."""
    return [key for key in ("point", *schema.AXES) if key in table]
