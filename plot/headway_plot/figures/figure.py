"""The description of a figure. It says what is drawn, and a renderer lays it out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from headway_plot.points import Floats, Mask

#: The shapes that both renderers have, filled and hollow. Any other marker is one character.
SHAPES = ("circle", "square", "up", "diamond", "down", "pentagon")
#: Lengths of ink and gap, in line widths.
SOLID: tuple[float, ...] = ()
DOTTED = (1.0, 1.5)

INK = "#1a1a1a"
GRID = "#e3e3e3"
GUIDE = "#777777"
#: ColorBrewer's RdBu, from its low end to its high end.
DIVERGING = ("#b2182b", "#ef8a62", "#fddbc7", "#f7f7f7", "#d1e5f0", "#67a9cf", "#2166ac")
NO_VALUE = "#bdbdbd"
LINE_WIDTH = 0.9
THIN_WIDTH = 0.5
DPI = 300


@dataclass(frozen=True)
class Mark:
    colour: str
    marker: str | None = None
    dash: tuple[float, ...] | None = None  # None draws no line
    scale: float = 1.0


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    #: What a tick says.
    text: Callable[[float], str]
    #: The base of a logarithmic scale, or 0.
    base: int = 0
    #: The places of the swept values, or of the categories.
    swept: tuple[float, ...] = ()
    #: Ticks may stand only at `swept`.
    discrete: bool = False
    #: Ticks may stand only at whole numbers.
    whole: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along the scale each value stands, from 0 to 1."""
        amounts = np.asarray(values, dtype=float)
        if not self.base:
            return np.asarray((amounts - self.low) / (self.high - self.low))
        positive = np.where(amounts > 0, amounts, np.nan)
        return np.asarray(np.log(positive / self.low) / math.log(self.high / self.low))

    def at(self, share: float) -> float:
        """The value that stands this far along."""
        if self.base:
            return float(self.low * (self.high / self.low) ** share)
        return self.low + share * (self.high - self.low)


@dataclass(frozen=True)
class Curve:
    """Points in the order that a line joins them. NaN is a gap."""

    label: str
    mark: Mark
    x: Floats
    y: Floats
    hollow: Mask
    interval: tuple[Floats, Floats] | None = None


@dataclass(frozen=True)
class Bars:
    """In a horizontal figure they lie on their sides, and `x` is their place on the y axis."""

    label: str
    colour: str
    x: Floats
    bottom: Floats
    top: Floats


@dataclass(frozen=True)
class Cells:
    """Unit squares, `values[y, x]`, on the figure's colour scale; grey where it is NaN."""

    values: Floats


Layer = Curve | Bars | Cells
BAR_WIDTH = 0.8


@dataclass(frozen=True)
class Panel:
    title: str
    layers: list[Layer]


@dataclass(frozen=True)
class Key:
    """One entry of the legend. A mark with neither marker nor dash is a patch of colour."""

    label: str
    mark: Mark
    hollow: bool = False


@dataclass(frozen=True)
class Figure:
    x: Scale
    y: Scale
    panels: list[Panel]
    legend: list[Key]
    #: Values run along x, and y lists categories. Intervals and guides follow the values.
    horizontal: bool = False
    guides: tuple[float, ...] = ()
    colours: Scale | None = None
    #: How many marks stand above one another in each category of a horizontal figure.
    depth: int = 1
    #: It would like the page's width, even for one panel.
    is_wide: bool = False
    #: Drawn above the figure. A paper has the caption instead, so only the user gives one.
    title: str = ""
    #: Sentences for the caption on how to read the figure.
    notes: list[str] = field(default_factory=list)

    def rules(self, axis: str, ticks: list[float]) -> dict[str, list[float]]:
        """The places of the grid lines and guides across the `x` or `y` axis, by colour."""
        if self.horizontal and axis == "y":
            return {GRID: [tick + 0.5 for tick in ticks[:-1]]}
        if not isinstance(self.panels[0].layers[0], Curve):
            return {}
        has_values = axis == ("x" if self.horizontal else "y")
        return {GRID: ticks} | ({GUIDE: list(self.guides)} if has_values and self.guides else {})
