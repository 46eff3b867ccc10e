"""Measured points, and the ways to select and group them.

Figures and findings make many small selections, so a selection is only an array of row numbers.
Each axis is stored as codes into its sorted values, which makes every grouping come out in the
order that a reader expects, whatever the order of the rows.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headway_results import HeadwayError, reading, schema, units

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

    def at(self, rows: Sequence[int]) -> "Points":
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

    def kernels(self) -> Mask:
        return ~self.has(schema.KERNEL_AXIS, "")

    def flagged(self, *flags: str) -> Mask:
        """The points with one of these flags, or with any if none is named."""
        return self.test("flags", lambda text: any(not flags or f in flags for f in text.split()))

    def flags(self) -> list[str]:
        return sorted({flag for text in self.distinct("flags") for flag in text.split()})

    def doubts(self) -> list[str]:
        """The flags that question a value."""
        return [flag for flag in self.flags() if flag not in NO_DOUBT]

    def doubted(self) -> Mask:
        return self.test("flags", lambda text: bool(set(text.split()) - NO_DOUBT))

    def varying(self, columns: Iterable[str]) -> list[str]:
        return [c for c in columns if len(self.coded[c].texts) > 1 and np.ptp(self.codes(c)) > 0]

    def ids(self, columns: Iterable[str]) -> Ints:
        """Numbers from 0 for the combinations of these columns, in sorted order."""
        ids, bound = np.zeros(len(self), np.int64), 1
        for column in columns:
            count = len(self.coded[column].texts)
            if bound * count > 2**62:
                ids, bound = np.unique(ids, return_inverse=True)[1], len(self)
            if count > 1:
                ids, bound = ids * count + self.codes(column), bound * count
        return np.unique(ids, return_inverse=True)[1]

    def count(self, columns: Iterable[str]) -> int:
        return int(self.ids(columns).max(initial=-1)) + 1

    def firsts(self, columns: Iterable[str]) -> "Points":
        """One point for each combination of these columns."""
        return self[np.unique(self.ids(columns), return_index=True)[1]]

    def split(self, columns: Iterable[str]) -> list["Points"]:
        return self.split_by(self.ids(columns))

    def split_by(self, keys: Ints) -> list["Points"]:
        order = np.argsort(keys, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        return [self[part] for part in parts if len(part)]

    def spread(self, column: str, within: Iterable[str]) -> Ints:
        """For each point, how many values of `column` its group has, the empty one aside."""
        within = list(within)
        groups = self.ids(within)
        firsts = np.unique(self.ids([*within, column]), return_index=True)[1]
        filled = firsts[~self[firsts].has(column, "")]
        return np.bincount(groups[filled], minlength=len(self))[groups]


def others(*columns: str) -> list[str]:
    """Every axis but these."""
    return [axis for axis in AXES if axis not in columns]


def from_results(frame: pd.DataFrame) -> Points:
    """The points of `reading.load`, sorted, and known to differ from one another in some axis."""
    spellings = {text: _work(text, frame) for text in frame["work_spec"].unique()}
    frame = frame.assign(work_spec=frame["work_spec"].map(spellings))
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
    coded["library"] = _encode(_libraries_by_run(points, frame))
    return points[np.argsort(points.ids(AXES))]


def _work(text: str, frame: pd.DataFrame) -> str:
    """One spelling for each amount of work: `2ms` and `2000us` are the same."""
    if not text:
        return text
    amount = units.parse(text, "work")
    if amount is None:
        row = frame[frame["work_spec"] == text].iloc[0]
        raise HeadwayError(
            f"{row['file']}, line {row['line']}: work_spec {text!r} is not 2ms or 1.5x"
        )
    return f"{amount:.12g}{'x' if text.lower().endswith('x') else 'us'}"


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


def _libraries_by_run(points: Points, frame: pd.DataFrame) -> pd.Series:
    """Where two runs measured the same point, the library's name says which run is which."""
    ids = points.ids(AXES)
    clashing = points.has("library", *points[np.bincount(ids)[ids] > 1].distinct("library"))
    return frame["library"].mask(clashing, frame["library"] + " (" + frame["run"] + ")")
