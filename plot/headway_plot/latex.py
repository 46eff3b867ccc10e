"""LaTeX for a paper: text, a figure's float, and tables that fit their column or page."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from headway_plot.paper import MOST_HEIGHT, Paper, text_width, wrapped
from headway_plot.tables import UNIT_SPACE, Table
from headway_results import units

GREEK = {
    char: rf"$\{unicodedata.name(char).split()[-1].lower().replace('lamda', 'lambda')}$"
    for char in "αβγδεζηθικλμνξπρστυφχψω"
}
TIE = "\N{NO-BREAK SPACE}"
ESCAPES = str.maketrans(
    {
        **GREEK,
        **{char: "\\" + char for char in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r"\texttt{\char34}",
        # At the start of a row these would be read as options of the \\ before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        TIE: "~",
        "µ": r"\textmu{}",
        "†": r"\dag{}",
        units.TIMES: r"$\times$",
        units.MINUS: "$-$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "≈": r"$\approx$",
    }
)
#: A number's whole part; its decimals and unit; and its interval.
NUMBER = re.compile(rf"([+{units.MINUS}]?\d+)((?:\.\d+)? ?[^\s\d,\[]{{0,3}})(?: (\[.*\]))?")
#: Of \footnotesize, in points.
EM, LINE, COLUMN_GAP = 8.0, 9.5, 8.0
MOST_LINES = int(MOST_HEIGHT / LINE)
SMALL = rf"\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2:g}pt}}"
CONTINUED = r"\addtocounter{table}{-1}\caption{Continued.}"
#: Text is wrapped to the first of these widths with which its table fits.
TEXT_WIDTHS = (400, 300, 220, 160, 140, 120, 105, 90, 80, 70, 63, 56, 44)
LONGEST_WORD = 80.0


@functools.cache
def text(plain: str) -> str:
    """A long word, such as a path, may be broken anywhere."""
    words = (
        r"\allowbreak{}".join(char.translate(ESCAPES) for char in word)
        if len(word) > 24
        else word.translate(ESCAPES)
        for word in UNIT_SPACE.sub(TIE, " ".join(plain.split())).split(" ")
    )
    return re.sub("-(?=-)", "-{}", " ".join(words))


def figure(name: str, folder: str, title: str, caption: str, wide: bool) -> str:
    """The image is found beside this file, from any folder. It is drawn at its final size."""
    body = [
        rf"\providecommand{{\CurrentFilePath}}{{}}\graphicspath{{{{{folder}/}}}}",
        rf"\includegraphics{{\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi {name}}}",
        rf"\caption{{{text(f'{title}. {caption}')}}}",
        rf"\ifdefined\Description\Description{{{text(title)}}}\fi",
        rf"\label{{fig:{name}}}",
    ]
    return _float("figure", wide, body)


def _float(kind: str, wide: bool, body: list[str]) -> str:
    kind += "*" * wide
    return "\n".join([rf"\begin{{{kind}}}[tp]", r"\centering", *body, rf"\end{{{kind}}}", ""])


@dataclass(frozen=True)
class _Column:
    """Numbers take three columns of LaTeX's, so that their decimal points line up."""

    head: str
    cells: Sequence[str]
    numeric: bool
    #: It is never narrower than the first of these, and it wraps no text at the second.
    least_width: float
    full_width: float
    text_room: float = math.inf

    @property
    def width(self) -> float:
        room = self.text_room / 2.5 if self.numeric else self.text_room
        return max(self.least_width, min(room, self.full_width))

    @functools.cached_property
    def typeset(self) -> list[tuple[str, int]]:
        """The head and each cell, with the number of lines that it takes."""
        width, numeric = self.width, self.numeric
        head, lines = _boxed(self.head, width, "b", "centering" if numeric else "raggedright")
        if not numeric:
            return [(head, lines), *(_boxed(cell, width) for cell in self.cells)]
        cells = [
            " & ".join("~" * part.startswith(" ") + text(part) for part in match.groups(""))
            if (match := NUMBER.fullmatch(cell))
            else rf"\multicolumn{{3}}{{c}}{{{text(cell)}}}"
            for cell in self.cells
        ]
        return [(rf"\multicolumn{{3}}{{c}}{{{head}}}", lines), *((cell, 1) for cell in cells)]


def _column(head: str, *cells: str) -> _Column:
    """A word is broken only if it is as long as a path."""
    matches = {cell: NUMBER.fullmatch(cell) for cell in set(cells)}
    parts = [match.groups("") for match in matches.values() if match]
    words = [cell for cell, match in matches.items() if not match]
    word = min(_widest(" ".join([head, *matches]).split()), LONGEST_WORD)
    if parts and all(" " not in each and len(each) < 9 for each in words):
        numbers = sum(map(_widest, zip(*parts, strict=True))) + EM / 2
        return _Column(head, cells, True, max(word, numbers), _widest([head]))
    return _Column(head, cells, False, word, _widest([head, *matches]))


def _widest(texts: Sequence[str]) -> float:
    return text_width("\n".join(set(texts)), EM)


def _boxed(
    plain: str, width: float, anchor: str = "t", align: str = "raggedright"
) -> tuple[str, int]:
    lines = wrapped(plain, EM, width).splitlines()
    if len(lines) < 2:
        return text(plain), 1
    # A word that is wider than the box is broken where `wrapped` broke it.
    body = " ".join(map(text, lines)) if _widest(plain.split()) > width else text(plain)
    return rf"\parbox[{anchor}]{{{width:.0f}pt}}{{\{align}\strut {body}\strut}}", len(lines)


def table(source: Table, paper: Paper) -> str:
    """One float, or as many as it takes. It needs only the booktabs package."""
    by_column = list(zip(*source.texts(), strict=True))
    groups = by_column.pop(0)[1:] if source.grouped else [""] * len(source.rows)
    measured = list(itertools.starmap(_column, by_column))

    def columns(text_room: float) -> list[_Column]:
        return [replace(column, text_room=text_room) for column in measured]

    # The columns that tell the rows apart stand in every part. Several need the whole page.
    rows = list(zip(groups, *(cells[1:] for cells in by_column), strict=True))
    keys = next(n for n in itertools.count(1) if len({r[: n + 1] for r in rows}) == len(set(rows)))
    wide = _width(columns(120)) > paper.column
    room = paper.width(wide) if keys == 1 else Paper(paper.style).width(wide)
    fitting = (some for some in map(columns, TEXT_WIDTHS) if _width(some) <= room)
    chosen = next(fitting, None) or columns(90 if keys == 1 else TEXT_WIDTHS[-1])
    # As few parts as fit, with about equally many columns.
    values = chosen[keys:]
    parts = [chosen]
    for count in range(2, len(values) + 1):
        if max(map(_width, parts)) > room:
            each = math.ceil(len(values) / count)
            parts = [chosen[:keys] + values[at : at + each] for at in range(0, len(values), each)]

    floats: list[list[str]] = []
    free = 0
    for part in parts:
        for tabular, lines in _tabulars(part, groups, room):
            if lines > free:
                floats.append([])
                free = MOST_LINES
            floats[-1] += [*tabular, r"\par\medskip"]
            free -= lines
    opening = rf"\caption{{{text(source.title)}}}\label{{tab:{source.name}}}"
    floats[0] += [rf"\parbox{{\linewidth}}{{\raggedright {text(source.note)}}}"] * bool(source.note)
    return "".join(
        _float("table", room > paper.column, [CONTINUED if at else opening, SMALL, *body])
        for at, body in enumerate(floats)
    )


def _width(columns: Sequence[_Column]) -> float:
    return sum(column.width + COLUMN_GAP for column in columns)


def _tabulars(
    columns: list[_Column], groups: Sequence[str], room: float
) -> Iterator[tuple[list[str], int]]:
    """The rows in pieces that fit a page, each with its height in lines."""
    (head, head_lines), *rows = (
        (" & ".join(cell for cell, _ in row) + r" \\", max(lines for _, lines in row))
        for row in zip(*(column.typeset for column in columns), strict=True)
    )
    kinds = "".join(r"r@{}l@{\,\,}l" if column.numeric else "l" for column in columns)
    span = sum(3 if column.numeric else 1 for column in columns)
    start = [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule", head]
    end = [r"\bottomrule", r"\end{tabular}"]
    body: list[str] = []
    used = head_lines + 2
    for group, members in itertools.groupby(zip(groups, rows, strict=True), lambda pair: pair[0]):
        name, name_lines = _boxed(group, room - 2 * COLUMN_GAP)
        heading = rf"\multicolumn{{{span}}}{{l}}{{\itshape {name}}} \\"
        own = [row for _, row in members]
        # A group starts a new piece if it would be cut in this one.
        whole = name_lines + 1 + sum(lines for _, lines in own)
        for at, (row, lines) in enumerate(own):
            if body and used + (lines if at else whole) > MOST_LINES:
                yield [*start, *body, *end], used
                body, used = [], head_lines + 2
            if at == 0 or not body:
                body += [r"\midrule", *[heading] * bool(group)]
                used += name_lines + 1
            body.append(row)
            used += lines
    yield [*start, *body, *end], used
