"""Writes a figure as a gnuplot script and its data, which stand alone, and runs the script."""

import math
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from headway_plot.figures import figure as parts
from headway_plot.figures.figure import INK, THIN_WIDTH, Figure, Key, Mark, Scale
from headway_plot.paper import EM, lines, text_width
from headway_plot.renderers.sizing import GAP, Sizing, Ticks, ticks
from headway_results import HeadwayError

#: gnuplot uses the system's fonts. This is the commonest, at a size as wide as Times at EM.
FONT = "DejaVu Sans,7"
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
#: gnuplot gives every character of a key this many points, however narrow it is.
KEY_CHARACTER = 4.4
DATE = re.compile(rb"/CreationDate \([^)]*\)")

PREAMBLE = """\
# Run in this directory:  gnuplot {name}.gp
# For another format:     gnuplot -e "suffix='svg'" {name}.gp
if (!exists("suffix")) suffix = "pdf"
data = "{name}.dat"

# Lengths are in points (1/72 in).
width = {width:g}
height = {height:g}
X(points) = 1.0 * points / width
Y(points) = 1.0 * points / height
face = "{font}"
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


def sources(name: str, figure: Figure, sizing: Sizing) -> tuple[str, str]:
    """The script and its data. Only the script holds labels, and only inside `quoted`."""
    blocks: list[str] = []
    script = [
        PREAMBLE.format(
            name=name, width=sizing.width, height=sizing.height, font=FONT, dpi=parts.DPI,
            thin=THIN_WIDTH, ink=INK,
        ),
        *_range("x", figure.x), *_range("y", figure.y),
        *_rules(figure, sizing), *_layout(figure, sizing),
    ]  # fmt: skip
    for at, panel in enumerate(figure.panels):
        clauses: list[str] = []
        for layer in panel.layers:
            clauses += [f"data index {len(blocks)} {how}" for how in _plots(layer, figure)]
            blocks.append(_block(len(blocks), at, layer))
        rise = 1.25 * EM * (lines(sizing.panel_titles[at]) - 0.5) + 1
        script += [
            f"\n# Panel {at + 1}",
            f"set label 1 {quoted(sizing.panel_titles[at])} at graph 0.5, 1 center "
            f"offset screen 0, Y({rise:g})",
            _tics("x", sizing.x_ticks, at + sizing.columns >= len(figure.panels)),
            _tics("y", sizing.y_ticks, at % sizing.columns == 0),
            "plot " + ", \\\n     ".join(clauses or ["NaN"]),
        ]
    script += [*_labels_and_key(figure, sizing), "unset multiplot", ""]
    return "\n".join(script), "\n\n\n".join(blocks) + "\n"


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


def _range(axis: str, scale: Scale) -> Iterator[str]:
    yield f"set {axis}range [{scale.low:.6g}:{scale.high:.6g}]"
    if scale.base:
        yield f"set logscale {axis} {scale.base}"


def _tics(axis: str, texts: Ticks, labelled: bool = True) -> str:
    # A tick's label is a format.
    listed = ", ".join(
        f"{quoted(text.replace('%', '%%') * labelled)} {at:.12g}" for at, text in texts.items()
    )
    offset = {"x": "0, 0.4", "y": f"0.6, {(lines(*texts.values()) - 1) / 4:g}", "cb": "-0.6, 0"}
    return f"set {axis}tics ({listed}) offset {offset[axis]}" if texts else f"unset {axis}tics"


def _rules(figure: Figure, sizing: Sizing) -> Iterator[str]:
    for axis, texts in (("x", sizing.x_ticks), ("y", sizing.y_ticks)):
        end = "first at, graph {}" if axis == "x" else "graph {}, first at"
        for colour, places in figure.rules(axis, list(texts)).items():
            yield (
                f'set for [at in "{" ".join(f"{place:.6g}" for place in places)}"] arrow '
                f"from {end.format(0)} to {end.format(1)} nohead back "
                f'linewidth {THIN_WIDTH} linecolor rgb "{colour}"'
            )


def _layout(figure: Figure, sizing: Sizing) -> Iterator[str]:
    heading = 1.25 * EM * lines(*sizing.panel_titles)
    bottom, top = 1.25 * EM * (1.5 + lines(sizing.x_label)), sizing.top + heading + EM / 2
    right = EM * (7 if figure.colours else 2)
    if colours := figure.colours:
        stops = ", ".join(f'{at} "{colour}"' for at, colour in enumerate(parts.DIVERGING))
        yield f"set palette defined ({stops})"
        yield f"set cbrange [{colours.low:g}:{colours.high:g}]"
        yield _tics("cb", ticks(colours, 80, upright=True))
        yield (
            f"set colorbox user origin screen 1 - X({right - EM:g}), Y({bottom:g}) "
            f"size screen X({EM}), 1 - Y({bottom + top:g})"
        )
    yield (
        f"\nset multiplot layout {sizing.rows}, {sizing.columns} margins screen "
        f"X({sizing.left:.1f}), 1 - X({right:g}), Y({bottom:g}), 1 - Y({top:g}) "
        f"spacing screen X({(GAP + 1) * EM:g}), Y({heading + EM:g})"
    )


def _labels_and_key(figure: Figure, sizing: Sizing) -> Iterator[str]:
    yield "\n# The labels and the key, on an empty plot as large as the page."
    yield "unset arrow; unset label; unset border; unset tics; unset logscale; unset colorbox"
    yield "set margins screen 0, screen 1, screen 0, screen 1"
    middle = f"0.5 + X({sizing.left / 2 - EM:.1f})"
    level = f"0.5 + Y({1.5 * EM - sizing.top / 2:g})"
    for text, place in (
        (sizing.title, f"0.5, 1 - Y({0.7 * EM:g})"),
        (sizing.x_label, f"{middle}, Y({1.25 * EM * (lines(sizing.x_label) - 0.5):g})"),
        (sizing.y_label, f"X({0.7 * EM:g}), {level} rotate"),
        (figure.colours.label if figure.colours else "", f"1 - X({0.7 * EM:g}), {level} rotate"),
    ):
        if text:
            yield f"set label {quoted(text)} at screen {place} center"
    rows = math.ceil(len(sizing.keys) / max(1, sizing.key_columns))
    texts = "\n".join(sizing.keys)
    spare = text_width(texts, EM) / KEY_CHARACTER - max(map(len, texts.split("\n")))
    yield (
        f"set key at screen 0.5, 1 - Y({1.25 * EM * lines(sizing.title) + 1:g}) center top "
        f"vertical maxrows {rows} Left reverse samplen 2.5 width {spare:.1f} "
        f"spacing {lines(*sizing.keys) or 1}"
    )
    keys = zip(figure.legend, sizing.keys, strict=True)
    entries = [f"keyentry {_sample(key)} title {quoted(text)}" for key, text in keys]
    yield "plot [0:1] [0:1] " + ", \\\n     ".join(["NaN notitle", *entries])


def _sample(key: Key) -> str:
    mark = key.mark
    if not mark.marker:
        solid = f'with boxes lc rgb "{mark.colour}"'
        return solid if mark.dash is None else f"with lines {_line(mark)}"
    if mark.dash is None:
        return f"with points {_points(mark, key.hollow)[-1]}"
    return f"with linespoints pt {SHAPES[mark.marker][0]} ps {POINT_SIZE * 0.9:.2f} {_line(mark)}"


def _line(mark: Mark) -> str:
    dashes = ",".join(f"{length * 2:g}" for length in mark.dash or ())
    return f'lw {parts.LINE_WIDTH} lc rgb "{mark.colour}"' + (f" dt ({dashes})" if dashes else "")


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
        sides = f"($1-{half}):($1+{half})"
        box = f"2:1:2:3:{sides}" if figure.horizontal else f"1:2:{sides}:2:3"
        # Its border shows a bar that is too short to fill.
        yield f'using {box} with boxxyerror fs solid border lw 0.2 lc rgb "{layer.colour}"'
    elif isinstance(layer, parts.Cells):
        squares = "with boxxyerror fs solid border"
        if np.isnan(layer.values).any():
            yield f'using 1:2:(0.5):(0.5) {squares} lw 0.2 lc rgb "{parts.NO_VALUE}"'
        if not np.isnan(layer.values).all():
            yield f"using 1:(valid(3) ? $2 : NaN):(0.5):(0.5):3 {squares} lw 0.2 lc palette"
    elif np.isfinite(layer.x + layer.y).any():
        yield from _curve(layer, figure.horizontal)


def _curve(curve: parts.Curve, horizontal: bool) -> Iterator[str]:
    mark = curve.mark
    if curve.interval and np.isfinite(curve.interval[0]).any():
        span = "4:2:($5-$4):(0)" if horizontal else "1:4:(0):($5-$4)"
        yield f'using {span} with vectors nohead lw {THIN_WIDTH} lc rgb "{mark.colour}"'
    if mark.dash is not None:
        yield f"using 1:($2) with lines {_line(mark)}"
    for hollow in np.unique(curve.hollow[np.isfinite(curve.y)]) if mark.marker else ():
        for style in _points(mark, hollow):
            yield f"using 1:($3 == {int(hollow)} ? $2 : NaN) with points {style}"


def _block(index: int, panel: int, layer: parts.Layer) -> str:
    if isinstance(layer, parts.Bars):
        label, columns = layer.label, {"x": layer.x, "bottom": layer.bottom, "top": layer.top}
    elif isinstance(layer, parts.Cells):
        y, x = np.indices(layer.values.shape, dtype=float)
        label, columns = "cells", {"x": x.ravel(), "y": y.ravel(), "value": layer.values.ravel()}
    else:
        label, columns = (
            layer.label,
            {"x": layer.x, "y": layer.y, "hollow": layer.hollow.astype(float)},
        )
        columns |= dict(zip(("low", "high"), layer.interval or (), strict=False))
    rows = (
        " ".join(f"{value:.10g}" for value in row) for row in zip(*columns.values(), strict=True)
    )
    head = f"# index {index}, panel {panel + 1}: {' '.join(label.split())}\n# {' '.join(columns)}"
    return "\n".join([head, *(row.replace("nan", "NaN") for row in rows)])
