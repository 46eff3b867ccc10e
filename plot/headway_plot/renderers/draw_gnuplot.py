"""Writes a figure as a gnuplot script and its data, which stand alone, and runs the script."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from headway_plot.figures import figure as parts
from headway_plot.figures.figure import GRID, GUIDE, INK, Figure, Key, Mark, Scale
from headway_plot.renderers import layout as page
from headway_plot.renderers.layout import Box, Font, Frame, Layout
from headway_results import HeadwayError

#: gnuplot uses the system's fonts. This is the commonest, and wider than its substitutes.
FONT = Font("DejaVu Sans", 7.0)
#: Each shape's filled point type, and the scale that gives it the same weight as the others.
#: The type before it is the same shape, hollow.
SHAPES = {
    "circle": (7, 1.0),
    "square": (5, 0.9),
    "up": (9, 1.15),
    "diamond": (13, 1.2),
    "down": (11, 1.15),
    "pentagon": (15, 1.1),
}
POINT_SIZE = 0.52
DATE = re.compile(rb"/CreationDate \([^)]*\)")

PREAMBLE = """\
# Run in this directory:  gnuplot {name}.gp
# For another format:     gnuplot -e "suffix='svg'" {name}.gp
if (!exists("suffix")) suffix = "pdf"
data = "{name}.dat"

# Lengths are in points (1/72 in) from the lower left corner of the page.
width = {width:g}
height = {height:g}
X(points) = 1.0 * points / width
Y(points) = 1.0 * points / height
face = "{font.family},{font.size:g}"
zoom = {dpi} / 72.0

set encoding utf8
if (suffix eq "pdf") {{
    set terminal pdfcairo noenhanced size width / 72.0 in, height / 72.0 in font face \\
        fontscale 0.75 linewidth 2 dashlength 2
}} else {{ if (suffix eq "png") {{
    set terminal pngcairo noenhanced size width * zoom, height * zoom font face \\
        fontscale 0.75 * zoom linewidth zoom dashlength 2 pointscale zoom
}} else {{
    set terminal svg noenhanced size width, height font face background "white"
}} }}
set output "{name}.".suffix

unset key
unset colorbox
unset mxtics
unset mytics
set clip two
set errorbars 0
set border linewidth {thin} linecolor rgb "{ink}"
set tics out nomirror scale 0.4 textcolor rgb "{ink}"
set style fill solid noborder
"""


def quoted(text: str) -> str:
    """A string in which nothing runs: backquotes and macros become octal escapes."""
    return '"' + re.sub(r'[\x00-\x1f"\\`@]', _escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    return "\\n" if match[0] == "\n" else f"\\{ord(match[0]):03o}"


def sources(name: str, figure: Figure, layout: Layout) -> tuple[str, str]:
    """The script and its data. Only the script holds labels, and only inside `quoted`."""
    blocks: list[str] = []
    script = [
        PREAMBLE.format(
            name=name, width=layout.width, height=layout.height, font=FONT, dpi=page.DPI,
            thin=page.THIN_WIDTH, ink=INK,
        ),
        *_scale("x", figure.x), *_scale("y", figure.y), *_rules(figure, layout),
    ]  # fmt: skip
    if figure.colours:
        stops = ", ".join(f'{at} "{colour}"' for at, colour in enumerate(parts.DIVERGING))
        script += [f"set palette defined ({stops})", *_scale("cb", figure.colours)]
    script += ["", "set multiplot"]
    for at, (panel, frame) in enumerate(zip(figure.panels, layout.frames, strict=True)):
        clauses: list[str] = []
        for layer in panel.layers:
            clauses += [f"data index {len(blocks)} {how}" for how in _plots(layer, figure)]
            blocks.append(_block(len(blocks), at, layer))
        script += ["", f"# Panel {at + 1}", *_frame(frame, layout)]
        if at == len(figure.panels) - 1:
            script += _labels_and_legend(figure, layout)
        script.append("plot " + ", \\\n     ".join(clauses or ["NaN"]))
    return "\n".join([*script, "unset multiplot", ""]), "\n\n\n".join(blocks) + "\n"


def find() -> str:
    program = shutil.which("gnuplot")
    if not program:
        raise HeadwayError("gnuplot is not on the PATH: install it, or use --renderer matplotlib")
    return program


def render(script: Path, formats: Sequence[str]) -> list[Path]:
    """Runs a script as its author would. Returns the files that it wrote."""
    for suffix in formats:
        command = [find(), "--default-settings", "-e", f"suffix='{suffix}'", script.name]
        done = subprocess.run(command, cwd=script.parent, capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise HeadwayError(f"gnuplot failed on {script}: {cause}")
        if suffix == "pdf":
            # Blanks of the same length keep the file's offsets right.
            pdf = script.with_suffix(".pdf")
            pdf.write_bytes(DATE.sub(lambda date: b" " * len(date[0]), pdf.read_bytes()))
    return [script.with_suffix(f".{suffix}") for suffix in formats]


def _scale(axis: str, scale: Scale) -> list[str]:
    limits = f"set {axis}range [{scale.low:.6g}:{scale.high:.6g}]"
    return [limits, f"set logscale {axis}"] if scale.log else [limits]


def _rules(figure: Figure, layout: Layout) -> Iterator[str]:
    def rule(axis: str, value: float, colour: str) -> str:
        ends = (
            f"first {value:g}, graph {n}" if axis == "x" else f"graph {n}, first {value:g}"
            for n in (0, 1)
        )
        style = f'nohead back linewidth {page.THIN_WIDTH} linecolor rgb "{colour}"'
        return f"set arrow from {' to '.join(ends)} {style}"

    if grids := [f"{axis}tics" for axis, scale in (("x", figure.x), ("y", figure.y)) if scale.grid]:
        yield f'set grid {" ".join(grids)} linetype 1 linewidth {page.THIN_WIDTH} lc rgb "{GRID}"'
    if figure.horizontal:
        yield from (rule("y", value + 0.5, GRID) for value, _ in layout.y_ticks[:-1])
    axis, scale = ("x", figure.x) if figure.horizontal else ("y", figure.y)
    yield from (rule(axis, at, GUIDE) for at in figure.guides if scale.low <= at <= scale.high)


def _tics(axis: str, ticks: parts.Ticks, labelled: bool, offset: str) -> str:
    # A tick's label is a format.
    texts = [quoted(text.replace("%", "%%") if labelled else "") for _, text in ticks]
    listed = ", ".join(
        f"{text} {value:.12g}" for text, (value, _) in zip(texts, ticks, strict=True)
    )
    return f"set {axis}tics ({listed}) offset {offset}" if ticks else f"unset {axis}tics"


def _frame(frame: Frame, layout: Layout) -> list[str]:
    box = frame.box
    sides = (
        f"X({box.left:.1f})",
        f"X({box.right:.1f})",
        f"Y({box.bottom:.1f})",
        f"Y({box.top:.1f})",
    )
    return [
        "set margins " + ", ".join(f"screen {side}" for side in sides),
        _tics("x", layout.x_ticks, frame.labels_x, "0, 0.4"),
        _tics("y", layout.y_ticks, frame.labels_y, "0.6, 0"),
    ]


def _place(x: float, y: float) -> str:
    return f"screen X({x:.1f}), Y({y:.1f})"


def _label(text: str, x: float, y: float, how: str) -> Iterator[str]:
    for line, rise in FONT.lines(text):
        yield f'set label {quoted(line)} at {_place(x, y + rise)} {how} textcolor rgb "{INK}"'


def _labels_and_legend(figure: Figure, layout: Layout) -> Iterator[str]:
    yield "# The titles, labels and legend are drawn once, with this panel."
    for text in layout.texts:
        yield from _label(text.text, text.x, text.y, "center rotate" if text.upright else "center")
    for key, (x, y, label) in zip(figure.legend, layout.keys, strict=True):
        yield from _sample(key, x, y)
        yield from _label(label, x + page.KEY_SAMPLE, y, "left")
    if layout.colour_bar:
        yield _colour_bar(layout.colour_bar)
        yield _tics("cb", layout.colour_ticks, True, "-0.6, 0")


def _colour_bar(box: Box) -> str:
    origin, size = _place(box.left, box.bottom), _place(box.width, box.height)
    return f"set colorbox user origin {origin} size {size}"


def _sample(key: Key, left: float, y: float) -> Iterator[str]:
    mark, box = key.mark, page.sample(key.mark, left, y)
    middle = box.left + box.width / 2
    if mark.dash is not None:
        yield f"set arrow from {_place(box.left, y)} to {_place(box.right, y)} nohead {_line(mark)}"
    if mark.marker in SHAPES:
        for style in _points(mark, key.hollow):
            yield f'set label "" at {_place(middle, y)} front point {style}'
    elif mark.marker:
        yield from _label(mark.marker, middle, y, "center")
    elif mark.dash is None:
        corners = f"from {_place(box.left, box.bottom)} to {_place(box.right, box.top)}"
        yield f'set object rectangle {corners} noclip fc rgb "{mark.colour}" fs solid noborder'


def _line(mark: Mark) -> str:
    dashes = ",".join(f"{length * 2:g}" for length in mark.dash or ())
    return f'lw {page.LINE_WIDTH} lc rgb "{mark.colour}"' + (f" dt ({dashes})" if dashes else "")


def _points(mark: Mark, hollow: bool) -> list[str]:
    """A hollow marker is a white one with an outline, so that the line does not show through."""
    assert mark.marker
    if mark.marker not in SHAPES:
        return [f'pt {quoted(mark.marker)} tc rgb "{mark.colour}"']
    filled, scale = SHAPES[mark.marker]
    size = f"ps {POINT_SIZE * scale * mark.scale:.2f} lw {0.6 * mark.scale:.2g}"
    if not hollow:
        return [f'pt {filled} {size} lc rgb "{mark.colour}"']
    return [f'pt {filled} {size} lc rgb "white"', f'pt {filled - 1} {size} lc rgb "{mark.colour}"']


def _plots(layer: parts.Layer, figure: Figure) -> Iterator[str]:
    """What follows `data index N` in a plot command, once for each thing drawn."""
    if isinstance(layer, parts.Bars):
        half = parts.BAR_WIDTH / 2
        yield f'using 1:2:($1-{half}):($1+{half}):2:3 with boxxyerror lc rgb "{layer.colour}"'
    elif isinstance(layer, parts.Cells):
        squares = "with boxxyerror fs solid border"
        if np.isnan(layer.value).any():
            yield f'using 1:2:(0.5):(0.5) {squares} lw 0.2 lc rgb "{parts.NO_VALUE}"'
        if not np.isnan(layer.value).all():
            yield f"using 1:(valid(3) ? $2 : NaN):(0.5):(0.5):3 {squares} lw 0.2 lc palette"
    elif np.isfinite(layer.x + layer.y).any():
        yield from _curve(layer, figure.horizontal)


def _curve(curve: parts.Curve, horizontal: bool) -> Iterator[str]:
    mark = curve.mark
    if curve.interval and np.isfinite(curve.interval[0]).any():
        span = "4:2:($5-$4):(0)" if horizontal else "1:4:(0):($5-$4)"
        yield f'using {span} with vectors nohead lw {page.THIN_WIDTH} lc rgb "{mark.colour}"'
    if mark.dash is not None:
        yield f"using 1:($2) with lines {_line(mark)} title {quoted(curve.label)}"
    for hollow in np.unique(curve.hollow[np.isfinite(curve.y)]) if mark.marker else ():
        for style in _points(mark, hollow):
            yield f"using 1:($3 == {int(hollow)} ? $2 : NaN) with points {style}"


def _block(index: int, panel: int, layer: parts.Layer) -> str:
    if isinstance(layer, parts.Bars):
        label, columns = layer.label, {"x": layer.x, "bottom": layer.bottom, "top": layer.top}
    elif isinstance(layer, parts.Cells):
        label, columns = "cells", {"x": layer.x, "y": layer.y, "value": layer.value}
    else:
        label, columns = (
            layer.label,
            {"x": layer.x, "y": layer.y, "flagged": layer.hollow.astype(float)},
        )
        columns |= dict(zip(("low", "high"), layer.interval or (), strict=False))
    rows = (
        " ".join(f"{value:.10g}" for value in row) for row in zip(*columns.values(), strict=True)
    )
    head = f"# index {index}, panel {panel + 1}: {' '.join(label.split())}\n# {' '.join(columns)}"
    return "\n".join([head, *(row.replace("nan", "NaN") for row in rows)])
