"""Tables, and their text as Markdown and LaTeX."""

import re
from dataclasses import dataclass

from headway_results import units

MARKDOWN = str.maketrans({char: "\\" + char for char in "\\`*_[]<>|&$~#"})
LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        # At the start of a row these would be read as options of the \\ before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "µ": r"\textmu{}",
        "†": r"\dag{}",
        units.TIMES: r"$\times$",
        units.MINUS: "$-$",
        "“": "``",
        "”": "''",
    }
)
#: A LaTeX column wraps if a cell is longer than this.
LONGEST_UNWRAPPED = 28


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

    def texts(self) -> list[list[str]]:
        body = [["; ".join(map(str, cells)) for cells in row] for row in self.rows]
        return [self.header, *body]


def row(*cells: str | Cell) -> list[list[Cell]]:
    """A row with one line in each column."""
    return [[Cell(cell) if isinstance(cell, str) else cell] for cell in cells]


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(LATEX))


def markdown_text(text: str) -> str:
    return " ".join(text.split()).translate(MARKDOWN)


def markdown(table: Table) -> str:
    lines = ["| " + " | ".join(map(markdown_text, cells)) + " |" for cells in table.texts()]
    lines.insert(1, "|" + "---|" * len(table.header))
    parts = [markdown_text(table.title), "\n".join(lines), markdown_text(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(table: Table) -> str:
    """Needs only the booktabs package."""
    texts = table.texts()
    lengths = [max(len(cells[at]) for cells in texts) for at in range(len(table.header))]
    whole = sum(min(length, LONGEST_UNWRAPPED) + 3 for length in lengths)
    columns = "".join(
        "l"
        if length <= LONGEST_UNWRAPPED
        else f"p{{{LONGEST_UNWRAPPED / max(whole, 110):.2f}\\textwidth}}"
        for length in lengths
    )
    header, *body = (" & ".join(map(latex_text, cells)) + r" \\" for cells in texts)
    kind = "table*" if whole > 60 else "table"
    lines = [
        rf"\begin{{{kind}}}", r"\centering\footnotesize",
        rf"\caption{{{latex_text(f'{table.title} {table.note}')}}}", rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule",
        r"\end{tabular}", rf"\end{{{kind}}}",
    ]  # fmt: skip
    return "\n".join(lines) + "\n"
