"""Draws a figure with matplotlib."""

import functools
import io
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib import figure as canvas
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from headway_plot.figures import figure as parts
from headway_plot.figures.figure import INK, THIN_WIDTH, Figure, Mark
from headway_plot.paper import EM
from headway_plot.renderers.sizing import Sizing, ticks

MARKER_SIZE = 3.6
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
    # STIX is like the Times of a paper's text, and comes with matplotlib. An SVG holds its
    # outlines, since a browser would put a wider font in its place, and labels would collide.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": EM, "axes.titlesize": EM, "figure.labelsize": EM, "figure.titlesize": EM,
    "text.color": INK, "text.parse_math": False, "text.hinting": "none",
    "axes.linewidth": THIN_WIDTH, "axes.titlepad": 3, "axes.titley": 1, "axes.labelpad": 3,
    "xtick.major.size": 2.5, "xtick.major.width": THIN_WIDTH, "xtick.major.pad": 3.5,
    "ytick.major.size": 2.5, "ytick.major.width": THIN_WIDTH, "ytick.major.pad": 2,
    "legend.frameon": False, "legend.borderpad": 0.2, "legend.borderaxespad": 0.2,
    "legend.labelspacing": 0.25, "legend.columnspacing": 1, "legend.handletextpad": 0.4,
    "legend.handlelength": 2.6,
    "pdf.fonttype": 42, "svg.hashsalt": "headway",
}  # fmt: skip
#: Dates would make the same data give other bytes.
SAVING: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_level": 2}},
}
COLOURS = LinearSegmentedColormap.from_list("diverging", parts.DIVERGING, N=255).with_extremes(
    bad=parts.NO_VALUE
)


def render(figure: Figure, sizing: Sizing, formats: Sequence[str]) -> dict[str, bytes]:
    """The file's contents in each format, whatever the user's matplotlibrc says."""
    with mpl.style.context(["default", SETTINGS]):
        drawing = draw(figure, sizing)
        files = {suffix: io.BytesIO() for suffix in formats}
        for suffix, file in files.items():
            drawing.savefig(file, format=suffix, **SAVING[suffix])
        return {suffix: file.getvalue() for suffix, file in files.items()}


def draw(figure: Figure, sizing: Sizing) -> canvas.Figure:
    inches = sizing.width / 72, sizing.height / 72
    drawing = canvas.Figure(inches, dpi=parts.DPI, layout="constrained")
    FigureCanvasAgg(drawing)
    grid = drawing.add_gridspec(sizing.rows, sizing.columns)
    panels = [drawing.add_subplot(grid[at]) for at in range(len(figure.panels))]
    for at, (axes, panel) in enumerate(zip(panels, figure.panels, strict=True)):
        axes.set_title(sizing.panel_titles[at])
        _frame(axes, figure, sizing, at + sizing.columns >= len(panels), at % sizing.columns == 0)
        for layer in panel.layers:
            _layer(axes, layer, figure)
    (drawing.supxlabel if sizing.columns > 1 else panels[-1].set_xlabel)(sizing.x_label)
    if sizing.y_label:
        (drawing.supylabel if sizing.rows > 1 else panels[0].set_ylabel)(sizing.y_label)
    if figure.colours:
        bar = drawing.colorbar(
            panels[0].collections[0], ax=panels, pad=0.02, aspect=20 * sizing.rows
        )
        texts = ticks(figure.colours, 80, upright=True)
        bar.set_ticks(list(texts), labels=list(texts.values()))
        bar.set_label(figure.colours.label)
    _legend(drawing, figure, sizing)
    # Laid out once, and not again for each format.
    engine: Any = drawing.get_layout_engine()
    engine.set(w_pad=2 / 72, h_pad=2 / 72, hspace=0, wspace=EM * sizing.columns / sizing.width)
    engine.execute(drawing)
    drawing.set_layout_engine(None)
    return drawing


def _frame(axes: Axes, figure: Figure, sizing: Sizing, lowest: bool, leftmost: bool) -> None:
    """Panels share their scales, so only the outer ones have axes."""
    for name, scale, texts, outer, rule in (
        ("x", figure.x, sizing.x_ticks, lowest, axes.vlines),
        ("y", figure.y, sizing.y_ticks, leftmost, axes.hlines),
    ):
        axis, across = getattr(axes, f"{name}axis"), getattr(axes, f"get_{name}axis_transform")()
        if scale.base:
            axes.set(**{f"{name}scale": "log"})
            axis.minorticks_off()
        axes.set(**{f"{name}lim": (scale.low, scale.high)})
        axis.set_visible(outer)
        if (sizing.columns if name == "x" else sizing.rows) > 1:
            axis.set_label_coords(0.5, 0.5)  # or its empty label is placed anew at each drawing
        if outer:
            axis.set_ticks(list(texts), list(texts.values()))
        for colour, places in figure.rules(name, list(texts)).items():
            rule(places, 0, 1, colour, transform=across, linewidth=THIN_WIDTH, zorder=0)


def _legend(drawing: canvas.Figure, figure: Figure, sizing: Sizing) -> None:
    handles = [
        Line2D([], [], **_style(key.mark, key.hollow))
        if key.mark.marker or key.mark.dash is not None
        else Patch(color=key.mark.colour)
        for key in figure.legend
    ]
    if handles:
        legend = drawing.legend(
            handles, [""] * len(handles), loc="outside upper center", ncols=sizing.key_columns,
            title=sizing.title,
        )  # fmt: skip
        # Given to the legend itself, a label that starts with an underscore may be left out.
        for text, label in zip(legend.get_texts(), sizing.keys, strict=True):
            text.set_text(label)
    elif sizing.title:
        drawing.suptitle(sizing.title)


def _layer(axes: Axes, layer: parts.Layer, figure: Figure) -> None:
    if isinstance(layer, parts.Curve):
        _curve(axes, layer, figure.horizontal)
    elif isinstance(layer, parts.Bars):
        x = np.add.outer(layer.x, np.array([-0.5, 0.5, np.nan]) * parts.BAR_WIDTH).ravel()
        fill: Any = axes.fill_betweenx if figure.horizontal else axes.fill_between
        fill(x, layer.bottom.repeat(3), layer.top.repeat(3), color=layer.colour, lw=0.2)
    elif figure.colours:
        # An edge in the cell's colour hides the seams that PDF viewers leave between neighbours.
        axes.pcolormesh(
            *(np.arange(count + 1) - 0.5 for count in layer.values.shape[::-1]), layer.values,
            cmap=COLOURS, vmin=figure.colours.low, vmax=figure.colours.high,
            edgecolors="face", linewidth=0.2,
        )  # fmt: skip


def _curve(axes: Axes, curve: parts.Curve, horizontal: bool) -> None:
    def add(x: Any, y: Any, **style: Any) -> None:
        axes.add_artist(Line2D(x, y, in_layout=False, **style))

    if curve.interval and np.isfinite(curve.interval[0]).any():
        ends = np.column_stack([*curve.interval, np.full(len(curve.x), np.nan)]).ravel()
        x, y = (ends, curve.y.repeat(3)) if horizontal else (curve.x.repeat(3), ends)
        add(x, y, color=curve.mark.colour, linewidth=THIN_WIDTH, solid_capstyle="butt")
    add(curve.x, curve.y, markevery=~curve.hollow, **_style(curve.mark, hollow=False))
    if curve.hollow.any():
        style = _style(curve.mark, hollow=True) | {"linestyle": "none"}
        add(curve.x[curve.hollow], curve.y[curve.hollow], **style)


def _style(mark: Mark, hollow: bool) -> dict[str, Any]:
    code, weight = SHAPES.get(mark.marker or "", (None, 1.0))
    return {
        "color": mark.colour,
        "linewidth": parts.LINE_WIDTH,
        "linestyle": (0, mark.dash) if mark.dash else "none" if mark.dash is None else "solid",
        "marker": code or (_glyph(mark.marker) if mark.marker else "none"),
        "markersize": MARKER_SIZE * mark.scale * weight,
        "markeredgewidth": 0.6 * mark.scale if code else 0.2,
        "markerfacecolor": "white" if hollow else mark.colour,
    }


@functools.cache
def _glyph(char: str) -> Path:
    outline = TextPath((0, 0), char, prop=FontProperties(family="DejaVu Sans"))
    return outline.transformed(Affine2D().translate(*-outline.get_extents().corners().mean(axis=0)))
