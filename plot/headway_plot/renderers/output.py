"""Chooses the figures of a run, draws them on every core, and writes their files."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from headway_plot import tables
from headway_plot.figures import captions, charts
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.figure import Figure
from headway_plot.figures.marks import Palette
from headway_plot.renderers import draw_gnuplot, draw_matplotlib
from headway_plot.renderers.layout import STYLES, lay_out
from headway_results import HeadwayError

#: Login nodes have many cores, and many users.
MOST_WORKERS = 4
CHECKSUM_LINE = "# Written by Headway, which will not replace this file once it is edited. "


@dataclass(frozen=True)
class Output:
    directory: Path
    formats: Sequence[str]
    renderers: Sequence[str]
    style: str
    span: str


@dataclass(frozen=True)
class Drawing:
    """A figure that was drawn."""

    plan: FigurePlan
    title: str
    caption: str
    width: float
    height: float
    files: list[Path]


def draw(plans: Sequence[FigurePlan], palette: Palette, output: Output) -> list[Drawing]:
    if "gnuplot" in output.renderers:
        draw_gnuplot.find()
        for plan in plans:
            _refuse_edited(output.directory / "gnuplot" / f"{plan.name}.gp")
    figures = [charts.describe(plan, palette) for plan in plans]
    workers = max(1, min(MOST_WORKERS, os.cpu_count() or 1, len(plans)))
    with ProcessPoolExecutor(workers) as pool:
        drawn = pool.map(partial(_draw, output), [plan.name for plan in plans], figures)
        for plan in plans:
            write_table(captions.table(plan), output.directory)
        drawings = [
            Drawing(plan, captions.title(plan), captions.caption(plan, figure), *result)
            for plan, figure, result in zip(plans, figures, drawn, strict=True)
        ]
    for drawing in drawings:
        for folder in {file.parent for file in drawing.files}:
            write(folder / f"{drawing.plan.name}.tex", _float(drawing, output, folder.name))
    return drawings


def write(path: Path, contents: str | bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    except OSError as error:
        raise HeadwayError(f"cannot write {path}: {error.strerror}") from error
    return path


def write_table(table: tables.Table, directory: Path) -> None:
    write(directory / "tables" / f"{table.name}.md", tables.markdown(table))
    write(directory / "tables" / f"{table.name}.tex", tables.latex(table))


def _draw(output: Output, name: str, figure: Figure) -> tuple[float, float, list[Path]]:
    """Returns the figure's size, and its files."""
    files = []
    if "gnuplot" in output.renderers:
        layout = lay_out(figure, draw_gnuplot.FONT, output.style, output.span)
        script, data = draw_gnuplot.sources(name, figure, layout)
        write(output.directory / "gnuplot" / f"{name}.dat", data)
        path = write(output.directory / "gnuplot" / f"{name}.gp", _with_checksum(script.encode()))
        files += draw_gnuplot.render(path, output.formats)
    if "matplotlib" in output.renderers:
        layout = lay_out(figure, draw_matplotlib.FONT, output.style, output.span)
        for suffix, contents in draw_matplotlib.render(figure, layout, output.formats).items():
            files.append(write(output.directory / "figures" / f"{name}.{suffix}", contents))
    return layout.width, layout.height, files


def _with_checksum(script: bytes) -> bytes:
    return f"{CHECKSUM_LINE}{hashlib.sha256(script).hexdigest()[:12]}\n".encode() + script


def _refuse_edited(script: Path) -> None:
    if script.exists() and (old := script.read_bytes()) != _with_checksum(old.partition(b"\n")[2]):
        raise HeadwayError(f"{script} was edited: move it with its data, or choose another --out")


def _float(drawing: Drawing, output: Output, folder: str) -> str:
    """The figure as a LaTeX float. It is drawn at its final size, so it is not scaled."""
    kind = "figure*" if drawing.width > STYLES[output.style][0] else "figure"
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering",
        rf"\includegraphics{{{folder}/{drawing.plan.name}}}",
        rf"\caption{{{tables.latex_text(f'{drawing.title}. {drawing.caption}')}}}",
        rf"\label{{fig:{drawing.plan.name}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
