"""The arguments of `headway plot` and `headway report`. Nothing heavy is imported for --help."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

FORMATS = ("pdf", "svg", "png")
MOST_FIGURES = 60


def _formats(text: str) -> list[str]:
    formats = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    for name in formats:
        if name not in FORMATS:
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(FORMATS)}")
    return formats


def count(text: str, most: int = 1_000_000) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= most):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {most:,}")
    return int(text)


def with_ranges_attached(words: Iterable[str]) -> list[str]:
    """argparse takes -1..1 for an option, unless it is written as in --y-range=-1..1."""
    attached: list[str] = []
    for word in words:
        if attached and re.fullmatch(r"--[a-z-]+ -[\d.].*\.\..*", f"{attached[-1]} {word}"):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


# fmt: off
def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="RUN", help="run directories, CSV files or traces")
    # The harness, which can find or build a headway-bench, puts a function here.
    parser.set_defaults(describe_trace=None)
    add("--out", type=Path, metavar="DIR",
        help="where to write (default: the run's directory; NAME-plots beside NAME.csv or a "
             "trace NAME; headway-plots for several)")
    add("--where", action="append", default=[], metavar="COLUMN=VALUES",
        help="use only these rows, as in op=isend,put or size=1K..1M or 'library!=Open*'; "
             "may be repeated")
    add("--library", action="append", default=[], metavar="NAME",
        help="use only this library, named as it is printed or without its setting; "
             "may be repeated")
    add("--rename", action="append", default=[], metavar="OLD=NEW",
        help="call a library by another name; may be repeated")
    add("--style", choices=("ieee", "acm"), default="ieee",
        help="whose column widths to use (default: %(default)s)")
    add("--width", choices=("auto", "column", "page"), default="auto",
        help="auto, the default, is a column for one panel and the page for more")
    add("--format", type=_formats, default=list(FORMATS), metavar="LIST",
        help="any of pdf,svg,png (default: all)")
    add("--max-figures", type=count, default=MOST_FIGURES, metavar="N",
        help="draw no more than this many (default: %(default)s)")


def add_plot_arguments(parser: argparse.ArgumentParser) -> None:
    add_report_arguments(parser)
    add = parser.add_argument
    add("--renderer", choices=("matplotlib", "gnuplot", "both"), default="matplotlib",
        help="gnuplot also leaves each figure's script and data (default: %(default)s)")
    add("--only", metavar="NAMES",
        help="only the figures whose names start so, as in pww-overlap,fence")
    for axis, what in (("x", "swept axis"), ("y", "measured value")):
        add(f"--{axis}-scale", choices=("log", "linear"), help=f"the scale of the {what}")
        add(f"--{axis}-range", metavar="LOW..HIGH", help=f"the limits of the {what}")
        add(f"--{axis}-label", default="", metavar="TEXT", help=f"the label of the {what}")
    add("--title", default="", metavar="TEXT", help="stands above a figure and opens its caption")
    add("--label", action="append", default=[], metavar="OLD=NEW",
        help="call a series, a panel or a category by another name; may be repeated")

    add = parser.add_argument_group(
        "a figure of your own", "Name columns as in the CSV, or as options of headway-bench."
    ).add_argument
    add("--y", metavar="COLUMN", help="the metric to draw")
    add("--x", metavar="COLUMNS",
        help="a numeric axis or a metric gives lines; other axes give a dot chart")
    add("--series", metavar="AXES", help="a line for each; `design` stands for every design axis")
    add("--panels", metavar="AXES", help="a panel for each; any other axis makes more figures")
    add("--colour", "--color", metavar="METRIC", help="a heat map over the axes --x and --y")
    add("--name", help="the start of the files' names")
# fmt: on
