"""Turns the options of a command into a selection of points and the recipes to draw."""

import argparse
import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from headway_plot import labels
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.figure import Scale
from headway_plot.figures.recipes import LIBRARY, Recipe, standard
from headway_plot.figures.scales import ScaleOptions, of_categories
from headway_plot.figures.sheet import Sheet
from headway_plot.points import AXES, Mask, Points
from headway_results import HeadwayError, schema, suggestion, units

#: A custom figure with no --x is drawn along the first of these that is swept.
SWEEPS = ("size_bytes", "count", "work_spec", "poll_interval_us", "ranks", "in_flight", "threads")
CUSTOM_ONLY = ("x", "series", "panels", "colour", "name")


def column(name: str, among: Iterable[str], option: str) -> str:
    """The column that is called `name`, or whose option is: `size` is size_bytes."""
    known = {schema.without_unit(c).lower(): c for c in among}
    known |= {c.lower(): c for c in among}
    for wanted in (name.strip().lower(), name.strip().lower().replace("-", "_")):
        if wanted in known:
            return known[wanted]
    raise HeadwayError(f"{option}: no such column as '{name}'; {suggestion(name, known)}")


def selected(points: Points, conditions: Sequence[str], libraries: Sequence[str]) -> Points:
    """The points of any `--library` that meet every `--where`."""
    known = dict.fromkeys([*points.distinct("library"), *points.distinct("mpi")])
    for name in libraries:
        if name not in known:
            raise HeadwayError(
                f"--library: no library is called '{name}'; {suggestion(name, known)}"
            )
    keep = points.has("library", *libraries or known) | points.has("mpi", *libraries)
    for condition in conditions:
        match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
        if not match:
            raise HeadwayError(f"--where {condition}: write COLUMN=VALUES or COLUMN!=VALUES")
        name = column(match[1], [*AXES, *schema.TEXTS, "run"], "--where")
        values = [match[3]] if match[3] in points.distinct(name) else match[3].split(",")
        meets = np.any([_matching(points, name, value.strip()) for value in values], axis=0)
        keep &= meets if match[2] == "=" else ~meets
    if not keep.any():
        raise HeadwayError(f"no point meets --where {' and '.join(conditions)}")
    return points[keep]


def _matching(points: Points, name: str, value: str) -> Mask:
    if name == "flags" and value in schema.ADVICE:
        return points.flagged(value)
    if name == "status" and value in schema.STATUSES:
        return points.has(name, value)
    if value and (name in schema.NUMERIC_AXES or name == "work_spec"):
        low, _, high = value.partition("..")
        ends = [units.parse(end, schema.AXES[name]) for end in (low, high or low)]
        if ends[0] is None or ends[1] is None:
            raise HeadwayError(f"--where: '{value}' is not a value or range of {name}")
        meets = (points.numbers(name) >= ends[0]) & (points.numbers(name) <= ends[1])
        if name == "work_spec":
            meets &= points.has("work_unit", "x" if value.lower().endswith("x") else "us")
    else:
        pattern = value.casefold()
        meets = points.test(
            name, lambda t: t == value or fnmatch.fnmatchcase(t.casefold(), pattern)
        )
    if not meets.any():
        present = labels.listing([labels.value(name, text) for text in points.distinct(name)])
        raise HeadwayError(
            f"--where: no point has {name} '{value}'; the run has {present or 'none'}"
        )
    return meets


def recipes(
    points: Points | None, options: argparse.Namespace, sheets: Sequence[Sheet] = ()
) -> list[Recipe]:
    """The custom figure if --y is given, and otherwise the standard ones.

    `sheets` are the figures that need no recipe, which --only may name too.
    """
    if options.y:
        if points is None:
            raise HeadwayError("--y draws a column of results, and a trace has none")
        found = [_custom(points, options)]
    else:
        for name in CUSTOM_ONLY:
            if getattr(options, name):
                raise HeadwayError(f"--{name} describes a figure of your own, which needs --y too")
        found = _only([] if points is None else standard(points), options.only, sheets)
    return [
        replace(
            recipe,
            x=replace(
                _scale_options(recipe.x, options.x_scale, options.x_range, "--x-range"),
                label=options.x_label,
            ),
            y=replace(
                _scale_options(recipe.y, options.y_scale, options.y_range, "--y-range"),
                label=options.y_label,
            ),
            title=options.title,
        )
        for recipe in found
    ]


def chosen_sheets(sheets: Sequence[Sheet], options: argparse.Namespace) -> list[Sheet]:
    """Those that --only names, with the title, labels and range that were asked for.

    Their values run along x, and their categories along y.
    """
    found = []
    for sheet in sheets:
        if options.y or not sheet.name.startswith(_prefixes(options.only)):
            continue
        x, y = sheet.figure.x, sheet.figure.y
        limits = _scale_options(ScaleOptions(), None, options.y_range, "--y-range").limits
        low, high = limits or (x.low, x.high)
        x = replace(x, label=options.y_label or x.label, low=low, high=high)
        figure = replace(
            sheet.figure, x=x, y=replace(y, label=options.x_label), title=options.title
        )
        found.append(
            replace(sheet, figure=figure, title=options.title.removesuffix(".") or sheet.title)
        )
    return found


def labelled(
    plans: Sequence[FigurePlan], sheets: Sequence[Sheet], renamings: Sequence[str]
) -> tuple[list[FigurePlan], list[Sheet]]:
    """With each OLD=NEW of `--label`, where OLD is a name that one of the figures prints."""
    if not renamings:
        return list(plans), list(sheets)
    groups = [
        [plan.label(part, columns) for part in plan.points.split(columns)]
        for plan in plans
        for columns in (plan.series_columns, plan.panel_columns, plan.category_columns)
        if columns
    ]
    for sheet in sheets:
        groups += [_categories(sheet.figure.y), [key.label for key in sheet.figure.legend]]
    printed, names = list(dict.fromkeys(name for group in groups for name in group)), {}
    for renaming in renamings:
        old = max(
            (name for name in printed if renaming.startswith(f"{name}=")), key=len, default=""
        )
        names[old] = renaming[len(old) + 1 :].strip()
        if not old or not names[old]:
            known = labels.listing([f"'{name}'" for name in printed], "or", most=40)
            raise HeadwayError(
                f"--label {renaming}: write OLD=NEW, where OLD is {known or 'a name'}"
            )
    if any(len({names.get(name, name) for name in group}) < len(set(group)) for group in groups):
        raise HeadwayError("--label gives two parts of a figure the same name")
    plans = [replace(plan, recipe=replace(plan.recipe, names=names)) for plan in plans]
    return plans, [_renamed(sheet, names) for sheet in sheets]


def _categories(scale: Scale) -> list[str]:
    return [scale.text(at) for at in scale.swept]


def _renamed(sheet: Sheet, names: dict[str, str]) -> Sheet:
    figure, table = sheet.figure, sheet.table
    y = of_categories([names.get(name, name) for name in _categories(figure.y)], figure.y.label)
    legend = [replace(key, label=names.get(key.label, key.label)) for key in figure.legend]
    rows = [
        [[replace(cell, text=names.get(cell.text, cell.text)) for cell in cells] for cells in row]
        for row in table.rows
    ]
    return replace(
        sheet, figure=replace(figure, y=y, legend=legend), table=replace(table, rows=rows)
    )


def _prefixes(only: str | None) -> tuple[str, ...]:
    return tuple(prefix.strip() for prefix in (only or "").split(","))


def _only(usual: list[Recipe], only: str | None, sheets: Sequence[Sheet]) -> list[Recipe]:
    prefixes = _prefixes(only)
    names = [recipe.name for recipe in usual] + [sheet.name for sheet in sheets]
    for prefix in filter(None, prefixes):
        if not any(name.startswith(prefix) for name in names):
            raise HeadwayError(
                f"--only: no figure is called '{prefix}'; there are {', '.join(names)}"
            )
    return [recipe for recipe in usual if recipe.name.startswith(prefixes)]


def _scale_options(
    usual: ScaleOptions, scale: str | None, text: str | None, option: str
) -> ScaleOptions:
    options = replace(usual, log=scale == "log") if scale else usual
    if not text:
        return options
    ends = [
        next((v for kind in ("size", "work") if (v := units.parse(end, kind)) is not None), None)
        for end in text.split("..")
    ]
    if len(ends) != 2 or ends[0] is None or ends[1] is None or ends[0] >= ends[1]:
        raise HeadwayError(f"{option} {text}: write LOW..HIGH, such as 0..1 or 1K..4M")
    if ends[0] <= 0 and scale == "log":
        raise HeadwayError(f"{option} {text}: a logarithmic scale must start above 0")
    return ScaleOptions(log=options.log if ends[0] > 0 else False, limits=(ends[0], ends[1]))


def _axes(text: str | None, option: str) -> tuple[str, ...]:
    groups = [
        schema.DESIGN_AXES if name == "design" else (column(name, AXES, option),)
        for name in filter(None, (text or "").split(","))
    ]
    return tuple(dict.fromkeys(axis for group in groups for axis in group))


def _custom(points: Points, options: argparse.Namespace) -> Recipe:
    if options.only:
        raise HeadwayError("--only chooses among the standard figures, so it cannot go with --y")
    metric = column(
        options.colour or options.y, points.metrics, "--colour" if options.colour else "--y"
    )
    series, panels = _axes(options.series, "--series"), _axes(options.panels, "--panels")
    recipe = Recipe(
        options.name or f"custom-{metric}", "", (), metric,
        along=tuple(axis for axis in SWEEPS if axis not in (*series, *panels)),
        series=(series,) if series else (LIBRARY, schema.DESIGN_AXES),
        panels=panels or None,
    )  # fmt: skip
    if not panels or not series:
        recipe = replace(recipe, series=tuple(g for g in recipe.series if not set(g) & set(panels)))
    if options.x in points.metrics and not options.colour:
        return replace(recipe, against=options.x)
    across = _axes(options.x, "--x")
    vertical = _axes(options.y, "--y") if options.colour else ()
    placed = [*across, *vertical, *series, *panels]
    if twice := [axis for axis in placed if placed.count(axis) > 1]:
        raise HeadwayError(f"{twice[0]} is given two roles; an axis can have only one")
    if options.colour:
        if len(across) != 1 or len(vertical) != 1 or series:
            raise HeadwayError("--colour draws a heat map: give one axis each to --x and --y")
        return replace(recipe, chart="heat", along=across, against=vertical[0], series=())
    if len(across) == 1 and across[0] in (*schema.NUMERIC_AXES, "work_spec"):
        return replace(recipe, along=across)
    return replace(recipe, chart="dots", categories=across) if across else recipe
