"""What a renderer cannot know by itself: the figure's size, and how much text there is room for."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import FixedLocator, Locator, LogLocator, MaxNLocator

from headway_plot.figures.arrange import dot_columns, dot_height, dot_names
from headway_plot.figures.figure import Figure, Scale
from headway_plot.paper import EM, MOST_HEIGHT, Paper, lines, text_width, wrapped

Ticks = dict[float, str]

MOST_TICKS = 9
LEAST_PANEL_WIDTH = 100.0
#: Between panels, and for a legend entry's line, in font sizes.
GAP = 1.6
KEY_SAMPLE = 4.0


@dataclass(frozen=True)
class Sizing:
    """Lengths are in points. Texts are wrapped to fit."""

    width: float
    height: float
    rows: int
    columns: int
    #: For the vertical axis's label and ticks, and for the title and legend.
    left: float
    top: float
    title: str
    x_label: str
    y_label: str
    panel_titles: list[str]
    keys: list[str]
    key_columns: int
    x_ticks: Ticks
    y_ticks: Ticks


def size(figure: Figure, paper: Paper) -> Sizing:
    count, line = len(figure.panels), 1.25 * EM
    width = paper.width(wide=count > 1 or figure.is_wide)
    if figure.horizontal:
        names = [figure.y.text(at) for at in figure.y.swept]
        y_ticks = dict(zip(figure.y.swept, dot_names(names, paper, figure.is_wide), strict=True))
    else:
        y_ticks = ticks(figure.y, 100, upright=True)
    left = text_width("\n".join(y_ticks.values()), EM) + EM + line * bool(figure.y.label)
    inner = width - left - 6 * EM * bool(figure.colours)
    most = dot_columns(paper) if figure.horizontal else max(2, int(inner / LEAST_PANEL_WIDTH))
    columns = _columns([panel.title for panel in figure.panels], most)
    rows, across = math.ceil(count / columns), inner / columns - GAP * EM

    title = wrapped(figure.title, EM, width - 2 * EM)
    titles = [wrapped(panel.title, EM, across + EM) for panel in figure.panels]
    keys = [wrapped(key.label, EM, width - (KEY_SAMPLE + 1) * EM) for key in figure.legend]
    widest = text_width("\n".join(keys), EM) + KEY_SAMPLE * EM
    key_rows = math.ceil(len(keys) / max(1, width // widest))
    top = line * (lines(title) + key_rows * lines(*keys)) + EM / 2
    x_label = wrapped(figure.x.label, EM, inner - 2 * EM)
    around = top + line * (1.5 + lines(x_label)) + rows * (line * lines(*titles) + EM)

    tall = min(max(across * 0.66, 80), {1: 135, 2: 110}.get(rows, 90))
    if figure.horizontal:
        tall = len(y_ticks) * dot_height(figure.depth, names, paper, figure.is_wide)
    tall = min(max(tall, 30), (MOST_HEIGHT - around) / rows)
    y_label = wrapped(figure.y.label, EM, rows * tall + 2 * line)
    return Sizing(
        width, math.ceil(around + rows * tall), rows, columns,
        left + line * max(0, lines(y_label) - 1), top,
        title, x_label, y_label, titles, keys, math.ceil(len(keys) / max(1, key_rows)),
        ticks(figure.x, across),
        y_ticks if figure.horizontal else ticks(figure.y, tall, upright=True),
    )  # fmt: skip


def _columns(titles: list[str], most: int) -> int:
    """Panels whose titles end alike stand in one column, if they can."""
    period = len({title.rpartition(", ")[2] for title in titles})
    fitting = [n for n in range(2, most + 1) if period % n == 0 or n % period == 0]
    full = [n for n in fitting if len(titles) % n == 0 and len(titles) <= 6 * n]
    rows = math.ceil(len(titles) / most)
    return full[-1] if full and period < len(titles) else math.ceil(len(titles) / rows)


def ticks(scale: Scale, length: float, upright: bool = False) -> Ticks:
    """The first ticks of matplotlib's locators whose labels stay apart: three or more, or two."""
    found = []
    for locator in _locators(scale):
        values = np.asarray(locator.tick_values(scale.low, scale.high))
        values = values[np.abs(scale.share(values) - 0.5) < 0.5 + 1e-9]
        inside = [v for v in values.tolist() if v in scale.swept or not (scale.whole and v % 1)]
        texts = {value: scale.text(value) for value in inside}
        sizes = [0.8 * EM if upright else text_width(text, EM) for text in texts.values()]
        needed = [(a + b + EM) / 2 for a, b in itertools.pairwise(sizes)]
        if len(texts) <= MOST_TICKS and (np.diff(scale.share(inside)) * length >= needed).all():
            if len(texts) > 2 or 0 < len(texts) == len(scale.swept):
                return texts
            found.append(texts)
    return max(found, key=len, default={})


def _locators(scale: Scale) -> Iterator[Locator]:
    counts = range(MOST_TICKS, 1, -1)
    yield FixedLocator(scale.swept)
    if scale.base == 2:
        yield from (FixedLocator(scale.swept, nbins=count) for count in counts)
    if scale.base == 10 and not scale.discrete and scale.high < 300 * scale.low:
        yield from (LogLocator(subs=subs, numticks=99) for subs in ((1, 2, 5), (1, 3)))
    if scale.base and not scale.discrete:
        yield from (LogLocator(scale.base, numticks=count) for count in counts)
    if scale.base or scale.discrete:
        yield from (FixedLocator(scale.swept, nbins=count) for count in counts)
        yield FixedLocator(scale.swept[:1] + scale.swept[1:][-1:])
    if not scale.discrete:
        yield from (MaxNLocator(count - 1, steps=[1, 2, 2.5, 5, 10]) for count in counts[2:])
