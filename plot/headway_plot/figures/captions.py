"""What goes with a figure: its title, its caption, and the table of its numbers."""

import math

import numpy as np
import pandas as pd

from headway_plot import labels, tables
from headway_plot.figures import conditions
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.charts import PHASE_COLUMNS
from headway_plot.figures.figure import Figure
from headway_plot.points import Points
from headway_plot.tables import Table
from headway_results import counted, schema, units

NO_VALUE = "\N{EN DASH}"
NO_VALUE_CAUSES = dict.fromkeys(
    ["done_us", "polls"], "The work ended before a poll saw the operation complete"
)


def title(plan: FigurePlan, phases: str = "Shares of the total time") -> str:
    recipe = plan.recipe
    if recipe.title:
        return recipe.title.removesuffix(".")
    text = phases if plan.chart == "phases" else plan.metric_label
    if plan.chart != "dots":
        axes = [plan.along_label] * (plan.chart == "heat" or not recipe.against)
        axes += [labels.title(recipe.against)] * bool(recipe.against)
        text += " against " + " and ".join(map(labels.uncapitalised, axes))
    return f"{recipe.subject}: {labels.uncapitalised(text)}" if recipe.subject else text


def caption(plan: FigurePlan, figure: Figure) -> str:
    """Everything that the figure does not say itself, and how to read it."""
    points, metric = plan.points, plan.recipe.metric
    sentences = conditions.sentences(plan) + figure.notes
    if doubts := points.doubts():
        sentences.append(f"Points in doubt are flagged {labels.listing(doubts, 'or')}.")
    ok = points.has("status", "ok")
    if gaps := int((~ok).sum()):
        sentences.append(f"There is no result at {counted(gaps, 'point')}.")
    if empty := int((ok & np.isnan(points.numbers(metric))).sum()):
        what = labels.uncapitalised(plan.metric_label)
        cause = NO_VALUE_CAUSES.get(metric, f"The {what} could not be resolved")
        sentences.append(f"{cause} at {counted(empty, 'point')}.")
    return " ".join(sentences)


def table(plan: FigurePlan) -> Table:
    """A row for each place in each panel, and a column for each series."""
    recipe, points = plan.recipe, plan.points
    keys = [key for key in (plan.panel_columns, plan.along_columns) if key]
    across = [recipe.against] if plan.chart == "heat" else plan.series_columns
    metrics = PHASE_COLUMNS if plan.chart == "phases" else [recipe.metric]
    if plan.chart == "lines" and recipe.against:
        metrics = [recipe.against, recipe.metric]
    if plan.ideal:
        metrics = [*metrics, plan.ideal[0]]
    place = [column for key in keys for column in key]
    index = [points.ids(place), points.ids(across)]
    cells = pd.DataFrame({metric: _values(points, metric) for metric in metrics}, index)
    wide = cells.unstack(fill_value="")

    heads, series = points.firsts(place), points.firsts(across)
    header = [_heading(key) for key in keys]
    names = [[plan.label(heads, key, at) for at in range(len(heads))] for key in keys]
    if plan.chart != "dots":
        along = plan.along[0]
        header[-1] = plan.along_label
        names[-1] = [labels.value(along, heads.text(along, at)) for at in range(len(heads))]
    columns = [(metric, at) for at in range(len(series)) for metric in metrics]
    for metric, at in columns:
        name = plan.label(series, across, at) if across else ""
        what = labels.title(metric) * (len(metrics) > 1 or not name)
        header.append(": ".join(filter(None, [name, what])))
    rows = [tables.row(*row) for row in zip(*names, *wide[columns].to_numpy().T, strict=True)]
    notes = conditions.sentences(plan)
    notes += ["Times are in microseconds."] * any(metric.endswith("_us") for metric in metrics)
    notes += ["Brackets hold 95% intervals."] * any(map(schema.interval, metrics))
    if doubts := points.doubts():
        notes.append(f"A dagger marks a value that is flagged {labels.listing(doubts, 'or')}.")
    caption = title(plan, phases="Time of each phase") + "."
    return Table(plan.name, caption, header, rows, note=" ".join(notes), grouped=len(keys) == 2)


def _heading(columns: list[str]) -> str:
    if len(columns) > 1 and set(columns) <= set(schema.DESIGN_AXES):
        return "Design"
    return labels.capitalised(", ".join(labels.title(column).lower() for column in columns))


def _values(points: Points, metric: str) -> list[str]:
    """Ratios have two decimals. The rest has three digits, and its interval as many decimals."""
    is_ratio = metric.endswith(("overlap", "availability", "speedup"))
    columns = (points.numbers(metric), *points.interval(metric), points.doubted())
    texts = []
    for at, (value, low, high, doubted) in enumerate(np.column_stack(columns).tolist()):
        if math.isnan(value):
            texts.append(points.text("status", at).removeprefix("ok") or NO_VALUE)
            continue
        decimals = 2 if is_ratio or not value else 2 - math.floor(math.log10(abs(value)))
        middle, *ends = (_fixed(number, min(max(decimals, 0), 3)) for number in (value, low, high))
        interval = "" if math.isnan(low + high) else f" [{', '.join(ends)}]"
        texts.append(middle + "†" * bool(doubted) + interval)
    return texts


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", units.MINUS)
