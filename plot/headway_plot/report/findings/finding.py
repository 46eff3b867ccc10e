"""What every kind of finding is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from headway_plot import labels
from headway_plot.points import Points
from headway_plot.tables import Table


@dataclass(frozen=True)
class Statement:
    """Part of an answer. `row` is a point whose figure of `metric` shows the evidence."""

    subject: str
    text: str
    row: int | None = None
    metric: str = ""
    #: For the report; a terminal leaves it out.
    more: str = ""


@dataclass(frozen=True)
class Finding:
    name: str
    question: str
    statements: list[Statement]
    tables: list[Table] = field(default_factory=list)
    #: How the answer was reached.
    method: str = ""


def sizes(points: Points, rows: Sequence[int]) -> str:
    """The range of sizes of some rows of the run, which are in order of size."""
    some = points.at(rows)
    ends = dict.fromkeys(labels.value("size_bytes", some.text("size_bytes", at)) for at in (0, -1))
    return " to ".join(ends)
