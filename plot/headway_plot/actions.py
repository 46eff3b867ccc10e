"""What `headway plot` and `headway report` do."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from headway_plot import choices, labels, replays
from headway_plot.figures import arrange, sheet
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import Recipe, standard
from headway_plot.figures.sheet import Sheet
from headway_plot.paper import Paper
from headway_plot.points import Points, from_results, with_work_spelt_alike
from headway_plot.renderers import output
from headway_plot.report import findings
from headway_results import HeadwayError, counted, names, reading, recordings, runs, traces


@dataclass(frozen=True)
class _Input:
    """What the paths hold. Where all are traces, there are no rows and no points."""

    results: list[Path]
    programs: list[replays.Program]
    #: These two are what --where selects.
    rows: pd.DataFrame | None = None
    points: Points | None = None
    palette: Palette | None = None

    def plans(self, recipes: list[Recipe], most: int, paper: Paper) -> tuple[list[FigurePlan], int]:
        return arrange.choose(self.points, recipes, max(most, 0), paper) if self.points else ([], 0)

    def sheets(self, plans: list[FigurePlan]) -> list[Sheet]:
        return [sheet.of_plan(plan, self.palette) for plan in plans] if self.palette else []


def plot(options: argparse.Namespace) -> int:
    given, most = _read(options), options.max_figures
    renderers = ["matplotlib", "gnuplot"] if options.renderer == "both" else [options.renderer]
    target = _output(options, options.format, renderers)
    own = replays.sheets(given.programs)
    recipes = choices.recipes(given.points, options, own)
    own = choices.chosen_sheets(own, options)
    plans, left_out = given.plans(recipes, most - len(own), target.paper)
    if not (plans or own):
        raise HeadwayError(f"nothing to draw: {_why_nothing(given.points, options)}")
    left_out += len(own[most:])
    plans, own = choices.labelled(plans, own[:most], options.label)
    with output.drawing([*given.sheets(plans), *own], target) as pending:
        drawings = list(pending)
    for drawing in drawings:
        for stem in dict.fromkeys(file.with_suffix("") for file in drawing.files):
            print(f"{stem}.{target.formats[0] if len(target.formats) == 1 else '*'}")
    if left_out:
        print(arrange.left_out_note(left_out))
    return 0


def report(options: argparse.Namespace) -> int:
    # Its templates are slow to import, and `plot` does not need them.
    from headway_plot.report import page

    given, most = _read(options), options.max_figures
    contexts = [runs.read(path) for path in given.results]
    target = _output(options, list(dict.fromkeys([*options.format, "svg"])), ["matplotlib"])
    own = replays.sheets(given.programs)
    recipes = standard(given.points) if given.points else []
    plans, left_out = given.plans(recipes, most - len(own), target.paper)
    left_out += len(own[most:])
    sheets = [*given.sheets(plans), *own[:most]]
    with output.drawing(sheets, target) as pending:
        found = replays.answers(given.programs)
        if given.rows is not None:
            found = findings.find(given.rows, contexts, found)
        found += replays.launch_lines(given.programs)
        written = {sheet.table.name for sheet in sheets}
        for table in (each for finding in found for each in finding.tables):
            if table.name not in written:
                output.write_table(table, target)
        drawings = list(pending)
    bare = [program.name for program in given.programs if not program.choices]
    html = page.render(given.rows, found, drawings, left_out, contexts, bare)
    path = output.write(target.directory / "report.html", html)

    print(findings.short(found))
    print(f"{counted(len(drawings), 'figure')} in {target.directory / 'figures'}")
    if left_out:
        print(arrange.left_out_note(left_out))
    print(f"Report: {path}")
    return 0


def _is_trace(path: Path) -> bool:
    return traces.is_trace(path) and not (path / "results.csv").exists()


def _read(options: argparse.Namespace) -> _Input:
    recorded = list({path.resolve(): path for path in options.paths if _is_trace(path)}.values())
    results = [path for path in options.paths if not _is_trace(path)]
    if not results:
        for name in ("where", "library", "rename"):
            if getattr(options, name):
                raise HeadwayError(f"--{name} is for the rows of results, and a trace has none")
        return _Input([], replays.gather(None, recorded, options.describe_trace))
    rows = with_work_spelt_alike(recordings.named(reading.load(results)))
    # `label` keeps the name under which a library's launches are recorded.
    rows = names.renamed(names.apart_by_run(rows.assign(label=rows["library"])), options.rename)
    everything = from_results(rows)
    points = choices.selected(everything, options.where, options.library)
    rows = rows.iloc[points.rows]
    programs = replays.gather(rows, recorded, options.describe_trace)
    return _Input(results, programs, rows, points, Palette(everything))


def _output(options: argparse.Namespace, formats: list[str], renderers: list[str]) -> output.Output:
    first, *more = options.paths
    if _is_trace(first):
        first = first if first.name.strip(".") else first.resolve()
        usual = first.with_name(f"{first.name}-plots")
    else:
        usual = first if first.is_dir() else first.parent / f"{first.stem}-plots"
    directory = options.out or (Path("headway-plots") if more else usual)
    return output.Output(directory, formats, renderers, Paper(options.style, options.width))


def _why_nothing(points: Points | None, options: argparse.Namespace) -> str:
    if not points:
        return "the trace holds no call"
    if not points.has("status", "ok").any():
        return "no point is ok; `headway report` lists the reasons"
    if options.y:
        return f"no point has a value of {options.colour or options.y} over a sweep of --x"
    return f"no such figure suits these points of {labels.listing(points.distinct('benchmark'))}"
