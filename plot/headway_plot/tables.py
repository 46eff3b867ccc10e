"""Tables, and their text as Markdown."""

import re
from dataclasses import dataclass

#: The space between a number and its unit, at which no line may break.
UNIT_SPACE = re.compile(r"(?<=\d) (?=([KMGT]i)?B\b|[µm]?s\b)")
MARKDOWN = str.maketrans({char: "\\" + char for char in "\\`*_[]<>|&$~#"})


@dataclass(frozen=True, slots=True)
class Cell:
    """A line of text. `row` is a point whose figure shows the evidence."""

    text: str
    row: int | None = None
    tone: str = ""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.text}: {self.detail}" if self.detail else self.text


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[list[Cell]]]
    #: The metric of the figure that a cell should link to.
    metric: str = ""
    note: str = ""
    #: The first column names groups of rows.
    grouped: bool = False

    def texts(self) -> list[list[str]]:
        body = [["; ".join(map(str, cells)) for cells in row] for row in self.rows]
        return [self.header, *body]


def row(*cells: str | Cell) -> list[list[Cell]]:
    """A row with one line in each column."""
    return [[Cell(cell) if isinstance(cell, str) else cell] for cell in cells]


def markdown_text(text: str) -> str:
    return " ".join(text.split()).translate(MARKDOWN)


def markdown(table: Table) -> str:
    lines = ["| " + " | ".join(map(markdown_text, cells)) + " |" for cells in table.texts()]
    lines.insert(1, "|" + "---|" * len(table.header))
    parts = [markdown_text(table.title), "\n".join(lines), markdown_text(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"
