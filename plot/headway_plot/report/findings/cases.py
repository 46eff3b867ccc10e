"""Names an operation's cases, and the ranges of sizes at which something holds for each."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

import numpy as np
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


def work_distance(rows: pd.DataFrame, best: float) -> "pd.Series[float]":
    """How far each point's work is from `best` times its communication time, on a log scale."""
    return pd.Series(np.log((rows["work_us"] / rows["comm_us"] / best).clip(lower=1e-9))).abs()


def named(sizes: pd.DataFrame) -> pd.DataFrame:
    """Sorted, and with the names of each row's `case` and `size`."""
    cases: dict[int, str] = {}
    for _, some in sizes.groupby(["benchmark", "op"]):
        axes = naming.telling_apart(some, CASE_AXES)
        for places in some.groupby(axes or ["op"], dropna=False).indices.values():
            first = some.iloc[places[0]]
            unusual = [a for a in axes if naming.text(first[a]) != forms.DEFAULTS.get(a)]
            details = naming.point(first, unusual)
            name = naming.subject(first) + f" ({details})" * bool(details)
            cases |= dict.fromkeys(some.index[places], name)
    names = [labels.value("size_bytes", naming.text(size)) for size in sizes["size_bytes"]]
    return sizes.assign(case=sizes.index.map(cases), size=names).sort_values(
        ["benchmark", "library", "case", "size_bytes"], ascending=[False, True, True, True]
    )


def _ranges(sizes: Iterable[tuple[str, bool]]) -> str:
    """From each size of one case and library, and whether it is chosen.

    A range holds only neighbours.
    """
    runs = groupby(sizes, lambda pair: pair[1])
    spans = [[name for name, _ in run] for is_chosen, run in runs if is_chosen]
    return ", ".join(" to ".join(dict.fromkeys([span[0], span[-1]])) for span in spans)


def with_sizes(sizes: pd.DataFrame, chosen: "pd.Series[bool]") -> list[str]:
    """Each case with its chosen sizes."""
    by_case = defaultdict(list)
    for case, size, is_chosen in zip(sizes["case"], sizes["size"], chosen, strict=True):
        by_case[case].append((size, is_chosen))
    return [
        f"{case} ({ranges})".replace(") (", "; ") if (ranges := _ranges(own)) else case
        for case, own in by_case.items()
        if any(is_chosen for _, is_chosen in own)
    ]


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
    by_case: dict[str, dict[str, list[naming.Row]]] = defaultdict(lambda: defaultdict(list))
    for size in sizes[["case", "library", "size", "row", *columns]].to_dict("records"):
        by_case[size["case"]][size["library"]].append(size)
    rows = [
        [[Cell(case)], [Cell(library)], *(_cells(own, column, tones) for column in columns)]
        for case, by_library in by_case.items()
        for library, own in by_library.items()
    ]
    header = ["Operation", "Library", *columns.values()]
    return Table(name, title, header, rows, metric, grouped=True)


def _cells(sizes: list[naming.Row], column: str, tones: dict[str, str]) -> list[Cell]:
    cells = [
        Cell(
            verdict, sizes[0]["row"], tone,
            _ranges((size["size"], size[column] == verdict) for size in sizes),
        )
        for verdict, tone in tones.items()
        if any(size[column] == verdict for size in sizes)
    ]  # fmt: skip
    return cells or [Cell("not tried")]
