"""A figure with everything that is written beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from headway_plot.figures import captions, charts
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.figure import Figure
from headway_plot.figures.marks import Palette
from headway_plot.tables import Table


@dataclass(frozen=True)
class Sheet:
    #: Of its files.
    name: str
    #: The heading under which a report shows it.
    subject: str
    title: str
    caption: str
    figure: Figure
    table: Table
    #: The points that it shows, and their metric, by which a finding links to it.
    rows: Sequence[int] = ()
    metric: str = ""


def of_plan(plan: FigurePlan, palette: Palette) -> Sheet:
    figure = charts.describe(plan, palette)
    return Sheet(
        plan.name, plan.recipe.subject, captions.title(plan), captions.caption(plan, figure),
        figure, captions.table(plan), plan.points.rows.tolist(), plan.recipe.metric,
    )  # fmt: skip
