"""Finds the pairs of points that differ in one axis, and in nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from headway_results import forms, schema, units

if TYPE_CHECKING:  # `headway run` needs the names here, and should not wait for pandas.
    import pandas as pd

#: The axes that mean something only under some values of another: `poll` has an interval, and
#: `none` has none. Where that other axis is the one compared, they may be empty on one side.
DEPENDENTS = {
    "op": tuple(forms.DEFAULTS),
    "exchange": schema.DESIGN_AXES[1:],
    "rma": ("window", "schedule"),
    "sync": ("schedule",),
    "progress": schema.PROGRESS_AXES[1:],
    "datatype": ("segment_bytes", "strided"),
}
#: The column of each axis, by the name of its option.
COLUMNS = {schema.without_unit(axis).replace("_", "-"): axis for axis in schema.AXES}


def held(axis: str) -> list[str]:
    """The axes that are always equal in a pair that differs in `axis`."""
    return [each for each in schema.AXES if each not in (axis, *DEPENDENTS.get(axis, ()))]


def pairs(a: pd.DataFrame, b: pd.DataFrame, axis: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of `a` and of `b` that differ only in `axis`, side by side, with their index."""
    left, right = (rows[held(axis)].assign(place=range(len(rows))) for rows in (a, b))
    matched = right.merge(left, on=held(axis), suffixes=("_b", "_a"))
    a, b = a.iloc[matched["place_a"].to_numpy()], b.iloc[matched["place_b"].to_numpy()]
    for dependent in DEPENDENTS.get(axis, ()):
        equal = a[dependent].to_numpy() == b[dependent].to_numpy()
        alike = equal | is_empty(a[dependent]).to_numpy() | is_empty(b[dependent]).to_numpy()
        a, b = a[alike], b[alike]
    return a, b


def chosen_pairs(
    rows: pd.DataFrame, where: Mapping[str, Sequence[str]], axis: str, baseline: str, design: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pairs of two values of `axis`, of which at least one side meets each condition.

    The other side has the same value, or else none.
    """
    a, b = pairs(rows[has(rows, axis, [baseline])], rows[has(rows, axis, [design])], axis)
    for column, values in where.items():
        meets = has(a, column, values).to_numpy() | has(b, column, values).to_numpy()
        a, b = a[meets], b[meets]
    return a, b


def has(rows: pd.DataFrame, axis: str, values: Iterable[str]) -> pd.Series[bool]:
    """Which rows have one of these values, as users type them: `64K` is 65536."""
    wanted = {spelling(axis, value) for value in values}
    cells = rows[axis].dropna().unique()
    return rows[axis].isin([cell for cell in cells if spelling(axis, str(cell)) in wanted])


def spelling(axis: str, text: str) -> str:
    """One spelling for each value: `2ms` and `2000us` of work are the same."""
    is_quantity = axis in schema.NUMERIC_AXES or axis == "work_spec"
    amount = units.parse(text, schema.AXES[axis]) if is_quantity else None
    if amount is None:
        return text.casefold()
    return f"{amount:.12g}" + ("x" if text.lower().endswith("x") else "us") * (axis == "work_spec")


def is_empty(cells: pd.Series) -> pd.Series[bool]:
    return cells.isna() | (cells == "")
