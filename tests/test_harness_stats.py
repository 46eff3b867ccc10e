"""Intervals across launches, and `headway compare`, on data whose truth is known."""

import csv
import math
import random
from statistics import median

import pytest

from headway_results import stats
from support.mpi import read_rows

pytest_plugins = ["support.harness"]

COLUMNS = ["benchmark", "library", "status", "size_bytes"]
COLUMNS += ["comm_us", "comm_lo_us", "comm_hi_us", "launches_ok"]

#: Each has its median at 1.
LAUNCHES = {
    "normal": lambda draw: draw.gauss(1, 0.05),
    "skewed": lambda draw: draw.lognormvariate(0, 0.5),
    "outliers": lambda draw: 1 + draw.gauss(0, 0.5 if draw.random() < 0.1 else 0.02),
    "two modes": lambda draw: draw.choice([0.9, 1.1]) + draw.gauss(0, 0.01),
}


@pytest.mark.parametrize("kind", LAUNCHES)
@pytest.mark.parametrize("launches", [5, 6, 12])
def test_intervals_cover_the_median(kind, launches):
    draw = random.Random(1)
    samples = [sorted(LAUNCHES[kind](draw) for _ in range(launches)) for _ in range(2000)]
    intervals = [stats.interval(values, logarithmic=True) for values in samples]
    # The two modes are the worst case, where five launches can give no more than 93.75%.
    least = 0.925 if (kind, launches) == ("two modes", 5) else 0.94
    assert least <= sum(low <= 1 <= high for low, high in intervals) / 2000 <= 0.99


@pytest.mark.parametrize("launches", [2, 3, 4])
def test_intervals_of_few_launches_cover_the_median(launches):
    draw = random.Random(2)
    samples = [sorted(draw.gauss(0, 1) for _ in range(launches)) for _ in range(2000)]
    intervals = [stats.interval(values, logarithmic=False) for values in samples]
    assert 0.93 <= sum(low <= 0 <= high for low, high in intervals) / 2000 <= 0.98


def test_bimodal():
    assert stats.is_bimodal([0.01, 0.01, 0.02, 0.16, 0.17], 0.1)
    assert not stats.is_bimodal([0.01, 0.01, 0.01, 0.04, 0.04], 0.1)
    draw = random.Random(3)
    wide = [sorted(draw.gauss(0, 1) for _ in range(5)) for _ in range(1000)]
    assert sum(stats.is_bimodal(values, 0.1) for values in wide) < 50


def write_run(path, seed, slow=(), launches=5, library="mpi", points=200):
    """Launches differ by 2%, and the points of `slow` take 20% longer."""
    draw = random.Random(seed)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for size in range(1, points + 1):
            time = size * (1.2 if size in slow else 1)
            values = sorted(time * draw.lognormvariate(0, 0.02) for _ in range(launches))
            # One launch's own interval knows nothing of how launches differ.
            ends = stats.interval(values, True) if launches > 1 else (values[0], values[0] * 1.001)
            writer.writerow(["pww", library, "ok", size, median(values), *ends, launches])
    return path


def verdicts(space, *arguments):
    table = space.path / "table.csv"
    table.unlink(missing_ok=True)
    status = space.headway("compare", *arguments, "--csv", table).status
    rows = read_rows(table)
    return status, {int(r["size_bytes"]): r["verdict"] for r in rows if r["verdict"] != "same"}


@pytest.mark.parametrize("launches", [1, 2, 5])
def test_equal_runs_are_seldom_called_different(space, launches):
    alarms = 0
    for seed in range(0, 10, 2):
        a, b = (write_run(name, seed + (name == "b"), launches=launches) for name in "ab")
        alarms += len(verdicts(space, a, b, "--tolerance", "0")[1])
    assert alarms <= 1


@pytest.mark.parametrize(
    ("launches", "slow"), [(5, range(1, 201)), (5, range(1, 21)), (1, range(1, 201))]
)
def test_a_slowdown_of_a_fifth_is_found(space, launches, slow):
    a, b = write_run("a", 1, launches=launches), write_run("b", 2, slow, launches)
    status, found = verdicts(space, a, b)
    assert status == 1
    assert set(found.values()) == {"slower"}
    assert len(found.keys() & set(slow)) >= 0.9 * len(slow)
    assert len(found.keys() - set(slow)) <= 1
    assert verdicts(space, b, a)[0] == 0
    assert verdicts(space, a, b, "--tolerance", "35%") == (0, {})


def test_a_median_that_changes_mode_is_no_regression(space):
    for name, launches in (("a", [57, 57.5, 58, 58.5, 61]), ("b", [57, 57.5, 116, 117, 118])):
        low, high = stats.interval(launches, logarithmic=True)
        rows = [f"pww,x,ok,{size},{launches[2]},{low},{high},5" for size in range(20)]
        (space.path / name).write_text("\n".join([",".join(COLUMNS), *rows]))
    assert verdicts(space, "a", "b") == verdicts(space, "b", "a") == (0, {})


def test_the_ratio_and_its_interval(space):
    write_run("a", 1, points=1), write_run("b", 2, [1], points=1)
    verdicts(space, "a", "b")
    (row,) = read_rows("table.csv")
    assert math.isclose(float(row["ratio"]), float(row["b"]) / float(row["a"]))
    assert 1.1 < float(row["ratio_lo"]) < 1.2 < float(row["ratio_hi"]) < 1.35


def test_lost_overlap_is_a_regression_though_communication_is_as_fast(space):
    header = "benchmark,library,status,size_bytes,comm_us,total_us,overlap,exposed_us"
    (space.path / "a").write_text(f"{header}\npww,x,ok,1,100,119,1.01,-1\n")
    (space.path / "b").write_text(f"{header}\npww,x,ok,1,100,220,0,100\n")
    assert verdicts(space, "a", "b") == (1, {1: "slower"})
    assert verdicts(space, "a", "b", "--metric", "comm_us") == (0, {})


def test_two_libraries_of_one_run_and_a_point_that_broke(space):
    space.sweep(launches=2)
    space.site({"old": space.library(), "new": space.library(FAULTS="corrupt:3")})
    space.run()
    assert verdicts(space, space.out, "--libraries", "old", "new") == (1, {3: "broken"})
    assert verdicts(space, space.out, space.out) == (0, {})
    assert "did you mean 'old'" in space.headway("compare", "out", "--libraries", "olt", "new").err


def test_inputs_that_cannot_be_compared(space):
    text = write_run(space.path / "a", 1, points=3).read_text()
    (space.path / "twice").write_text(text + text.splitlines()[1])
    (space.path / "other").write_text(text.replace("pww", "fence"))
    assert "lines 2 and 5 are the same point" in space.headway("compare", "a", "twice").err
    assert "they differ in benchmark" in space.headway("compare", "a", "other").err
    assert "or a second run" in space.headway("compare", "a").err


def test_a_kernel_that_only_the_program_knows_is_compared_by_total_time(space):
    header = "benchmark,library,status,exchange,comm_us,total_us,overlap,exposed_us,size_bytes"
    (space.path / "a").write_text(f"{header}\nlu,x,ok,nonblocking,50,100,0,50,1\n")
    (space.path / "b").write_text(f"{header}\nlu,x,ok,nonblocking,50,200,0,50,1\n")
    assert verdicts(space, "a", "b") == (1, {1: "slower"})
    assert [row["metric"] for row in read_rows("table.csv")] == ["total_us"]


def write_rows(space, header, **files):
    for name, rows in files.items():
        (space.path / name).write_text("\n".join([f"benchmark,library,status,{header}", *rows]))


def test_each_verdict_and_the_points_that_have_none(space):
    a = [f"pww,x,ok,{size},100" for size in range(1, 7)]
    b = ["pww,x,ok,1,100", "pww,x,ok,2,50", "pww,x,ok,3,200", "pww,x,timeout,4,"]
    write_rows(space, "size_bytes,comm_us", a=a, b=[*b, "pww,x,skipped,5,", "pww,x,ok,7,100"])
    assert verdicts(space, "a", "b") == (1, {2: "faster", 3: "slower", 4: "broken"})
    printed = space.headway("compare", "a", "b").out
    assert "Of 4 points, B is slower at 1, faster at 1 and broken at 1; 1 show no" in printed
    assert "Not compared: 2 points measured only in A, 1 only in B." in printed


def test_exposed_times_that_are_both_nearly_zero_are_the_same(space):
    header = "size_bytes,comm_us,overlap,exposed_us"
    write_rows(space, header, a=["pww,x,ok,1,100,0.99,1"], b=["pww,x,ok,1,100,0.96,4"])
    assert verdicts(space, "a", "b") == (0, {})


def test_single_launches_that_scatter_widely_are_not_called_different(space):
    draw = random.Random(4)
    a, b = ([f"pww,x,ok,{n},{draw.lognormvariate(3, 0.2)}" for n in range(100)] for _ in "ab")
    write_rows(space, "size_bytes,comm_us", a=a, b=b)
    assert verdicts(space, "a", "b") == (0, {})


def test_the_table_of_comparisons_guards_formulas(space):
    write_rows(space, "size_bytes,matrix,total_us", a=["spmv,x,ok,1,'=cmd.mtx,100"])
    verdicts(space, "a", "a")
    assert read_rows("table.csv")[0]["matrix"] == "'=cmd.mtx"
