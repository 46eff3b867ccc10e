"""The colour, marker and dash of each library, setting and design."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from headway_plot.figures.figure import SHAPES, SOLID, Mark
from headway_plot.points import Points
from headway_results import schema

#: Okabe and Ito's colours, then darker ones of Paul Tol's: both made for colour-blind readers.
COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#3b3b3b",
    "#332288", "#882255", "#56b4e9", "#117733", "#999933", "#aa4499",
)  # fmt: skip
DASHES = (SOLID, (4.0, 1.5), (5.0, 1.2, 1.0, 1.2), (2.0, 2.0), (8.0, 2.0), (1.0, 3.0))
#: A family keeps its mark from run to run. Its second version takes the next free one.
FAMILIES = ("mpich", "openmpi", "mvapich", "intel")


def mark(slot: int) -> Mark:
    """The first 36 slots differ in marker or dash, so they can be told apart in greyscale."""
    shapes = len(SHAPES)
    lap = slot // (shapes * len(DASHES))
    return Mark(
        colour=COLOURS[slot % len(COLOURS)],
        marker=SHAPES[(slot + lap) % shapes],
        dash=DASHES[slot // shapes % len(DASHES)],
    )


#: The columns and values that name a series, without the empty ones.
Name = tuple[tuple[str, str], ...]


class Palette:
    """Hands out marks with the whole run in view, so that selecting rows changes none."""

    def __init__(self, everything: Points) -> None:
        self._everything = everything
        self._slots: dict[tuple[str, ...], dict[Name, int]] = {}
        settings = everything.split(["setting"])
        usual_first = sorted((part.text("setting") for part in settings), key=_unusual)
        self._settings = {setting: at for at, setting in enumerate(usual_first)}

    def mark(self, series: Points, columns: Sequence[str]) -> Mark:
        """A library has a colour and a setting a dash. Dots have no dash, so markers differ too."""
        if tuple(columns) != ("library",):
            return mark(self._slot(series, columns))
        slot, setting = self._slot(series, ["mpi"]), self._settings[series.text("setting")]
        if len(self._settings) == 1:
            return mark(slot)
        marker, dash = SHAPES[(slot + setting) % len(SHAPES)], DASHES[setting % len(DASHES)]
        return replace(mark(slot), marker=marker, dash=dash)

    def _slot(self, series: Points, columns: Sequence[str]) -> int:
        # A design has the same mark whether or not its figure also compares back ends.
        is_design = all(column in schema.DESIGN_AXES for column in columns)
        family = (*(c for c in columns if c != "rma"), "rma") if is_design else tuple(columns)
        if family not in self._slots:
            self._slots[family] = self._assign(family, is_design)
        slots, name = self._slots[family], _name(series, [c for c in family if c in columns])
        return slots.setdefault(name, max(slots.values()) + 1)

    def _assign(self, family: tuple[str, ...], is_design: bool) -> dict[Name, int]:
        """Where several designs prefer one slot, as poll intervals do, the commonest gets it."""
        uses: Counter[Name] = Counter()
        for part in self._everything.split(family):
            uses[_name(part, family)] += len(part) if is_design else 0
        owners: dict[int, Name] = {}
        # Names with the family's leading column choose first: the others belong to other figures.
        for name in sorted(uses, key=lambda name: (not dict(name).get(family[0]), -uses[name])):
            if (slot := _preferred_slot(name)) is not None:
                owners.setdefault(slot, name)
        slots = {name: slot for slot, name in owners.items()}
        free = (slot for slot in itertools.count() if slot not in owners)
        # The nameless series is seldom drawn, so it chooses last.
        rest = sorted((name for name in uses if name not in slots), key=lambda name: not name)
        return slots | dict(zip(rest, free, strict=False))


def _unusual(setting: str) -> bool:
    """The library as it comes is drawn solid."""
    return setting.lower() not in ("", "default", "plain")


def _name(points: Points, columns: Sequence[str]) -> Name:
    """The `mpi` back end is the library itself, as is an operation with no back end."""
    pairs = ((column, points.text(column)) for column in columns)
    return tuple(pair for pair in pairs if pair[1] and pair != ("rma", "mpi"))


def _preferred_slot(name: Name) -> int | None:
    """The slot that a library or design has in every run. The relay's lines are dashed."""
    column, text = name[0] if name else ("", "")
    if column in ("library", "mpi"):
        letters = "".join(filter(str.isalpha, text.lower())).replace("impi", "intel", 1)
        return next((i for i, family in enumerate(FAMILIES) if letters.startswith(family)), None)
    choices = schema.CHOICES.get(column, [])
    if text not in choices:
        return None
    return choices.index(text) % len(SHAPES) + len(SHAPES) * (("rma", "relay") in name)
