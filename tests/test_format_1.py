"""A run directory of results format 1 opens in every later version.

data/format-1 is as release 0.1.0 wrote it, but for its programs, which are left out, and its
directory, which is written as `.`. It is never to be changed or measured again.
"""

import json
import math
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import headway
from headway.storage.directory import RunDirectory
from headway.storage.measurements import Measurements
from headway.storage.results_file import Plan, write_results
from headway.system.bench import Bench
from headway_results import merging, reading, schema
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


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_it_is_reported(space):
    result = space.headway("report", STORED, "--out", "report", "--max-figures=1", "--format=svg")
    assert result.status == 0
    assert "Of 40 points, 28 were measured and 12 were skipped." in result.out
    page = (space.path / "report" / "report.html").read_text()
    for fact in ("Open MPI 4.1.4", "AMD EPYC", "median of 3 launches", "besides the ghosts"):
        assert fact in page


def test_the_report_says_if_it_was_interrupted(space):
    shutil.copytree(STORED, space.out)
    manifest = json.loads((STORED / "run.json").read_text()) | {"launches": 5}
    (space.out / "run.json").write_text(json.dumps(manifest))
    assert "was interrupted" in space.headway("report", space.out, "--max-figures=1").out


def test_its_libraries_are_compared(space):
    space.headway("compare", STORED, "--csv", "table.csv")
    rows = read_rows("table.csv")
    # Two times for each of 12 points of pww, and one for each of the kernel's two.
    assert len(rows) == 26
    (row,) = (row for row in rows if row["exchange"] == "blocking")
    assert (row["metric"], row["a"], row["b"]) == ("total_us", "7401.601", "9798.872")
    times = [
        [
            float(read_rows(STORED / f"launches/n1-{number:05}/rows.csv")[0]["total_us"])
            for number in numbers
        ]
        for numbers in ((3, 7, 11), (4, 8, 12))
    ]
    assert float(row["ratio"]) == pytest.approx(
        (math.prod(times[1]) / math.prod(times[0])) ** (1 / 3)
    )


def test_its_launches_are_read_if_it_has_them(tmp_path):
    assert reading.read(STORED).query("status == 'ok'")["launches"].notna().all()
    shutil.copytree(STORED, tmp_path / "run", ignore=shutil.ignore_patterns("launches"))
    assert reading.read(tmp_path / "run")["launches"].isna().all()


def test_it_is_plotted(space):
    only = ["--only=pww-overlap,kernel-speedup", "--format=svg"]
    assert space.headway("plot", STORED, "--out", "plots", *only).status == 0
    tables = space.path / "plots" / "tables"
    assert re.search(
        r"nonblocking.*\| 0\.91 .*\| 1\.20 ", (tables / "kernel-speedup.md").read_text()
    )
    overlaps = "".join(path.read_text() for path in tables.glob("pww-overlap*.md"))
    assert r"| 256 KiB | 0.26 \[" in overlaps
    drawn = {path.stem for path in (space.path / "plots" / "figures").glob("*.svg")}
    assert drawn == {path.stem for path in tables.glob("*.md")}


def test_its_launches_are_merged_again_as_a_resume_does(space):
    """Its programs are left out, so their columns are taken from the rows that they wrote."""
    shutil.copytree(STORED, space.out)
    stored = read_rows(STORED / "results.csv")
    columns = read_rows(STORED / "launches/n1-00001/rows.csv")[0]
    kinds = {"point": "index", "benchmark": "identity", "library": "identity"}
    kinds |= {"ranks": "identity", "nodes": "identity"}
    roles = {
        name: kinds.get(name)
        or ("axis" if name in schema.AXES else "metric" if name in schema.METRICS else "status")
        for name in columns
    }
    bench = Bench.__new__(Bench)
    bench.roles = roles
    bench.case_columns = ["benchmark", *bench.columns("axis")]
    directory = RunDirectory(space.out)
    with directory.locked(None):
        write_results(Measurements(bench, directory), Plan({}, 3, {}), None)
    keys = [name for name in stored[0] if name in schema.AXES]
    merged = {tuple(map(row.get, keys)): row for row in space.rows()}
    for old in (row for row in stored if row["status"] == "ok"):
        new = merged[tuple(map(old.get, keys))]
        for name in ("comm_us", "speedup", "samples", "launches_ok"):
            assert new[name] == old[name]
        if old["overlap"]:
            comm_us, work_us, total_us = (float(new[f"{n}_us"]) for n in ("comm", "work", "total"))
            for overlap in (new["overlap"], old["overlap"]):
                assert float(overlap) == pytest.approx(
                    merging.overlap(comm_us, work_us, total_us), abs=1e-3
                )


def test_a_sweep_that_named_no_launches_resumes_with_the_five_that_it_had(space):
    space.sweep(launches=2)
    space.run()
    sweep = space.out / "sweep.toml"
    sweep.write_text(sweep.read_text().replace("launches = 2", ""))
    manifest = json.loads((STORED / "run.json").read_text()) | {"launches": 5}
    (space.out / "run.json").write_text(json.dumps(manifest))
    (space.out / "launches.csv").unlink()
    for _ in range(2):
        assert space.headway("run", "--resume", "--out", space.out).status == 0
        assert space.column("launches_ok") == ["5"] * 4
    assert json.loads((space.out / "run.json").read_text())["format_version"] == 2


def test_the_manuals_example_of_load(space, capsys):
    shutil.copytree(STORED, space.path / "results" / "quick")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.S)
    exec(example, {})
    assert re.search(r"262144 +0\.0137 +-0\.0208", capsys.readouterr().out)
