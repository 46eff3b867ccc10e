"""Divides points among figures, panels and series, so that none is pooled with another."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from headway_plot import labels
from headway_plot.figures.recipes import LIBRARY, Group, Recipe
from headway_plot.paper import EM, MOST_HEIGHT, Paper, lines, wrapped
from headway_plot.points import AXES, Mask, Points, others
from headway_results import schema

MOST_PANELS = 12
MOST_SERIES = 12
#: The height in points that a dot chart's legend and axis leave to its panels.
DOTS_HEIGHT = MOST_HEIGHT - 90
#: A size is held near this one, at which few libraries send a message eagerly.
LARGE_SIZE = 100 * 1024
#: When panels are too many, the axes that stand last here are the first to become figures.
PANEL_ORDER = tuple(
    dict.fromkeys(
        ["library", *schema.PROGRESS_AXES, "benchmark", "op", *schema.TRANSFER_AXES, *AXES[::-1]]
    )
)


@dataclass(frozen=True)
class FigurePlan:
    """The points of one figure, and the role of every axis in it."""

    recipe: Recipe
    points: Points
    chart: str
    along: Group  # the swept axis, or the columns of a dot chart's categories
    series: Group
    panels: Group
    name: str = ""

    @cached_property
    def panel_columns(self) -> list[str]:
        """The columns in a panel's title. Libraries come last, so that each has a grid column."""
        return sorted(labels.distinguishing(self.points, self.panels), key=lambda c: c == "library")

    @cached_property
    def series_columns(self) -> list[str]:
        needed = labels.distinguishing(self.points, self.series, keep=self.series[:1])
        # A design that only follows from the series is named too, if there are two of it.
        placed = (*self.series, *self.panels, *self.along)
        needed += [c for c in schema.DESIGN_AXES if c not in placed and self.points.distinct(c)[1:]]
        return [axis for axis in AXES if axis in needed]

    @cached_property
    def along_columns(self) -> list[str]:
        if self.chart != "dots":
            return list(self.along)
        # aggregate, strided and schedule are named after the axis that they compare.
        filled = [column for column in self.along if self.points.distinct(column)]
        return (
            labels.distinguishing(self.points, self.along, keep=self.recipe.benchmarks)
            or filled[:2]
        )

    @property
    def category_columns(self) -> list[str]:
        return self.along_columns if self.chart == "dots" else []

    @property
    def along_label(self) -> str:
        along = self.along[0]
        own = self.recipe.x.label * (self.chart == "heat" or not self.recipe.against)
        return own or labels.axis(self.points, along, self.recipe.along_labels.get(along, ""))

    @property
    def metric_label(self) -> str:
        recipe = self.recipe
        return recipe.y.label or recipe.metric_label or labels.title(recipe.metric)

    @property
    def ideal(self) -> tuple[str, str] | None:
        """The recipe's, if any point has one."""
        ideal = self.recipe.ideal
        return ideal if ideal and np.isfinite(self.points.numbers(ideal[0])).any() else None

    def label(self, points: Points, columns: Sequence[str], at: int = 0) -> str:
        """What a series, a panel or a category is called."""
        name = labels.name(points, columns, at) or "default"
        return self.recipe.names.get(name, name)


def dot_columns(paper: Paper) -> int:
    """How many panels of a dot chart stand side by side."""
    return 1 if paper.span == "column" else 3


def dot_names(names: Sequence[str], paper: Paper, is_wide: bool = False) -> list[str]:
    """A dot chart's categories, wrapped to leave room for the dots."""
    room = max(0.55 * paper.column, 0.4 * paper.width(True) * is_wide)
    return [wrapped(name, EM, room) for name in names]


def dot_height(series: int, names: Sequence[str], paper: Paper, is_wide: bool = False) -> float:
    """Of each category of a dot chart, in points."""
    return max(
        3.4 * series + 3, 1.25 * EM * lines(*dot_names(names, paper, is_wide)) + 2 + 4 * is_wide
    )


def choose(
    points: Points, recipes: Sequence[Recipe], most: int, paper: Paper
) -> tuple[list[FigurePlan], int]:
    """At most `most` plans, and how many were left out. Each recipe's fullest go first."""
    by_recipe = [plans_of(points, recipe, paper) for recipe in recipes]
    fullest = [sorted(plans, key=lambda plan: -len(plan.points)) for plans in by_recipe]
    turns = [plan for turn in itertools.zip_longest(*fullest) for plan in turn if plan]
    chosen = {id(plan) for plan in turns[:most]}
    plans = [plan for plans in by_recipe for plan in plans if id(plan) in chosen]
    return plans, len(turns) - len(plans)


def left_out_note(count: int) -> str:
    return f"Not drawn: {count:,} more. Select rows with --where, or raise --max-figures."


def plans_of(points: Points, recipe: Recipe, paper: Paper) -> list[FigurePlan]:
    """Every figure that a recipe makes of these points."""
    points = _held(_drawable(points, recipe), recipe).without_usual_forms()
    found: list[FigurePlan] = []
    for along in recipe.along if recipe.chart != "dots" else ():
        if not points.varying([along]):
            continue
        swept = _swept(points, recipe, along)
        plans = _plans_along(points[swept], recipe, along)
        found += _named([part for plan in plans for part in _divide(plan, paper)])
        points = points[~swept]
    if recipe.categories and len(points):
        found += _named(list(_divide(_dot_plan(points, recipe), paper)))
    return found


def _drawable(points: Points, recipe: Recipe) -> Points:
    """Points with a value, and those that leave a gap among them."""
    if recipe.benchmarks:
        points = points[points.has("benchmark", *recipe.benchmarks)]
    if recipe.kernels:
        points = points[points.kernels()]
    valued = np.isfinite(points.numbers(recipe.needs or recipe.metric))
    in_a_curve = points.grouped(others(*recipe.along), valued).transform("any").to_numpy()
    in_a_curve = in_a_curve & (recipe.chart != "dots")
    return points[valued | in_a_curve | points.has("status", *schema.FAILURES)]


def _held(points: Points, recipe: Recipe) -> Points:
    """Leaves each sweep of a held axis at the value that the run uses most, or the middle one."""
    for column in recipe.held if len(points) else ():
        rest = others(column, "library", *recipe.along)
        codes = points.codes(column)
        off_centre = np.abs(codes - (codes.max() + codes.min()) / 2)
        if column == "size_bytes":
            off_centre = np.abs(np.log1p(points.numbers(column)) - math.log(LARGE_SIZE))
        rank = np.lexsort((codes, off_centre, -np.bincount(codes)[codes]))
        best = points[rank].grouped(rest, pd.Series(codes[rank], rank)).transform("first")
        points = points[
            (points.spread(column, rest) <= 2) | (codes == best.sort_index().to_numpy())
        ]
    return points


def _linked_axes(along: str) -> Group:
    """Axes that may change along a curve: more ranks take more nodes."""
    return {"ranks": ("nodes",), "nodes": ("ranks",)}.get(along, ())


def _swept(points: Points, recipe: Recipe, along: str) -> Mask:
    free = [along, *_linked_axes(along), "library"]
    free += schema.DESIGN_AXES if recipe.chart == "lines" else ()
    unit = ["work_unit"] if "work_spec" in (along, recipe.against) else []
    swept = (points.spread(along, others(*free) + unit) > 1) & ~points.has(along, "")
    if recipe.chart == "heat":
        swept &= points.spread(recipe.against, others(*free, recipe.against) + unit) > 1
        swept &= ~points.has(recipe.against, "")
    return np.asarray(swept)


def _plans_along(points: Points, recipe: Recipe, along: str) -> Iterator[FigurePlan]:
    placed = (along, recipe.against) if recipe.chart == "heat" else (along,)
    for part in points.split(["work_unit"] if "work_spec" in placed else []):
        for curves, free in _curve_families(part, along):
            series = _series(curves, recipe.series, placed)
            panels = tuple(others(*placed, *free, *series, *_implied_axes(curves, series, placed)))
            yield FigurePlan(recipe, curves, recipe.chart, (along,), series, panels)


def _implied_axes(points: Points, series: Group, placed: Group) -> list[str]:
    """Design axes that follow from the series, as each back end has its own default fence."""
    if not series or series[0] not in schema.DESIGN_AXES:
        return []
    candidates = points.varying(c for c in schema.DESIGN_AXES if c not in (*series, *placed))
    implied = [column for column in candidates if points.spread(column, series).max() <= 1]
    return implied if points.count(others(*implied)) == len(points) else []


def _curve_families(points: Points, along: str) -> list[tuple[Points, Group]]:
    """Frees the axes linked to `along` wherever that puts no two points at one place."""
    free = _linked_axes(along)
    if points.count(others(*free)) == len(points):
        return [(points, free)]
    by_density = points.split_by(points.numbers("ranks") / points.numbers("nodes"))
    if sum(part.count(others(along, *free)) for part in by_density) < points.count(others(along)):
        return [(part, free) for part in by_density]
    return [(points, ())]


def _dot_plan(points: Points, recipe: Recipe) -> FigurePlan:
    categories = recipe.categories
    series = _series(points, recipe.series if recipe.chart == "dots" else (LIBRARY,), categories)
    panels = tuple(others(*categories, *series))
    return FigurePlan(recipe, points, "dots", categories, series, panels)


def _series(points: Points, groups: Sequence[Group], placed: Group) -> Group:
    usable = [tuple(column for column in group if column not in placed) for group in groups]
    varied = (group for group in usable if points.varying(c for c in group if c != "rma"))
    return next(varied, usable[0] if usable else ())


def _divide(plan: FigurePlan, paper: Paper) -> Iterator[FigurePlan]:
    """Splits a plan until each part can be read, and leaves out parts with nothing to show."""
    values = plan.points.numbers(plan.recipe.metric)
    standard_time = plan.recipe.subject and plan.recipe.metric.endswith("_us")
    if not (np.abs(values) > 0 if standard_time else np.isfinite(values)).any():
        return
    parts = _parts(plan, paper)
    if len(parts) == 1:
        yield plan
    else:
        for part in parts:
            yield from _divide(replace(plan, points=part), paper)


def _parts(plan: FigurePlan, paper: Paper) -> list[Points]:
    points, wanted = plan.points, plan.recipe.panels
    if wanted is not None:
        unwanted = points.varying(column for column in plan.panels if column not in wanted)
        if apart := [column for column in unwanted if points.spread(column, wanted).max() > 1]:
            return points.split(apart)
    most, most_categories = MOST_PANELS, len(points)
    if plan.chart == "dots":
        heads = points.firsts(plan.along)
        names = [labels.name(heads, plan.along_columns, at) for at in range(len(heads))]
        category = dot_height(points.count(plan.series), names, paper)
        most_categories = max(1, int(DOTS_HEIGHT / category))
        rows = max(1, int(DOTS_HEIGHT / (len(names) * category + 25)))
        most = min(most, rows * dot_columns(paper))
    if points.count(plan.panels) > most:
        return _fewer_panels(points, plan.panels, most)
    if points.count(plan.series) > MOST_SERIES:
        return _pages(points, plan.series, MOST_SERIES)
    return _pages(points, plan.along, most_categories)


def _fewer_panels(points: Points, panels: Group, most: int) -> list[Points]:
    """A figure for each value of the last axis, or for several if that would leave them bare."""
    kept = labels.distinguishing(points, [column for column in PANEL_ORDER if column in panels])
    moved = [kept.pop()]
    # An axis that only some operations have is part of the operation's name.
    if kept[-1:] == ["op"] and points.has(moved[0], "").any():
        moved.insert(0, kept.pop())
    together = most // points.count(kept)
    return _pages(points, moved, together) if together > 2 else points.split(moved)


def _pages(points: Points, columns: Sequence[str], most: int) -> list[Points]:
    """As few pages as hold at most `most` combinations each, about equally full."""
    if (count := points.count(columns)) <= most:
        return [points]
    return points.split_by(points.ids(columns) // math.ceil(count / math.ceil(count / most)))


def _named(found: list[FigurePlan]) -> list[FigurePlan]:
    """Names each plan after its recipe, its swept axis, and what sets it apart from the rest."""
    if not found:
        return []
    first = found[0]
    stem = first.recipe.name
    if first.chart != "dots" and (len(first.recipe.along) > 1 or first.recipe.categories):
        stem += "-by-" + schema.without_unit(first.along[0])
    everything = first.points.at(np.concatenate([plan.points.rows for plan in found]))
    varying = everything.varying(AXES)
    mixed = {column for plan in found for column in plan.points.varying(varying)}
    heads = everything.at([plan.points.rows[0] for plan in found])
    apart = labels.distinguishing(heads, [column for column in varying if column not in mixed])
    names = pd.Series([labels.slug(f"{stem} {labels.name(plan.points, apart)}") for plan in found])
    repeats = names.groupby(names).cumcount()
    names = names.mask(repeats > 0, names + "--" + (repeats + 1).astype(str))
    return [replace(plan, name=name) for plan, name in zip(found, names, strict=True)]
