"""Turns the points of a plan into the description of a figure."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from headway_plot import labels
from headway_plot.figures import scales
from headway_plot.figures.arrange import FigurePlan
from headway_plot.figures.figure import (
    DOTTED,
    GUIDE,
    INK,
    NO_VALUE,
    Bars,
    Cells,
    Curve,
    Figure,
    Key,
    Layer,
    Mark,
    Panel,
    Scale,
)
from headway_plot.figures.marks import Palette
from headway_plot.points import Floats, Mask, Points
from headway_results import units

GUIDES = {"overlap": (0.0, 1.0), "speedup": (1.0,)}
#: From the bottom of a bar to its top. Neighbours differ in lightness too.
PHASES = {"post": "#0072b2", "work": "#d9d9d9", "polls": "#e69f00", "wait": "#7a2e00"}
PHASE_COLUMNS = ["post_us", "test_us", "wait_us", "total_us"]
DOUBTED = Key("in doubt", Mark(GUIDE, "circle"), hollow=True)
DOUBT_MARK = Mark(INK, "circle", scale=0.55)
NEGATIVE = Mark(INK, units.MINUS)
MISSING = Mark(INK, units.TIMES)
#: Shares of the colour scale: past the first a cell has a minus sign, past the second a white one.
CLEARLY_NEGATIVE = -0.1
DARK = -0.8


def describe(plan: FigurePlan, palette: Palette) -> Figure:
    return replace(CHARTS[plan.chart](plan, palette), title=plan.recipe.title)


def _panels(plan: FigurePlan, layers: Callable[[Points], list[Layer]]) -> list[Panel]:
    columns = plan.panel_columns
    return [
        Panel(plan.label(part, columns) if columns else "", layers(part))
        for part in plan.points.split(columns)
    ]


def _symbols(label: str, mark: Mark, x: Floats, y: Floats, hollow: bool = False) -> list[Layer]:
    return [Curve(label, mark, x, y, np.full(len(x), hollow))] if len(x) else []


def _value_scale(plan: FigurePlan) -> Scale:
    recipe, points = plan.recipe, plan.points
    metrics = [recipe.metric, *(plan.ideal or ())[:1]]
    values = np.concatenate([points.numbers(metric) for metric in metrics])
    ends = np.concatenate(points.interval(recipe.metric))
    scale = scales.of_values(recipe.metric, values, ends, recipe.y)
    return replace(scale, label=plan.metric_label)


class _Series:
    """What lines and dots share: a value with its interval at each place, for each series."""

    def __init__(self, plan: FigurePlan, palette: Palette) -> None:
        self.plan, self.palette = plan, palette
        self.scale = _value_scale(plan)
        self.columns = plan.series_columns
        self.horizontal = plan.chart == "dots"

    def key(self, series: Points) -> Key:
        mark = self.palette.mark(series, self.plan.series)
        label = self.plan.label(series, self.columns)
        return Key(label, replace(mark, dash=None) if self.horizontal else mark)

    def layers(self, series: Points, places: Floats) -> list[Layer]:
        recipe, scale, key = self.plan.recipe, self.scale, self.key(series)
        values = series.numbers(recipe.metric)
        low, high = (end.clip(scale.low, scale.high) for end in series.interval(recipe.metric))
        drawn = np.where(values > 0, values, np.nan) if scale.base else values
        curve = Curve(key.label, key.mark, *self._xy(places, drawn), series.doubted(), (low, high))
        layers: list[Layer] = [curve]
        if ideal := self.plan.ideal:
            spots = self._xy(places, series.numbers(ideal[0]))
            layers[:0] = _symbols(ideal[1], self._ideal_mark(key.mark.colour), *spots)
        arrows = "←→" if self.horizontal else "↓↑"
        for beyond, share, arrow in zip(self._beyond(values), (0.04, 0.96), arrows, strict=True):
            spots = self._xy(places[beyond], np.full(beyond.sum(), scale.at(share)))
            layers += _symbols("off the scale", Mark(key.mark.colour, arrow, scale=1.6), *spots)
        return layers

    def figure(self, places: Scale, panels: list[Panel]) -> Figure:
        points, recipe = self.plan.points, self.plan.recipe
        legend = [self.key(series) for series in points.split(self.columns) if self.columns]
        if ideal := self.plan.ideal:
            legend.append(Key(ideal[1], self._ideal_mark(INK)))
        legend += [DOUBTED] * bool(points.doubted().any())
        x, y = (self.scale, places) if self.horizontal else (places, self.scale)
        guides = GUIDES.get(recipe.metric, ())
        return Figure(x, y, panels, legend, self.horizontal, guides, notes=self._notes())

    def _xy(self, places: Floats, values: Floats) -> tuple[Floats, Floats]:
        return (values, places) if self.horizontal else (places, values)

    def _ideal_mark(self, colour: str) -> Mark:
        return Mark(colour, "|", scale=1.6) if self.horizontal else Mark(colour, dash=DOTTED)

    def _beyond(self, values: Floats) -> tuple[Mask, Mask]:
        return values < self.scale.low, values > self.scale.high

    def _notes(self) -> list[str]:
        points, metric = self.plan.points, self.plan.recipe.metric
        notes = ["Bars are 95% intervals."] * bool(np.isfinite(points.interval(metric)[0]).any())
        values = points.numbers(metric)
        below, above = (values[beyond] for beyond in self._beyond(values))
        reach = [f"down to {labels.quantity(metric, below.min())}"] if len(below) else []
        reach += [f"up to {labels.quantity(metric, above.max())}"] if len(above) else []
        return notes + [f"Arrows mark values off the scale, {' and '.join(reach)}."] * bool(reach)


def _lines(plan: FigurePlan, palette: Palette) -> Figure:
    recipe, points, along = plan.recipe, plan.points, plan.along[0]
    series = _Series(plan, palette)
    if recipe.against:
        values = points.numbers(recipe.against)
        scale = scales.of_values(recipe.against, values, values, recipe.x)
        place: Callable[[Floats], Floats] = np.asarray
    else:
        scale, place = scales.of_axis(points, along, recipe.x)
        scale = replace(scale, label=plan.along_label)

    def layers(panel: Points) -> list[Layer]:
        curves = [part[np.argsort(part.codes(along))] for part in panel.split(plan.series)]
        across = recipe.against or along
        return [layer for c in curves for layer in series.layers(c, place(c.numbers(across)))]

    figure = series.figure(scale, _panels(plan, layers))
    if recipe.against:
        swept = points.distinct(along)
        sweep = " to ".join(labels.value(along, text) for text in (swept[0], swept[-1]))
        figure.notes.insert(
            0, f"Each line follows the {labels.uncapitalised(plan.along_label)} ({sweep})."
        )
    return figure


def _dots(plan: FigurePlan, palette: Palette) -> Figure:
    points, columns = plan.points, plan.along_columns
    series = _Series(plan, palette)
    depth = points.count(plan.series)
    offsets = (points.ids(plan.series) - (depth - 1) / 2) * 0.8 / depth
    places = dict(zip(points.rows, points.ids(plan.along) + offsets, strict=True))

    def layers(panel: Points) -> list[Layer]:
        return [
            layer
            for part in panel.split(plan.series)
            for layer in series.layers(part, np.array([places[row] for row in part.rows]))
        ]

    names = [plan.label(part, columns) for part in points.split(plan.along)]
    return replace(
        series.figure(scales.of_categories(names, plan.recipe.x.label), _panels(plan, layers)),
        depth=depth,
    )


def _steps(plan: FigurePlan, part: Points, column: str) -> Floats:
    """Where some of a plan's points stand on a scale of steps."""
    return np.searchsorted(np.unique(plan.points.codes(column)), part.codes(column)).astype(float)


def _heat(plan: FigurePlan, _: Palette) -> Figure:
    recipe, points, along = plan.recipe, plan.points, plan.along[0]
    values = points.numbers(recipe.metric)
    colours = scales.diverging(recipe.metric, values, recipe.y)
    clearly_negative = CLEARLY_NEGATIVE * colours.high
    shape = points.count([recipe.against]), points.count([along])

    def layers(panel: Points) -> list[Layer]:
        x, y = _steps(plan, panel, along), _steps(plan, panel, recipe.against)
        value, doubted = panel.numbers(recipe.metric), panel.doubted()
        negative, missing = value < clearly_negative, np.isnan(value)
        dark = value < DARK * colours.high
        # A cell that was never run is grey too: left white, it would read as zero.
        grid = np.full(shape, np.nan)
        grid[y.astype(int), x.astype(int)] = value
        return [
            Cells(grid),
            *_symbols("below zero", NEGATIVE, x[negative & ~dark], y[negative & ~dark]),
            *_symbols("below zero", replace(NEGATIVE, colour="#ffffff"), x[dark], y[dark]),
            *_symbols("no result", MISSING, x[missing], y[missing]),
            *_symbols("in doubt", DOUBT_MARK, x[doubted], y[doubted] + 0.27, hollow=True),
        ]

    panels = _panels(plan, layers)
    legend = [Key("below zero", NEGATIVE)] * bool((values < clearly_negative).any())
    legend += _symbol_keys(points, values)
    legend += [Key("not run", Mark(NO_VALUE))] * (len(points) < len(panels) * math.prod(shape))
    beyond = bool(((values < colours.low) | (values > colours.high)).any())
    low, high = (labels.quantity(recipe.metric, v) for v in (np.nanmin(values), np.nanmax(values)))
    return Figure(
        scales.of_steps(points, along, plan.along_label),
        scales.of_steps(points, recipe.against),
        panels,
        legend,
        colours=colours,
        notes=[f"Values run from {low} to {high}, past the end colours."] * beyond,
    )


def _symbol_keys(points: Points, values: Floats) -> list[Key]:
    keys = [Key("in doubt", DOUBT_MARK, hollow=True)] * bool(points.doubted().any())
    return keys + [Key("no result", MISSING)] * bool(np.isnan(values).any())


def phase_shares(points: Points) -> dict[str, Floats]:
    """Each phase's share of the total time. Work is what the calls leave of it."""
    post, wait = points.numbers("post_us"), points.numbers("wait_us")
    polls = np.nan_to_num(points.numbers("test_us"))
    work = points.numbers("total_us") - post - polls - wait
    # The phases are separate medians, less the timer's cost, so one can fall just below zero.
    times = np.array([post, work, polls, wait]).clip(min=0)
    whole = times.sum(axis=0)
    return dict(zip(PHASES, times / np.where(whole > 0, whole, np.nan), strict=True))


def _phases(plan: FigurePlan, _: Palette) -> Figure:
    points, along = plan.points, plan.along[0]
    shares = phase_shares(points)
    present = [phase for phase in PHASES if (shares[phase] > 0).any()]

    def layers(panel: Points) -> list[Layer]:
        x, parts = _steps(plan, panel, along), phase_shares(panel)
        tops = np.cumsum([parts[phase] for phase in present], axis=0)
        missing, doubted = np.isnan(parts["work"]), panel.doubted()
        bars: list[Layer] = [
            Bars(phase, PHASES[phase], x[~missing], (top - parts[phase])[~missing], top[~missing])
            for phase, top in zip(present, tops, strict=True)
        ]
        bars += _symbols("no result", MISSING, x[missing], np.full(missing.sum(), 0.5))
        return bars + _symbols(
            "in doubt", DOUBT_MARK, x[doubted], np.full(doubted.sum(), 1.04), True
        )

    return Figure(
        scales.of_steps(points, along, plan.along_label),
        Scale(plan.recipe.y.label or "Share of the total time", 0, 1.08, "{:.0%}".format),
        _panels(plan, layers),
        [Key(phase, Mark(PHASES[phase])) for phase in present]
        + _symbol_keys(points, shares["work"]),
    )


CHARTS = {"lines": _lines, "dots": _dots, "heat": _heat, "phases": _phases}
