"""Where the parts of a figure go on the page, in points from its lower left corner.

Both renderers take their geometry from here. The legend has a band of its own above the panels,
so it cannot cover data, and the page has exactly the width of the paper's column.
"""

import functools
import itertools
import math
from dataclasses import dataclass

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from headway_plot.figures.figure import Figure, Mark, Scale, Ticks

#: A column's width and the text's, from IEEEtran and from acmart's sigconf.
STYLES = {"ieee": (252.0, 514.0), "acm": (240.2, 504.4)}

FALLBACK_FAMILY = "DejaVu Sans"
DPI = 300
LINE_WIDTH = 0.9
THIN_WIDTH = 0.5
MARKER_SIZE = 3.6
TICK_LENGTH = 2.5
TICK_REACH = TICK_LENGTH + 2.0
EDGE = 2.0
RIGHT_EDGE = 10.0
GAP = 14.0
ROW_GAP = 6.0
KEY_SAMPLE = 20.0
KEY_GAP = 9.0
BAR_THICKNESS = 7.0


@dataclass(frozen=True)
class Font:
    """One of the families that come with matplotlib, which measures the texts."""

    family: str
    size: float

    @property
    def line(self) -> float:
        return self.size * 1.25

    def width(self, text: str) -> float:
        return max(_width(self, line) for line in text.split("\n"))

    def lines(self, text: str) -> list[tuple[str, float]]:
        """Each line, and how far its middle is above the middle of the whole."""
        lines = text.split("\n")
        return [(line, ((len(lines) - 1) / 2 - at) * self.line) for at, line in enumerate(lines)]

    def wrapped(self, text: str, room: float) -> str:
        """Broken after commas where that is enough, and otherwise between or inside words."""
        lines = [""]
        for piece in self._pieces(text, room):
            if lines[-1] and self.width(lines[-1] + piece.rstrip()) > room:
                lines.append("")
            lines[-1] += piece
        return "\n".join(line.rstrip() for line in lines)

    def _pieces(self, text: str, room: float) -> list[str]:
        if self.width(text.rstrip()) <= room:
            return [text]
        for joint in (", ", " "):
            *heads, tail = text.split(joint)
            if heads and (tail or len(heads) > 1):
                parts = [head + joint for head in heads] + [tail]
                return [piece for part in parts for piece in self._pieces(part, room)]
        return list(text)


@functools.cache
def _width(font: Font, line: str) -> float:
    face = FontProperties(family=[font.family, FALLBACK_FAMILY], size=font.size)
    return text_to_path.get_text_width_height_descent(line, face, ismath=False)[0]


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def top(self) -> float:
        return self.bottom + self.height


@dataclass(frozen=True)
class Text:
    """Centred on its place."""

    text: str
    x: float
    y: float
    upright: bool = False


@dataclass(frozen=True)
class Frame:
    """A panel's place. Panels share their scales, so only the outer ones label their ticks."""

    box: Box
    labels_x: bool
    labels_y: bool


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    frames: list[Frame]
    texts: list[Text]
    x_ticks: Ticks
    y_ticks: Ticks
    #: For each entry of the legend, the middle of its sample's left end, and its text.
    keys: list[tuple[float, float, str]]
    colour_bar: Box | None
    colour_ticks: Ticks


def lay_out(figure: Figure, font: Font, style: str, span: str) -> Layout:
    """`span` is `column`, `page`, or `auto`: a column for one panel and the page for more."""
    width = STYLES[style][span == "page" or (span == "auto" and len(figure.panels) > 1)]
    y_sets = [[(v, font.wrapped(t, width * 0.48)) for v, t in some] for some in figure.y.tick_sets]
    left = EDGE + (font.line + 2) * bool(figure.y.label) + _tick_room(font, y_sets)
    right = RIGHT_EDGE
    if figure.colours:
        right += BAR_THICKNESS + _tick_room(font, figure.colours.tick_sets) + font.line + 2
    columns = _columns(figure, width - left - right)
    rows = math.ceil(len(figure.panels) / columns)
    across = (width - left - right - GAP * (columns - 1)) / columns
    tall = _panel_height(figure, font, across, rows, y_sets[0])

    titles = [font.wrapped(panel.title, across + GAP / 2) for panel in figure.panels]
    heading = max(map(_lines, titles)) * font.line + 2 if any(titles) else 0
    bottom = EDGE + 2 * font.line + TICK_REACH + 1
    pitch = tall + heading + ROW_GAP
    grid = Box(left, bottom, width - left - right, (rows - 1) * pitch + tall)
    frames = _frames(len(titles), columns, Box(left, grid.top - tall, across, tall), pitch)
    texts = _axis_labels(figure, font, grid, width) + [
        Text(title, frame.box.left + across / 2, frame.box.top + 2 + _lines(title) * font.line / 2)
        for title, frame in zip(titles, frames, strict=True)
    ]

    top = grid.top + max(heading, font.line / 2)
    keys, band = _legend(figure, font, width, top)
    colours = figure.colours
    return Layout(
        width=width,
        height=math.ceil(top + band + EDGE),
        frames=frames,
        texts=[text for text in texts if text.text],
        x_ticks=_x_ticks(figure.x, font, across),
        y_ticks=_y_ticks(figure.y, y_sets, font, tall),
        keys=keys,
        colour_bar=Box(grid.right + GAP / 2, bottom, BAR_THICKNESS, grid.height)
        if colours
        else None,
        colour_ticks=_y_ticks(colours, colours.tick_sets, font, grid.height) if colours else [],
    )


def sample(mark: Mark, left: float, y: float) -> Box:
    """The place of a legend entry's line, or of its marker or patch if it has no line."""
    right = left + KEY_SAMPLE - 3
    width = 8 if mark.dash is None else right - left
    return Box(right - width, y - 3, width, 6)


def _lines(text: str) -> int:
    return text.count("\n") + 1


def _tick_room(font: Font, tick_sets: list[Ticks]) -> float:
    widest = max((font.width(text) for ticks in tick_sets for _, text in ticks), default=0)
    return widest + TICK_REACH


def _columns(figure: Figure, room: float) -> int:
    """Panels whose titles end alike stand in one column, if they can."""
    count = len(figure.panels)
    most = max(1, int((room + GAP) // (95 + GAP)))
    endings = [panel.title.rpartition(", ")[2] for panel in figure.panels]
    period = len(set(endings))
    if period < count and endings == endings[:period] * (count // period):
        fitting = [n for n in range(2, most + 1) if period % n == 0 or n % period == 0]
        exact = [n for n in fitting if count % n == 0 and (n <= period or count > 6)]
        if exact:
            return exact[-1]
    rows = math.ceil(count / most)
    return math.ceil(count / rows)


def _panel_height(figure: Figure, font: Font, across: float, rows: int, names: Ticks) -> float:
    if figure.horizontal:
        text = max(_lines(name) for _, name in names) * font.line
        return max(36.0, len(names) * max(text + 2, figure.depth * 3.4 + 3))
    return min(max(across * 0.66, 88.0), {1: 135.0, 2: 110.0}.get(rows, 95.0))


def _frames(count: int, columns: int, first: Box, pitch: float) -> list[Frame]:
    frames = []
    for index in range(count):
        row, column = divmod(index, columns)
        left, bottom = first.left + column * (first.width + GAP), first.bottom - row * pitch
        box = Box(left, bottom, first.width, first.height)
        frames.append(Frame(box, labels_x=index + columns >= count, labels_y=column == 0))
    return frames


def _axis_labels(figure: Figure, font: Font, grid: Box, width: float) -> list[Text]:
    inset = EDGE + font.line / 2

    def upright(scale: Scale, x: float) -> Text:
        # A label that is longer than the panels are tall may reach down beside the ticks.
        middle = grid.bottom + grid.height / 2
        return Text(
            scale.label, x, min(middle, middle + (grid.height - font.width(scale.label)) / 2), True
        )

    texts = [Text(figure.x.label, grid.left + grid.width / 2, inset), upright(figure.y, inset)]
    return texts + ([upright(figure.colours, width - inset)] if figure.colours else [])


def _legend(
    figure: Figure, font: Font, width: float, bottom: float
) -> tuple[list[tuple[float, float, str]], float]:
    """The entries in reading order, in as few rows as fit, and the height that they take."""
    if not figure.legend:
        return [], 0
    room = width - 2 * EDGE
    texts = [font.wrapped(key.label, room - KEY_SAMPLE - KEY_GAP) for key in figure.legend]
    for rows in range(1, len(texts) + 1):
        columns = math.ceil(len(texts) / rows)
        widths = [
            max(map(font.width, texts[column::columns])) + KEY_SAMPLE + KEY_GAP
            for column in range(columns)
        ]
        if sum(widths) - KEY_GAP <= room:
            break
    lefts = list(itertools.accumulate(widths, initial=(width - sum(widths) + KEY_GAP) / 2))
    pitch = max(map(_lines, texts)) * font.line
    band = math.ceil(len(texts) / columns) * pitch + 2
    return [
        (lefts[at % columns], bottom + band - (at // columns + 0.5) * pitch, text)
        for at, text in enumerate(texts)
    ], band


def _x_ticks(scale: Scale, font: Font, length: float) -> Ticks:
    """The densest ticks whose labels touch neither one another nor the next panel's."""

    def fit(ticks: Ticks) -> bool:
        spans = [(float(scale.share(v)) * length, font.width(text) / 2) for v, text in ticks]
        spans.append((spans[0][0] + length + GAP, spans[0][1]))
        pairs = itertools.pairwise(spans)
        on_page = spans[-2][0] + spans[-2][1] <= length + RIGHT_EDGE
        return on_page and all(b - a >= left + right + 4 for (a, left), (b, right) in pairs)

    whole = [ticks for ticks in scale.tick_sets if ticks]
    candidates = whole[:1] + [ticks for ticks in whole if len(ticks) > 2]
    candidates += [ticks[:-1] for ticks in whole if len(ticks) > 3] + whole
    return next(filter(fit, candidates), whole[-1][:1] if whole else [])


def _y_ticks(scale: Scale, tick_sets: list[Ticks], font: Font, length: float) -> Ticks:
    for ticks in tick_sets:
        spots = [scale.share(value) * length for value, _ in ticks]
        least = font.line * (1.4 if scale.grid else 0.95)
        if all(abs(b - a) >= least for a, b in itertools.pairwise(spots)):
            return ticks
    return tick_sets[-1]
