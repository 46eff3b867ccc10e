"""What every kind of finding is made of."""

from dataclasses import dataclass, field

from headway_plot.tables import Cell, Table

GAIN, LOSS, SAME, INCONCLUSIVE = "gain", "loss", "no difference", "inconclusive"
SOME_GAIN, SOME_LOSS, MIXED = "gain at some points", "loss at some points", "mixed"
YES, PARTLY, NO = "yes", "partly", "no"
CANNOT_SHOW, NOTHING_TO_WIN, LEFT_OUT = "cannot show", "nothing to win", "left out"
#: How the page colours each answer.
TONES = {GAIN: "good", LOSS: "poor", SOME_GAIN: "fair", SOME_LOSS: "fair", MIXED: "fair"}
TONES |= {YES: "good", f"mostly {YES}": "good", PARTLY: "fair"}


@dataclass(frozen=True)
class Statement:
    """Whole sentences. `row` is the index of a point whose figure of `metric` is the evidence."""

    text: str
    #: The answer in a word, if it has one.
    answer: str = ""
    row: int | None = None
    metric: str = ""
    #: Details for the report, which a terminal leaves out.
    more: str = ""
    #: The name of a figure that is the evidence, where no row leads to it.
    figure: str = ""
    #: A line for the reader to copy, which follows the text.
    command: str = ""


@dataclass(frozen=True)
class Finding:
    name: str
    question: str
    statements: list[Statement]
    tables: list[Table] = field(default_factory=list)
    #: How the answer was reached.
    method: str = ""


def cell(answer: str, row: int | None = None, detail: str = "") -> Cell:
    """An answer in a table, in its colour."""
    return Cell(answer, row, TONES.get(answer, ""), detail)
