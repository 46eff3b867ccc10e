"""What goes with a figure: its title, its caption, and the table of its numbers."""

import numpy as np

from headway_plot import labels, tables
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.charts import PHASE_COLUMNS
from headway_plot.figures.figure import Figure
from headway_plot.points import Points, others
from headway_plot.tables import Table
from headway_results import counted, schema


def title(plan: FigurePlan) -> str:
    recipe = plan.recipe
    metric = recipe.metric_label or labels.title(recipe.metric)
    text = "Shares of the total time" if plan.chart == "phases" else metric
    if plan.chart != "dots":
        axes = [plan.along_label] * (plan.chart == "heat" or not recipe.against)
        axes += [labels.title(recipe.against)] * bool(recipe.against)
        text += " against " + " and ".join(map(labels.uncapitalised, axes))
    return f"{recipe.subject}: {labels.uncapitalised(text)}" if recipe.subject else text


def caption(plan: FigurePlan, figure: Figure) -> str:
    """Everything that the figure holds fixed, and how to read it."""
    points = plan.points
    shown = [*plan.panel_columns, *plan.series_columns, *plan.along_columns]
    shown += [plan.recipe.against] + ["benchmark"] * (len(plan.recipe.benchmarks) == 1)
    conditions = "; ".join(_conditions(points, others(*shown)))
    sentences = [f"{conditions}."] * bool(conditions) + figure.notes
    if flags := points.flags():
        sentences.append(f"Flagged points are {labels.listing(flags, 'or')}.")
    if gaps := int((~points.has("status", "ok")).sum()):
        sentences.append(f"No result (failed or skipped) at {counted(gaps, 'point')}.")
    return " ".join(sentences)


def _conditions(points: Points, columns: list[str]) -> list[str]:
    """Design axes that differ between the back ends are given for each."""
    differing = [c for c in columns if c in schema.DESIGN_AXES and len(points.distinct(c)) > 1]
    if "rma" in columns or len(points.distinct("rma")) < 2:
        differing = []
    found = labels.conditions(points, [column for column in columns if column not in differing])
    for backend in points.split(["rma"]):
        if settings := labels.conditions(backend, differing):
            found.append(f"{backend.text('rma') or 'otherwise'}: {', '.join(settings)}")
    return found


def table(plan: FigurePlan) -> Table:
    """A row for each place in each panel, and a column for each series."""
    recipe = plan.recipe
    keys = [plan.panel_columns, plan.along_columns]
    across = [recipe.against] if plan.chart == "heat" else plan.series_columns
    points = plan.points
    metrics = PHASE_COLUMNS if plan.chart == "phases" else [recipe.metric]
    if plan.chart == "lines" and recipe.against:
        metrics = [recipe.against, recipe.metric]
    lines, places = points.ids([*keys[0], *keys[1]]), points.ids(across)
    cells = np.full((lines.max() + 1, places.max() + 1, len(metrics)), "", dtype=object)
    for at, metric in enumerate(metrics):
        cells[lines, places, at] = _values(points, metric)

    heads, columns = points.firsts([*keys[0], *keys[1]]), points.firsts(across)
    header = [", ".join(map(labels.title, key)) for key in keys if key]
    for at in range(len(columns)):
        name = labels.name(columns, across, at)
        titles = [labels.title(metric) for metric in metrics]
        header += [name] if name and len(metrics) == 1 else [f"{name} {t}".strip() for t in titles]
    rows = [
        tables.row(*(labels.name(heads, key, at) for key in keys if key), *cells[at].ravel())
        for at in range(len(heads))
    ]
    note = "Brackets hold 95% intervals." * bool(schema.interval(recipe.metric))
    note += " † Flagged." * bool(points.flagged().any())
    return Table(plan.name, title(plan) + ".", header, rows, note=note.strip())


def _values(points: Points, metric: str) -> list[str]:
    texts = []
    columns = (points.numbers(metric), *points.interval(metric), points.flagged())
    for at, (value, low, high, flagged) in enumerate(zip(*columns, strict=True)):
        if np.isnan(value):
            texts.append(points.text("status", at).removeprefix("ok"))
            continue
        text = labels.quantity(metric, value) + "†" * bool(flagged)
        ends = (
            ""
            if np.isnan(low + high)
            else ", ".join(labels.quantity(metric, end) for end in (low, high))
        )
        texts.append(f"{text} [{ends}]" if ends else text)
    return texts
