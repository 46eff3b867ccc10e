"""A run directory of results format 1 opens in every later version.

data/format-1 is as release 0.1.0 wrote it, but for its programs, which are left out, and its
directory, which is written as `.`. It is never to be changed or measured again.
"""

import math
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import headway
from headway.storage.directory import RunDirectory
from headway.storage.manifest import check_format
from headway_results import merging, schema
from support.mpi import read_rows
from support.process import ROOT

pytest_plugins = ["support.harness"]

STORED = Path(__file__).with_name("data") / "format-1"


def test_it_loads_whole():
    table, stored = headway.load(STORED), read_rows(STORED / "results.csv")
    assert table["status"].value_counts().to_dict() == {"ok": 28, "skipped": 12}
    assert list(table) == list(stored[0])
    for row, cells in zip(table.to_dict("records"), stored, strict=True):
        for name, value in row.items():
            if isinstance(value, str):
                assert value == cells[name]
            elif name != "verified":
                assert value == float(cells[name]) if cells[name] else pd.isna(value)
    put = table.query("library == 'mpich' and sync == 'pscw' and size_bytes == 262144").squeeze()
    assert (put["rma"], put["comm_us"], put["overlap"]) == ("mpi", 17.336, 0.2266)
    assert table.query("benchmark == 'cg'")["speedup"].tolist() == [1, 0.9071, 1, 1.1987]
    assert "needs 2 ranks besides the ghosts" in set(table["reason"])


def test_it_is_reported(space):
    result = space.headway("report", STORED, "--out", "report", "--max-figures=1", "--format=svg")
    assert result.status == 0
    assert "Of 40 points, 28 were measured and 12 were skipped." in result.out
    page = (space.path / "report" / "report.html").read_text()
    for fact in ("Open MPI 4.1.4", "AMD EPYC", "median of 3 launches", "besides the ghosts"):
        assert fact in page


def test_its_libraries_are_compared(space):
    assert space.headway("compare", STORED, "--csv", "table.csv").status == 0
    rows = read_rows("table.csv")
    # Two times for each of 12 points of pww, and one for each of the kernel's two.
    assert len(rows) == 26
    (row,) = (row for row in rows if row["exchange"] == "blocking")
    assert (row["metric"], row["a"], row["b"]) == ("total_us", "7401.601", "9798.872")
    assert float(row["ratio"]) == pytest.approx(1.32389, abs=1e-5)


def test_it_is_plotted(space):
    only = ["--only=pww-overlap,kernel-speedup", "--format=svg"]
    assert space.headway("plot", STORED, "--out", "plots", *only).status == 0
    tables = space.path / "plots" / "tables"
    assert re.search(
        r"nonblocking.*\| 0\.907† .*\| 1\.2 ", (tables / "kernel-speedup.md").read_text()
    )
    overlaps = "".join(path.read_text() for path in tables.glob("pww-overlap*.md"))
    assert r"| 256 KiB | 0.256 \[" in overlaps
    drawn = {path.stem for path in (space.path / "plots" / "figures").glob("*.svg")}
    assert drawn == {path.stem for path in tables.glob("*.md")}


def test_its_launches_merge_into_its_results():
    directory, launches = RunDirectory(STORED), {}
    check_format(directory)
    stored = [row for row in read_rows(directory.results) if row["status"] == "ok"]
    axes = [name for name in stored[0] if name in schema.AXES and name != "cores_per_rank"]
    metrics = tuple(name for name in stored[0] if name in schema.METRICS)
    for files in directory.launches():
        for row in read_rows(files.rows):
            row["library"] = files.load().library
            launches.setdefault(tuple(map(row.get, axes)), []).append(row)
    for row in stored:
        rows = launches[tuple(map(row.get, axes))]
        texts = [[each[name] for name in merging.TEXTS] for each in rows]
        numbers = [[float(each[name] or math.nan) for name in metrics] for each in rows]
        merged = merging.merged_cells(texts, numbers, metrics)
        assert {name: merged[name] for name in merging.TEXTS}.items() <= row.items()
        # The release had Student's t to four digits.
        assert {name: float(merged[name]) for name in metrics if name in merged} == pytest.approx(
            {name: float(row[name]) for name in metrics if row[name]}, rel=2e-3, abs=2e-3
        )


def test_the_manuals_example_of_load(space, capsys):
    shutil.copytree(STORED, space.path / "results" / "quick")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.S)
    exec(example, {})
    assert re.search(r"262144 +0\.0137 +-0\.0208", capsys.readouterr().out)
