"""Draws figures on every core, and writes their files."""

import gc
import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from headway_plot import latex, tables
from headway_plot.figures.figure import Figure
from headway_plot.figures.sheet import Sheet
from headway_plot.paper import Paper
from headway_plot.renderers import draw_gnuplot, draw_matplotlib, sizing
from headway_results import HeadwayError

#: Login nodes have many cores, and many users.
MOST_WORKERS = 4
CHECKSUM_LINE = "# Written by Headway, which will not replace this file once it is edited. "


@dataclass(frozen=True)
class Output:
    directory: Path
    formats: Sequence[str]
    renderers: Sequence[str]
    paper: Paper


@dataclass(frozen=True)
class Drawing:
    """A figure that was drawn."""

    sheet: Sheet
    width: float
    height: float
    files: list[Path]


@contextmanager
def drawing(sheets: Sequence[Sheet], output: Output) -> Iterator[Iterator[Drawing]]:
    """Other processes draw while the caller goes on. To take a drawing is to wait for it."""
    if "gnuplot" in output.renderers:
        draw_gnuplot.find()
        for sheet in sheets:
            _refuse_edited(output.directory / "gnuplot" / f"{sheet.name}.gp")
    names, figures = [sheet.name for sheet in sheets], [sheet.figure for sheet in sheets]
    workers = max(1, min(MOST_WORKERS, os.cpu_count() or 1, len(sheets)))
    pool = ProcessPoolExecutor(workers, initializer=_reduce_garbage_collection)
    try:
        drawn = pool.map(partial(_draw, output), names, figures)
        for sheet in sheets:
            write_table(sheet.table, output)
        yield (
            _with_latex(Drawing(sheet, *result), output.paper)
            for sheet, result in zip(sheets, drawn, strict=True)
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _with_latex(drawn: Drawing, paper: Paper) -> Drawing:
    """Writes the float that includes it, beside each renderer's files."""
    sheet, wide = drawn.sheet, drawn.width > paper.column
    for folder in {file.parent for file in drawn.files}:
        text = latex.figure(sheet.name, folder.name, sheet.title, sheet.caption, wide)
        write(folder / f"{sheet.name}.tex", text)
    return drawn


def write(path: Path, contents: str | bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    except OSError as error:
        raise HeadwayError(f"cannot write {path}: {error.strerror}") from error
    return path


def write_table(table: tables.Table, output: Output) -> None:
    write(output.directory / "tables" / f"{table.name}.md", tables.markdown(table))
    write(output.directory / "tables" / f"{table.name}.tex", latex.table(table, output.paper))


def _reduce_garbage_collection() -> None:
    """Frozen, what a worker inherits is neither searched for garbage nor copied."""
    gc.freeze()
    gc.set_threshold(100_000)


def _draw(output: Output, name: str, figure: Figure) -> tuple[float, float, list[Path]]:
    """Returns the figure's size, and its files."""
    files, layout = [], sizing.size(figure, output.paper)
    if "gnuplot" in output.renderers:
        script, data = draw_gnuplot.sources(name, figure, layout)
        write(output.directory / "gnuplot" / f"{name}.dat", data)
        path = write(output.directory / "gnuplot" / f"{name}.gp", _with_checksum(script.encode()))
        files += draw_gnuplot.render(path, output.formats)
    if "matplotlib" in output.renderers:
        for suffix, contents in draw_matplotlib.render(figure, layout, output.formats).items():
            files.append(write(output.directory / "figures" / f"{name}.{suffix}", contents))
    return layout.width, layout.height, files


def _with_checksum(script: bytes) -> bytes:
    return f"{CHECKSUM_LINE}{hashlib.sha256(script).hexdigest()[:12]}\n".encode() + script


def _refuse_edited(script: Path) -> None:
    if script.exists() and (old := script.read_bytes()) != _with_checksum(old.partition(b"\n")[2]):
        raise HeadwayError(f"{script} was edited: move it with its data, or choose another --out")
