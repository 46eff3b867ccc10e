"""Names an operation's cases, and the ranges of sizes at which something holds for each."""

from itertools import groupby

import pandas as pd

from headway_plot import labels
from headway_plot.report.findings import naming
from headway_plot.tables import Cell, Table
from headway_results import forms, schema

#: A sentence gives the sizes of up to this many cases.
MOST_CASES = 3
CASE_AXES = [
    axis
    for axis in schema.AXES
    if axis not in ("library", "size_bytes", "work_spec", *schema.PROGRESS_AXES)
]
#: Of a finding that has one verdict for each size.
KEYS = [*CASE_AXES, "library", "size_bytes"]


def named(sizes: pd.DataFrame) -> pd.DataFrame:
    """Sorted, and with the name of each row's `case`."""
    sizes = sizes.assign(case="")
    for _, some in sizes.groupby(["benchmark", "op"]):
        axes = naming.telling_apart(some, CASE_AXES)
        for _, case in some.groupby(axes or ["op"], dropna=False):
            first = case.iloc[0]
            unusual = [a for a in axes if naming.text(first[a]) != forms.DEFAULTS.get(a)]
            details = naming.point(first, unusual)
            name = naming.subject(first) + f" ({details})" * bool(details)
            sizes.loc[case.index, "case"] = name
    return sizes.sort_values(
        ["benchmark", "library", "case", "size_bytes"], ascending=[False, True, True, True]
    )


def _ranges(case: pd.DataFrame, chosen: "pd.Series[bool]") -> str:
    """The chosen sizes of one case and library. A range holds only neighbours."""
    names = [naming.value({"size_bytes": size}, "size_bytes") for size in case["size_bytes"]]
    runs = groupby(zip(names, chosen, strict=True), lambda pair: pair[1])
    spans = [[name for name, _ in run] for is_chosen, run in runs if is_chosen]
    return ", ".join(" to ".join(dict.fromkeys([span[0], span[-1]])) for span in spans)


def with_sizes(sizes: pd.DataFrame, chosen: "pd.Series[bool]") -> list[str]:
    """Each case with its chosen sizes."""
    found = []
    for name, case in sizes.groupby("case", sort=False):
        if chosen[case.index].any():
            ranges = _ranges(case, chosen[case.index])
            found.append(f"{name} ({ranges})".replace(") (", "; ") if ranges else str(name))
    return found


def described(sizes: pd.DataFrame, chosen: "pd.Series[bool]", tried: int) -> tuple[str, str]:
    """The chosen cases. If they are many: their operations, and a count to end the sentence."""
    cases, count = with_sizes(sizes, chosen), int(chosen.sum())
    if len(cases) <= MOST_CASES:
        return labels.listing(cases), ""
    operations = labels.listing(sorted(sizes.loc[chosen, "op"].unique()), most=6)
    share = f", at {'all' if count == tried else f'{count:,} of'} {tried:,} points"
    return naming.subject(sizes.iloc[0].to_dict() | {"op": operations}), share


def table(
    sizes: pd.DataFrame,
    name: str,
    title: str,
    metric: str,
    columns: dict[str, str],
    tones: dict[str, str],
) -> Table:
    """The sizes at which each column has each verdict. A column with none is left out."""
    columns = {column: head for column, head in columns.items() if (sizes[column] != "").any()}
    rows = [
        [[Cell(str(operation))], [Cell(str(library))], *(_cells(some, c, tones) for c in columns)]
        for operation, case in sizes.groupby("case", sort=False)
        for library, some in case.groupby("library")
    ]
    header = ["Operation", "Library", *columns.values()]
    return Table(name, title, header, rows, metric, grouped=True)


def _cells(case: pd.DataFrame, column: str, tones: dict[str, str]) -> list[Cell]:
    cells = [
        Cell(verdict, int(case["row"].iloc[0]), tone, _ranges(case, case[column] == verdict))
        for verdict, tone in tones.items()
        if (case[column] == verdict).any()
    ]
    return cells or [Cell("not tried")]
