"""What `headway plot` and `headway report` do."""

import argparse
from pathlib import Path

import pandas as pd

from headway_plot import choices, labels
from headway_plot.figures import arrange
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import standard
from headway_plot.paper import Paper
from headway_plot.points import Points, from_results, with_work_spelt_alike
from headway_plot.renderers import output
from headway_results import HeadwayError, counted, names, reading, recordings, runs


def plot(options: argparse.Namespace) -> int:
    everything, points = _points(_rows(options), options)
    renderers = ["matplotlib", "gnuplot"] if options.renderer == "both" else [options.renderer]
    target = _output(options, options.format, renderers)
    recipes = choices.recipes(points, options)
    plans, left_out = arrange.choose(points, recipes, options.max_figures, target.paper)
    if not plans:
        raise HeadwayError(f"nothing to draw: {_why_nothing(points, options)}")
    for drawing in output.draw(choices.labelled(plans, options.label), Palette(everything), target):
        for stem in dict.fromkeys(file.with_suffix("") for file in drawing.files):
            print(f"{stem}.{target.formats[0] if len(target.formats) == 1 else '*'}")
    if left_out:
        print(arrange.left_out_note(left_out))
    return 0


def report(options: argparse.Namespace) -> int:
    # Its statistics and templates are slow to import, and `plot` needs neither.
    from headway_plot.report import findings, page

    rows = _rows(options)
    everything, points = _points(rows, options)
    rows = rows.iloc[points.rows]
    contexts = [runs.read(path) for path in options.paths]
    recipes = standard(points)
    target = _output(options, list(dict.fromkeys([*options.format, "svg"])), ["matplotlib"])
    plans, left_out = arrange.choose(points, recipes, options.max_figures, target.paper)
    drawings = output.draw(plans, Palette(everything), target)
    found = findings.find(rows, contexts)
    for finding in found:
        for table in finding.tables:
            output.write_table(table, target)
    html = page.render(rows, found, drawings, left_out, contexts)
    path = output.write(target.directory / "report.html", html)

    print(findings.short(found))
    print(f"{counted(len(drawings), 'figure')} in {target.directory / 'figures'}")
    if left_out:
        print(arrange.left_out_note(left_out))
    print(f"Report: {path}")
    return 0


def _rows(options: argparse.Namespace) -> pd.DataFrame:
    """`label` keeps the name under which a library's launches are recorded."""
    rows = with_work_spelt_alike(recordings.named(reading.load(options.paths)))
    return names.renamed(names.apart_by_run(rows.assign(label=rows["library"])), options.rename)


def _points(rows: pd.DataFrame, options: argparse.Namespace) -> tuple[Points, Points]:
    """Every point, and those that --where selects."""
    everything = from_results(rows)
    return everything, choices.selected(everything, options.where, options.library)


def _output(options: argparse.Namespace, formats: list[str], renderers: list[str]) -> output.Output:
    first, *more = options.paths
    usual = first if first.is_dir() else first.parent / f"{first.stem}-plots"
    directory = options.out or (Path("headway-plots") if more else usual)
    return output.Output(directory, formats, renderers, Paper(options.style, options.width))


def _why_nothing(points: Points, options: argparse.Namespace) -> str:
    if not points.has("status", "ok").any():
        return "no point is ok; `headway report` lists the reasons"
    if options.y:
        return f"no point has a value of {options.colour or options.y} over a sweep of --x"
    return f"no such figure suits these points of {labels.listing(points.distinct('benchmark'))}"
