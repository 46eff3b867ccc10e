"""Draws a figure with matplotlib.

The layout has already placed everything, so artists go straight onto the page, in points. Axes
objects would take a third of the time and add nothing.
"""

import functools
import io
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib import figure as canvas
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from headway_plot.figures import figure as parts
from headway_plot.figures.figure import GRID, GUIDE, INK, Figure, Key, Mark, Scale
from headway_plot.points import Floats
from headway_plot.renderers import layout as page
from headway_plot.renderers.layout import Box, Font, Frame, Layout

#: Like the Times of a paper's text. It comes with matplotlib, so it is the same everywhere.
FONT = Font("STIXGeneral", 8.5)
#: Each shape's code, and the scale that gives it the same weight as the others.
SHAPES = {
    "circle": ("o", 1.0),
    "square": ("s", 0.9),
    "up": ("^", 1.05),
    "diamond": ("D", 0.85),
    "down": ("v", 1.05),
    "pentagon": ("p", 1.15),
}
SETTINGS: dict[Any, Any] = {
    "font.family": [FONT.family, page.FALLBACK_FAMILY],
    "font.size": FONT.size,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "headway",
}
#: Dates would make the same data give other bytes.
SAVING: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"dpi": page.DPI, "pil_kwargs": {"compress_level": 3}},
}
COLOURS = LinearSegmentedColormap.from_list("diverging", parts.DIVERGING, N=255).with_extremes(
    bad=parts.NO_VALUE
)


def render(figure: Figure, layout: Layout, formats: Sequence[str]) -> dict[str, bytes]:
    """The file's contents in each format, whatever the user's matplotlibrc says."""
    with mpl.style.context(["default", SETTINGS]):
        drawing = _draw(figure, layout)
        files = {}
        for suffix in formats:
            buffer = io.BytesIO()
            drawing.savefig(buffer, format=suffix, **SAVING[suffix])
            files[suffix] = buffer.getvalue()
        return files


def _draw(figure: Figure, layout: Layout) -> canvas.Figure:
    drawing = canvas.Figure(figsize=(layout.width / 72, layout.height / 72))
    in_points = Affine2D().scale(1 / 72) + drawing.dpi_scale_trans

    def add(artists: Iterator[Artist], within: Box | None = None) -> None:
        for artist in artists:
            artist.set(transform=in_points, zorder=1)
            drawing.add_artist(artist)
            if within:
                bounds = Bbox.from_extents(within.left, within.bottom, within.right, within.top)
                artist.set_clip_box(TransformedBbox(bounds, in_points))

    for panel, frame in zip(figure.panels, layout.frames, strict=True):
        area = _Area(figure, layout, frame)
        add(area.rules(), frame.box)
        for layer in panel.layers:
            add(area.layer(layer), frame.box)
        add(area.outline())
    if figure.colours and layout.colour_bar:
        add(_colour_bar(figure.colours, layout.colour_bar, layout.colour_ticks))
    for key, (x, y, text) in zip(figure.legend, layout.keys, strict=True):
        add(_sample(key, x, y))
        add(_text(text, x + page.KEY_SAMPLE, y, "left"))
    for label in layout.texts:
        add(_text(label.text, label.x, label.y, "center", label.upright))
    return drawing


class _Area:
    """One panel's part of the page."""

    def __init__(self, figure: Figure, layout: Layout, frame: Frame) -> None:
        self.figure, self.layout, self.frame, self.box = figure, layout, frame, frame.box
        self.x_ticks = self.x([value for value, _ in layout.x_ticks])
        self.y_ticks = self.y([value for value, _ in layout.y_ticks])

    def x(self, values: Any) -> Floats:
        return self.box.left + self.figure.x.share(values) * self.box.width

    def y(self, values: Any) -> Floats:
        return self.box.bottom + self.figure.y.share(values) * self.box.height

    def rules(self) -> Iterator[Artist]:
        figure, box = self.figure, self.box

        def vertical(xs: Floats, colour: str) -> Artist:
            return _strokes(xs, box.bottom, xs, box.top, colour)

        def level(ys: Floats, colour: str) -> Artist:
            return _strokes(box.left, ys, box.right, ys, colour)

        if figure.x.grid:
            yield vertical(self.x_ticks, GRID)
        if figure.horizontal:
            yield level((self.y_ticks[1:] + self.y_ticks[:-1]) / 2, GRID)
            yield vertical(self.x(figure.guides), GUIDE)
        elif figure.y.grid:
            yield level(self.y_ticks, GRID)
            yield level(self.y(figure.guides), GUIDE)

    def outline(self) -> Iterator[Artist]:
        box, xs, ys = self.box, self.x_ticks, self.y_ticks
        yield _outline(box)
        yield _strokes(xs, box.bottom, xs, box.bottom - page.TICK_LENGTH, INK)
        yield _strokes(box.left, ys, box.left - page.TICK_LENGTH, ys, INK)
        if self.frame.labels_x:
            for x, (_, text) in zip(xs, self.layout.x_ticks, strict=True):
                yield from _text(text, x, box.bottom - page.TICK_REACH - FONT.size / 2, "center")
        if self.frame.labels_y:
            for y, (_, text) in zip(ys, self.layout.y_ticks, strict=True):
                yield from _text(text, box.left - page.TICK_REACH, y, "right")

    def layer(self, layer: parts.Layer) -> Iterator[Artist]:
        if isinstance(layer, parts.Curve):
            yield from self._curve(layer)
        elif isinstance(layer, parts.Bars):
            left, right = (self.x(layer.x + side * parts.BAR_WIDTH) for side in (-0.5, 0.5))
            yield _rectangles(left, right, self.y(layer.bottom), self.y(layer.top), layer.colour)
        else:
            assert self.figure.colours
            colours = COLOURS(np.ma.masked_invalid(self.figure.colours.share(layer.value)))
            left, right = self.x(layer.x - 0.5), self.x(layer.x + 0.5)
            yield _rectangles(left, right, self.y(layer.y - 0.5), self.y(layer.y + 0.5), colours)

    def _curve(self, curve: parts.Curve) -> Iterator[Artist]:
        mark, x, y = curve.mark, self.x(curve.x), self.y(curve.y)
        if curve.interval and self.figure.horizontal:
            yield _strokes(self.x(curve.interval[0]), y, self.x(curve.interval[1]), y, mark.colour)
        elif curve.interval:
            yield _strokes(x, self.y(curve.interval[0]), x, self.y(curve.interval[1]), mark.colour)
        if mark.dash is not None:
            yield _line(x, y, mark)
        for hollow in np.unique(curve.hollow) if mark.marker else ():
            yield _markers(x[curve.hollow == hollow], y[curve.hollow == hollow], mark, hollow)


def _text(text: str, x: float, y: float, align: Any, upright: bool = False) -> Iterator[Artist]:
    """Placed by baselines, so that texts with and without descenders line up."""
    for line, rise in FONT.lines(text):
        drop = 0.3 * FONT.size - rise
        at = (x + drop, y) if upright else (x, y - drop)
        turn = 90 * upright
        yield Text(*at, line, horizontalalignment=align, rotation=turn, rotation_mode="anchor")


def _strokes(x0: Any, y0: Any, x1: Any, y1: Any, colour: str) -> Artist:
    """Many separate thin lines as one artist."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
    x, y = np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
    return Line2D(x, y, color=colour, linewidth=page.THIN_WIDTH, solid_capstyle="butt")


def _outline(box: Box) -> Artist:
    x = [box.left, box.left, box.right, box.right, box.left]
    y = [box.bottom, box.top, box.top, box.bottom, box.bottom]
    return Line2D(x, y, color=INK, linewidth=page.THIN_WIDTH)


def _line(x: Any, y: Any, mark: Mark) -> Artist:
    dashes: Any = (0, mark.dash) if mark.dash else "solid"
    return Line2D(x, y, color=mark.colour, linewidth=page.LINE_WIDTH, linestyle=dashes)


@functools.cache
def _glyph(char: str) -> Path:
    outline = TextPath((0, 0), char, prop=FontProperties(family=page.FALLBACK_FAMILY))
    x, y = outline.get_extents().get_points().mean(axis=0)
    return outline.transformed(Affine2D().translate(-x, -y))


def _markers(x: Any, y: Any, mark: Mark, hollow: bool) -> Artist:
    assert mark.marker
    code, weight = SHAPES.get(mark.marker, (None, 1.0))
    return Line2D(
        x,
        y,
        linestyle="none",
        color=mark.colour,
        marker=code or _glyph(mark.marker),
        markersize=page.MARKER_SIZE * mark.scale * weight,
        markeredgewidth=0.6 * mark.scale if code else 0.2,
        markerfacecolor="white" if hollow else mark.colour,
    )


def _rectangles(left: Any, right: Any, bottom: Any, top: Any, colours: Any) -> Artist:
    """An edge in the same colour hides the seams that PDF viewers leave between neighbours."""
    left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]])
    return PolyCollection(list(corners.transpose(2, 0, 1)), color=colours, linewidth=0.2)


def _colour_bar(scale: Scale, box: Box, ticks: parts.Ticks) -> Iterator[Artist]:
    steps = np.linspace(0, 1, 66)
    ys = box.bottom + steps * box.height
    yield _rectangles(box.left, box.right, ys[:-1], ys[1:], COLOURS((steps[:-1] + steps[1:]) / 2))
    yield _outline(box)
    ys = box.bottom + scale.share([value for value, _ in ticks]) * box.height
    yield _strokes(box.right, ys, box.right + page.TICK_LENGTH, ys, INK)
    for y, (_, text) in zip(ys, ticks, strict=True):
        yield from _text(text, box.right + page.TICK_REACH, y, "left")


def _sample(key: Key, left: float, y: float) -> Iterator[Artist]:
    mark, box = key.mark, page.sample(key.mark, left, y)
    if mark.dash is not None:
        yield _line([box.left, box.right], [y, y], mark)
    if mark.marker:
        yield _markers([box.left + box.width / 2], [y], mark, key.hollow)
    elif mark.dash is None:
        yield _rectangles([box.left], box.right, box.bottom, box.top, mark.colour)
