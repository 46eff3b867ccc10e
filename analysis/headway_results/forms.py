"""The axes that choose a form of an operation, and what a row that was stored without them has."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

#: As a cell holds them.
DEFAULTS = {
    "in_place": "off",
    "reduce_type": "uint32",
    "reduce_op": "sum",
    "root": "0",
    "threads": "1",
    "communicators": "1",
    "in_flight": "1",
}

_REDUCTIONS = r"reduce|allreduce|reduce_scatter|reduce_scatter_block|scan|exscan"
_IN_PLACE = rf"{_REDUCTIONS}|(all)?gatherv?|scatterv?|alltoall[vw]?"
_SENDS = r"isend|issend|persistent|partitioned"


def _pww_collectives(names: str) -> str:
    return rf"pww i?({names})(_init)?"


_TWO_SIDED = rf"pww ({_SENDS})|" + _pww_collectives(rf"{_IN_PLACE}|barrier|bcast|neighbor_\w+")
#: The benchmarks and operations of such rows for which each axis has a meaning.
_APPLIES_TO = {
    "in_place": _pww_collectives(_IN_PLACE),
    "reduce_type": _pww_collectives(_REDUCTIONS),
    "reduce_op": _pww_collectives(_REDUCTIONS),
    "root": _pww_collectives(r"bcast|gatherv?|scatterv?|reduce"),
    "threads": r"(pww|busy-target) .*",
    "communicators": _TWO_SIDED,
    "in_flight": _TWO_SIDED,
}


def default_cells(rows: pd.DataFrame, axis: str) -> pd.Series[str]:
    """The column that the program would now write for these rows, if not given the option."""
    jobs = rows["benchmark"] + " " + rows.get("op", "")
    applies = {job: bool(re.fullmatch(_APPLIES_TO[axis], job)) for job in jobs.unique()}
    return jobs.map({job: DEFAULTS[axis] * applies[job] for job in applies})
