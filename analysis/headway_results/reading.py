"""Reads run directories and CSV files, also those that a spreadsheet has saved."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from headway_results import HeadwayError, forms, launches, schema, texts, units
from headway_results.names import with_factors
from headway_results.runs import csv_path, read_text

DELIMITERS = ",;\t"
HEADER_WITHIN_LINES = 20
NUMBERS = ["point", *schema.NUMERIC_AXES, *schema.METRICS, *schema.COUNTS]
WHOLE = ["point", *schema.WHOLE_AXES, "samples", *schema.COUNTS]
TRUTH = {"true": True, "false": False, "": None}


@dataclass(frozen=True)
class Kind:
    """Of a table that Headway writes."""

    noun: str
    required: Sequence[str]
    #: The columns that must hold numbers.
    numbers: Sequence[str]


RESULTS = Kind("result", ("benchmark", "library", "status"), NUMBERS)


def load(paths: Sequence[str | Path]) -> pd.DataFrame:
    """The rows of several run directories or CSV files, as `read` gives them.

    `run` holds a short name for the path that a row came from, different for each path.
    """
    files = list({csv_path(path).resolve(): csv_path(path) for path in paths}.values())
    runs = _run_names(files)
    frames = [read(file).assign(run=run) for file, run in zip(files, runs, strict=True)]
    return pd.concat(frames, ignore_index=True)


def read(path: str | Path) -> pd.DataFrame:
    """One file's rows, with every column of the schema whether or not the file has it.

    Numeric axes and metrics are floats, NaN where empty; metrics are NaN unless the row is `ok`.
    The rest is text, "" where empty. A column that the schema lacks is numeric if all its cells
    are. `file` and `line` say where each row stands. The modules `names` and `launches` describe
    the columns `mpi`, `setting` and `launches`. The points that an interrupted run lacks have the
    status `missing`. An axis of `forms` that the file lacks has its default.
    """
    path = csv_path(path)
    own = _read_results(path)
    absent = dict.fromkeys(NUMBERS, np.nan) | dict.fromkeys(texts.COLUMNS, "")
    columns = {name: own[name] for name in own.columns}
    for axis in forms.DEFAULTS.keys() - columns.keys():
        columns[axis] = _column(forms.default_cells(own, axis).rename(axis), False, path, RESULTS)
    frame = pd.DataFrame({**absent, **columns, "file": str(path), "line": own.index})
    # A bare CSV of headway-bench has a core for each rank.
    frame = frame.fillna({"cores_per_rank": 1}).reset_index(drop=True)
    own_launches = pd.Series(launches.of_rows(frame, path), dtype=object)
    return with_factors(frame, path).assign(launches=own_launches)


def typed_table(path: str | Path) -> pd.DataFrame:
    """The file's own columns, with whole numbers and `verified` as types that may be missing."""
    path = csv_path(path)
    table = _read_results(path)
    if "verified" in table:
        _refuse(table["verified"], ~table["verified"].isin(TRUTH), path, "is not true or false")
        table["verified"] = table["verified"].map(TRUTH).astype("boolean")
    return table.astype({name: "Int64" for name in WHOLE if name in table}).reset_index(drop=True)


def refuse_repeats(frame: pd.DataFrame) -> None:
    """Figures and comparisons need one row for each point of a file."""
    keys = [*schema.AXES, "file"]
    repeats = frame[frame.duplicated(keys, keep=False)]
    for _, rows in repeats.groupby(keys, dropna=False, sort=False):
        raise HeadwayError(
            f"{rows['file'].iloc[0]}: lines {rows['line'].iloc[0]} and {rows['line'].iloc[1]} are "
            "the same point; restore the column that tells them apart, keep one, or let "
            "`headway run` repeat the launches and merge them"
        )


def read_columns(path: Path, kind: Kind) -> pd.DataFrame:
    """The file's own columns as floats and text, indexed by line number."""
    cells = _read_cells(path, kind)
    comma = _has_decimal_commas(cells, path, kind)
    return pd.DataFrame({name: _column(cells[name], comma, path, kind) for name in cells.columns})


def _read_results(path: Path) -> pd.DataFrame:
    frame = read_columns(path, RESULTS)
    for name in ("benchmark", "library"):
        _refuse(frame[name], frame[name] == "", path, "must not be empty")
    unknown = ~frame["status"].isin(schema.STATUSES)
    _refuse(frame["status"], unknown, path, f"is not {', '.join(schema.STATUSES)}")
    frame.loc[frame["status"] != "ok", frame.columns.intersection(schema.METRICS)] = np.nan
    return frame


def _run_names(files: Sequence[Path]) -> list[str]:
    whole = [Path(os.path.abspath(file)) for file in files]
    runs = [file.parent if file.name == "results.csv" else file.with_suffix("") for file in whole]
    if len(set(runs)) < len(runs):
        runs = whole
    if len({run.name for run in runs}) == len(runs):
        return [run.name for run in runs]
    root = Path(os.path.commonpath(runs)).parent
    return [str(run.relative_to(root)) for run in runs]


def _read_cells(path: Path, kind: Kind) -> pd.DataFrame:
    """The text of every cell, indexed by line number."""
    lines = io.StringIO(read_text(path, save_as="'CSV UTF-8'"))
    try:
        header, delimiter, header_line = _find_header(lines, path, kind)
        rows = dict(_rows(lines, header, delimiter, header_line, path, kind))
    except csv.Error as error:
        raise HeadwayError(f"{path} is not valid CSV: {error}") from error
    if not rows:
        raise HeadwayError(f"{path} has a header but no rows")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    return cells.loc[:, cells.columns != ""]


def _find_header(lines: Iterator[str], path: Path, kind: Kind) -> tuple[list[str], str, int]:
    for number, line in zip(range(1, HEADER_WITHIN_LINES + 1), lines, strict=False):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = _names(cells, kind)
            if sum(name in names for name in kind.required) > 1:
                _check_header(names, f"{path}, line {number}", kind)
                return names, delimiter, number
    wanted = ", ".join(kind.required[:3])
    raise HeadwayError(f"{path} is not a Headway {kind.noun}: no header names {wanted}")


def _names(cells: list[str], kind: Kind) -> list[str]:
    """Column names in the schema's spelling: `Size Bytes` is size_bytes."""
    plain = ["_".join(cell.lower().split()) for cell in cells]
    known = {*kind.numbers, *kind.required, *texts.COLUMNS}
    return [
        name if name in known else cell.strip() for name, cell in zip(plain, cells, strict=True)
    ]


def _check_header(names: list[str], where: str, kind: Kind) -> None:
    for name in kind.required:
        if name not in names:
            raise HeadwayError(f"{where}: the column '{name}' is missing")
    for name in filter(None, names):
        if names.count(name) > 1:
            raise HeadwayError(f"{where}: two columns are named '{name}'")


def _rows(
    lines: Iterator[str],
    header: list[str],
    delimiter: str,
    header_line: int,
    path: Path,
    kind: Kind,
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width, key = len(header), header.index(kind.required[0])
    for row in reader:
        line = header_line + reader.line_num
        if not "".join(row).strip():
            continue
        if len(row) < width or "".join(row[width:]).strip():
            raise HeadwayError(
                f"{path}, line {line}: {len(row)} cells, but the header has {width}; "
                "complete or remove the line"
            )
        # Files that were joined with `cat` repeat their header.
        if row[key].lower() != kind.required[0] or _names(row, kind) != header:
            yield line, row[:width]


def _has_decimal_commas(cells: pd.DataFrame, path: Path, kind: Kind) -> bool:
    """Whether commas mark decimals. Beside points they could as well group thousands."""
    names = [name for name in cells if name in kind.numbers]
    joined = {name: "".join(cells[name].to_numpy()) for name in names}
    comma = next((name for name in names if "," in joined[name]), None)
    if comma and any("." in text for text in joined.values()):
        advice = "save with one decimal mark and no thousands separators"
        problem = f"has a comma while other numbers have a point; {advice}"
        _refuse(cells[comma], cells[comma].str.contains(",", regex=False), path, problem)
    return comma is not None


def _column(cells: pd.Series, decimal_comma: bool, path: Path, kind: Kind) -> pd.Series:
    """One column, as numbers or as text. Each distinct cell is converted once."""
    name = str(cells.name)
    if name not in texts.COLUMNS:
        codes, distinct = pd.factorize(cells)
        stripped = [text.strip() for text in distinct.to_numpy()]
        numbers, wrong = _numbers(stripped, decimal_comma, whole=name in WHOLE)
        if name in kind.numbers:
            number = "whole number in plain digits" if name in WHOLE else "plain number"
            _refuse(cells, wrong[codes], path, f"is not a {number}")
        if not wrong.any() and (name in kind.numbers or any(stripped) or name.startswith("papi_")):
            return pd.Series(numbers[codes], cells.index)
    return texts.normalised(cells)


def _numbers(cells: list[str], decimal_comma: bool, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values of the cells, and which cells are neither empty nor a number."""
    marks = str.maketrans({units.MINUS: "-", ",": "." if decimal_comma else ","})
    plain = pd.Series([cell.translate(marks) for cell in cells])
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float)
    valid = np.isfinite(numbers)
    if whole:
        # 1.000 may be a thousand, and a spreadsheet's 1.07E+09 has lost digits.
        valid &= plain.str.fullmatch(r"\d{1,15}(\.0{1,2})?").to_numpy(dtype=bool)
    return numbers, ~valid & (plain != "").to_numpy()


def _refuse(cells: pd.Series, wrong: ArrayLike, path: Path, problem: str) -> None:
    """Names the first wrong cell, if there is one."""
    for line, text in cells[np.asarray(wrong)].items():
        raise HeadwayError(f"{path}, line {line}: {cells.name} {text!r} {problem}")
