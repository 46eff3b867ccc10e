"""Measured points, and the ways to select and group them.

Figures make many small selections, so a selection is only an array of row numbers.
Each axis is stored as codes into its sorted values, which makes every grouping come out in the
order that a reader expects, whatever the order of the rows. pandas does the grouping.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from headway_results import HeadwayError, designs, forms, reading, schema, units

if TYPE_CHECKING:
    from pandas.core.groupby import SeriesGroupBy

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

AXES = tuple(schema.AXES)
#: A wide interval speaks for itself, and a few stalls leave the typical value as it is.
NO_DOUBT = {"noisy", "heavy-tail"}


@dataclass(frozen=True)
class Coded:
    """A column of texts. `values` holds what each text is worth, NaN for a word."""

    codes: Ints
    texts: list[str]
    values: Floats


@dataclass(frozen=True)
class Points:
    coded: Mapping[str, Coded]
    metrics: Mapping[str, Floats]
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Mask | Ints | list[int] | slice) -> "Points":
        return Points(self.coded, self.metrics, self.rows[which])

    def at(self, rows: ArrayLike) -> "Points":
        """The points with these row numbers, from the whole run."""
        return Points(self.coded, self.metrics, np.array(rows, dtype=np.int64))

    def codes(self, column: str) -> Ints:
        return self.coded[column].codes[self.rows]

    def numbers(self, column: str) -> Floats:
        if column in self.metrics:
            return self.metrics[column][self.rows]
        return self.coded[column].values[self.codes(column)]

    def interval(self, metric: str) -> tuple[Floats, Floats]:
        """The ends of a metric's 95% interval; NaN if it has none."""
        ends = schema.interval(metric)
        if not ends:
            return np.full(len(self), np.nan), np.full(len(self), np.nan)
        return self.numbers(ends[0]), self.numbers(ends[1])

    def text(self, column: str, at: int = 0) -> str:
        coded = self.coded[column]
        return str(coded.texts[coded.codes[self.rows[at]]])

    def distinct(self, column: str) -> list[str]:
        """The column's values in order, without the empty one."""
        texts = self.coded[column].texts
        return [texts[code] for code in sorted(set(self.codes(column).tolist())) if texts[code]]

    def test(self, column: str, passes: Callable[[str], bool]) -> Mask:
        verdicts = np.array([passes(text) for text in self.coded[column].texts])
        return verdicts[self.codes(column)]

    def has(self, column: str, *texts: str) -> Mask:
        return self.test(column, texts.__contains__)

    def without_usual_forms(self) -> "Points":
        """Empties each axis that these points leave at its default. Only some operations have it,
        so it would otherwise set them apart."""
        rows = len(self.coded["op"].codes)
        empty = Coded(np.zeros(rows, np.int64), [""], np.full(1, np.nan))
        usual = [axis for axis, cell in forms.DEFAULTS.items() if self.distinct(axis) == [cell]]
        return Points({**self.coded, **dict.fromkeys(usual, empty)}, self.metrics, self.rows)

    def kernels(self) -> Mask:
        return ~self.has(schema.KERNEL_AXIS, "")

    def flagged(self, flag: str) -> Mask:
        return self.test("flags", lambda text: flag in text.split())

    def doubts(self) -> list[str]:
        """The flags that question a value."""
        return sorted({flag for text in self.distinct("flags") for flag in text.split()} - NO_DOUBT)

    def doubted(self) -> Mask:
        return self.test("flags", lambda text: bool(set(text.split()) - NO_DOUBT))

    def varying(self, columns: Iterable[str]) -> list[str]:
        return [column for column in columns if column in self._varying]

    @cached_property
    def _varying(self) -> set[str]:
        swept = [name for name, coded in self.coded.items() if len(coded.texts) > 1]
        codes = np.array([self.codes(name) for name in swept], ndmin=2)
        return set(compress(swept, (codes != codes[:, :1]).any(axis=1)))

    def _keys(self, columns: Iterable[str]) -> list[Ints]:
        """pandas pays for each key, so the first holds as many columns as it has room for."""
        keys, room = [np.zeros(len(self), np.int64)], 2**62
        for column in self.varying(columns):
            size = len(self.coded[column].texts)
            if room := room // size:
                keys[0] = keys[0] * size + self.codes(column)
            else:
                keys.append(self.codes(column))
        return keys

    def grouped(self, columns: Iterable[str], values: Any) -> "SeriesGroupBy[Any, Any]":
        """A value for each point, grouped by these columns in their sorted order."""
        return pd.Series(values).groupby(self._keys(columns))

    def ids(self, columns: Iterable[str]) -> Ints:
        """Numbers from 0 for the combinations of these columns."""
        return np.asarray(self.grouped(columns, self.rows).ngroup(), np.int64)

    def count(self, columns: Iterable[str]) -> int:
        return combinations(key.tolist() for key in self._keys(columns))

    def firsts(self, columns: Iterable[str]) -> "Points":
        """One point for each combination of these columns."""
        return self.at(self.grouped(columns, self.rows).first())

    def split(self, columns: Iterable[str]) -> list["Points"]:
        return self.split_by(*self._keys(columns))

    def split_by(self, *keys: Ints | Floats) -> list["Points"]:
        groups = pd.Series(self.rows).groupby(list(keys), dropna=False).indices
        return [self[np.asarray(places)] for _, places in sorted(groups.items())]

    def spread(self, column: str, within: Iterable[str]) -> Ints:
        """For each point, how many values of `column` its group has, the empty one aside."""
        filled = np.where(self.has(column, ""), np.nan, self.codes(column))
        return self.grouped(within, filled).transform("nunique").to_numpy()


def combinations(columns: Iterable[Sequence[object]]) -> int:
    """How many different rows there are. For a few rows, a set is far quicker than pandas."""
    return len(set(zip(*columns, strict=True)))


def others(*columns: str) -> list[str]:
    """Every axis but these."""
    return [axis for axis in AXES if axis not in columns]


def from_results(frame: pd.DataFrame) -> Points:
    """The points of `reading.load`, sorted, and known to differ from one another in some axis."""
    frame = with_work_spelt_alike(frame)
    reading.refuse_repeats(frame)
    frame["work_unit"] = frame["work_spec"].str.lstrip("0123456789.e+-")
    frame["ideal_speedup"] = frame["speedup"] * frame["total_us"] / frame["ideal_us"]
    texts = (*AXES, *schema.TEXTS, "work_unit", "run", "mpi")
    coded = {name: _encode(frame[name]) for name in texts}
    metrics = {
        name: frame[name].to_numpy(dtype=float)
        for name in frame.columns
        if name not in coded and pd.api.types.is_float_dtype(frame[name])
    }
    points = Points(coded, metrics, np.arange(len(frame)))
    coded["benchmark"] = _encode(frame["benchmark"], points[points.kernels()].distinct("benchmark"))
    return points[np.argsort(points.ids(AXES))]


def with_work_spelt_alike(frame: pd.DataFrame) -> pd.DataFrame:
    """`2ms` and `2000us` are the same."""
    firsts = frame.drop_duplicates("work_spec")
    for text, file, line in firsts[["work_spec", "file", "line"]].to_numpy():
        if text and units.parse(text, "work") is None:
            raise HeadwayError(f"{file}, line {line}: work_spec {text!r} is not 2ms or 1.5x")
    spellings = {text: designs.spelling("work_spec", text) for text in firsts["work_spec"]}
    return frame.assign(work_spec=frame["work_spec"].map(spellings))


def _encode(cells: pd.Series, last: Sequence[str] = ()) -> Coded:
    column = str(cells.name)
    choices = schema.CHOICES.get(column, last)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if column in schema.NUMERIC_AXES:
        values = distinct.to_numpy(dtype=float)
        texts = ["" if np.isnan(value) else f"{value:.15g}" for value in values]
    else:
        texts = [str(text) for text in distinct]
        is_work = column == "work_spec"
        values = np.array([units.parse(t, "work") if is_work else None for t in texts], dtype=float)
    order = sorted(range(len(texts)), key=lambda i: _sort_key(choices, texts[i], values[i]))
    return Coded(np.argsort(order)[codes], [texts[i] for i in order], values[order])


def _sort_key(choices: Sequence[str], text: str, value: float) -> tuple[Any, ...]:
    """Empty first; then numbers by value, words, and the choices in their order."""
    if not text:
        return (0,)
    if not np.isnan(value):
        return (1, text.endswith("x"), value)
    if text in choices:
        return (3, choices.index(text))
    return (2, re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold()), text)
