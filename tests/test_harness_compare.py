"""Comparisons, and `headway compare`, on runs whose truth is known."""

import csv
import math
import random

import pytest

from headway_results import comparisons, merging, names, reading
from support.mpi import read_rows

pytest_plugins = ["support.harness"]

OPS = ["isend", "iallreduce", "ialltoall", "put"]


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_run(path, seed, libraries="x", slow=1, launches=5, sizes=5, drift=0.0, own_drift=0.0):
    """Launches differ by 2% at each point. All points of a round share its `drift`, and all those
    of a launch its `own_drift`. The last library's iallreduce takes `slow` times as long."""
    draw, rows, launched = random.Random(seed), [], []
    rounds = [draw.lognormvariate(0, drift) for _ in range(launches)]
    for library in libraries:
        speeds = [speed * draw.lognormvariate(0, own_drift) for speed in rounds]
        for op, size in ((op, size) for op in OPS for size in range(1, sizes + 1)):
            point = {"benchmark": "pww", "library": library, "op": op, "size_bytes": size}
            point["status"] = "ok"
            time = 10 * size * (slow if (library, op) == (libraries[-1], "iallreduce") else 1)
            times = [time * speed * draw.lognormvariate(0, 0.02) for speed in speeds]
            launched += [point | {"round": at + 1, "comm_us": t} for at, t in enumerate(times)]
            columns = dict.fromkeys(["comm_us", "comm_lo_us", "comm_hi_us"], times)
            counts = {"launches_ok": launches, "samples": 100}
            rows.append(point | merging.merged_numbers(columns) | counts)
    path.mkdir(exist_ok=True)
    write_table(path / "results.csv", rows)
    write_table(path / "launches.csv", launched)
    return path


def sides(path, op="iallreduce"):
    rows = reading.read(path).query("op == @op")
    return rows[rows["library"] == "a"], rows[rows["library"] == "b"]


def compared(space, *arguments):
    """The result, and the rows of its table."""
    table = space.path / "table.csv"
    table.unlink(missing_ok=True)
    return space.headway("compare", *arguments, "--csv", table), read_rows(table)


def verdicts(space, *arguments):
    result, rows = compared(space, *arguments)
    return result.status, {int(row["size_bytes"]): row["verdict"] for row in rows}


def test_pairing_cancels_the_drift_that_launches_of_a_round_share(tmp_path):
    a, b = sides(write_run(tmp_path, 1, "ab", slow=1.2, drift=0.5))
    for found in (
        comparisons.ratio(a, b, "comm_us"),
        comparisons.ratio(a.iloc[0], b.iloc[0], "comm_us"),
    ):
        assert (found.verdict, found.paired, found.launches) == ("slower", True, 5)
        assert 1.1 < found.low < 1.2 < found.high < 1.3
    assert comparisons.ratio(b, a, "comm_us").verdict == "faster"
    assert comparisons.ratio(*sides(tmp_path, "put"), "comm_us").verdict == "same"
    apart = comparisons.ratio(a, b.assign(file="another run"), "comm_us")
    assert (apart.verdict, apart.paired) == ("inconclusive", False)


def test_a_paired_difference_is_students(tmp_path):
    a, b = sides(write_run(tmp_path, 1, "ab", slow=2, launches=3, sizes=1))
    gaps = b["launches"].iloc[0].of("comm_us") - a["launches"].iloc[0].of("comm_us")
    found = comparisons.difference(a, b, "comm_us", tolerance=1)
    assert found.value == pytest.approx(gaps.mean())
    assert found.high - found.value == pytest.approx(4.302653 * gaps.std(ddof=1) / math.sqrt(3))


@pytest.mark.parametrize("launches", [3, 12])
def test_the_sizes_of_a_launch_are_not_taken_for_replicates(tmp_path, launches):
    """All sizes of a launch share its drift, so they say little more than one size does."""
    draw, covered = random.Random(5), 0
    a, b = sides(write_run(tmp_path, 1, "ab", launches=launches, sizes=8))
    columns = a["launches"].iloc[0].columns
    times = columns["comm_us"] = columns["comm_us"].copy()
    original = times.copy()
    for _ in range(600):
        drift = [draw.lognormvariate(0, 0.2) for _ in range(launches)]
        for own in b["launches"]:
            times[own.places] = original[own.places] * drift
        found = comparisons.ratio(a, b, "comm_us")
        covered += found.low <= 1 <= found.high
    assert 0.93 <= covered / 600 <= 0.98


def test_launches_are_found_under_a_name_that_reading_respells(tmp_path):
    rows = reading.read(write_run(tmp_path, 1, ["two  spaces", "e\N{COMBINING ACUTE ACCENT}"]))
    assert rows["launches"].notna().all()


def test_the_launches_that_are_asked_for_would_settle_it(tmp_path):
    few = comparisons.ratio(*sides(write_run(tmp_path, 3, "ab", 1.2, own_drift=0.2)), "comm_us")
    assert (few.verdict, few.remedy) == ("inconclusive", f"about {few.launches_needed} launches")
    scale = math.sqrt(few.launches / few.launches_needed)
    assert 2 * few.error * scale < abs(few.effect) < 3.5 * few.error * scale


def test_identical_libraries_are_seldom_called_different(space):
    alarms = 0
    for seed in range(8):
        _, rows = compared(space, write_run(space.out, seed, "ab", own_drift=0.1), "--tolerance=0")
        found = {row[name] for row in rows for name in ("verdict", "series_verdict")}
        alarms += bool(found & {"slower", "faster"})
    assert alarms <= 1


def test_a_slower_operation_is_named(space):
    result, rows = compared(space, write_run(space.out, 1, "ab", slow=1.2, drift=0.5))
    assert result.status == 1
    assert "B is slower, most of all in pww op=iallreduce: 1.2" in result.out
    assert {(row["op"], row["series_verdict"]) for row in rows} == {
        (op, "slower" if op == "iallreduce" else "same") for op in OPS
    }
    assert {row["op"] for row in rows if row["verdict"] == "slower"} == {"iallreduce"}
    assert space.headway("compare", "out", "--libraries", "b", "a").status == 0
    assert space.headway("compare", "out", "--tolerance", "35%").status == 0


@pytest.mark.parametrize("keeps_launches", [True, False])
def test_two_runs_are_compared_with_or_without_their_launches(space, keeps_launches):
    a, b = write_run(space.path / "a", 1), write_run(space.path / "b", 2, slow=3)
    if not keeps_launches:
        (b / "launches.csv").unlink()
    result, rows = compared(space, a, b)
    assert result.status == 1
    assert {row["op"] for row in rows if row["series_verdict"] == "slower"} == {"iallreduce"}
    assert "a slower machine would look the same" in result.out


def scaled(path, factors):
    """As if the machine had run each operation so much slower throughout the run."""
    for file in (path / "results.csv", path / "launches.csv"):
        rows = read_rows(file)
        for row in rows:
            row |= {n: float(row[n]) * factors[row["op"]] for n in row if n.endswith("_us")}
        write_table(file, rows)
    return path


@pytest.mark.parametrize(
    ("factors", "status", "slower"),
    [
        ((1.2, 1.3, 0.9, 1.5), 3, []),
        ((1.2, 3, 0.9, 1.5), 1, ["iallreduce"]),
        ((1, 1.2, 1, 1), 1, ["iallreduce"]),
        ((3, 3, 3, 3), 1, OPS),
        ((1, 1, 1, 1), 0, []),
    ],
)
def test_a_difference_between_runs_must_stand_out_from_their_drift(space, factors, status, slower):
    a, b = (write_run(space.path / name, seed, launches=9) for seed, name in enumerate("ab"))
    result, rows = compared(space, a, scaled(b, dict(zip(OPS, factors, strict=True))))
    named = {row["op"] for row in rows if "slower" in (row["verdict"], row["series_verdict"])}
    assert (result.status, named) == (status, set(slower))
    assert ("as libraries or settings of one run" in result.out) == bool(status)


def test_a_run_is_one_run_under_any_path(space):
    write_run(space.out, 1, "ab", slow=1.2, drift=0.5)
    assert space.headway("compare", "out", space.out, "--libraries", "a", "b").status == 1


def test_a_point_that_was_measured_again_in_a_copy_is_not_compared_exactly(space):
    a, again = (write_run(space.path / n, seed, own_drift=0.3) for seed, n in enumerate("ab"))
    rows = read_rows(a / "results.csv")[:15] + read_rows(again / "results.csv")[15:]
    write_table(space.path / "mixed.csv", rows)
    _, found = compared(space, a, "mixed.csv")
    assert [row["verdict"] for row in found] == ["same"] * 15 + ["inconclusive"] * 5


def test_an_edited_row_counts_for_what_it_says(space):
    a, b = (write_run(space.path / n, 1, slow=s, own_drift=1) for n, s in (("a", 1), ("b", 3)))
    (b / "launches.csv").write_text((a / "launches.csv").read_text())
    assert reading.read(b).query("op == 'iallreduce'")["launches"].isna().all()
    assert "most of all in pww op=iallreduce: 3" in space.headway("compare", a, b).out
    assert space.headway("compare", a, a).status == 0
    again = write_run(space.path / "c", 2, own_drift=1)
    assert space.headway("compare", a, again).status == 3


def test_a_noisy_comparison_is_inconclusive_and_says_what_would_settle_it(space):
    result, rows = compared(space, write_run(space.out, 2, "ab", own_drift=0.06))
    assert result.status == 3
    assert {row["series_verdict"] for row in rows} == {"inconclusive"}
    assert "launches (--launches" in result.out


def write_rows(space, header, **files):
    for name, rows in files.items():
        (space.path / name).write_text("\n".join([f"benchmark,library,status,{header}", *rows]))


def test_single_launches_are_not_called_different_by_their_own_intervals(space):
    a, b = ([f"pww,x,ok,{n},{t},{t - 0.1},{t + 0.1}" for n in range(50)] for t in (100, 250))
    write_rows(space, "size_bytes,comm_us,comm_lo_us,comm_hi_us", a=a, b=b)
    result, rows = compared(space, "a", "b")
    assert (result.status, {row["verdict"] for row in rows}) == (3, {"inconclusive"})
    assert "one launch cannot show how launches differ" in result.out


MERGED = "size_bytes,launches_ok,comm_us,comm_lo_us,comm_hi_us"


def merged(size, time):
    return f"pww,x,ok,{size},9,{time},{time - 1},{time + 1}"


def test_each_verdict_and_the_points_that_have_none(space):
    a = [*(merged(size, 100) for size in range(1, 7)), "pww,x,failed,8,,,,"]
    b = [merged(1, 100), merged(2, 50), merged(3, 200), "pww,x,timeout,4,,,,"]
    b += ["pww,x,skipped,5,,,,", merged(7, 100), merged(8, 100)]
    write_rows(space, MERGED, a=a, b=b)
    expected = {1: "same", 2: "faster", 3: "slower", 4: "broken", 8: "mended"}
    assert verdicts(space, "a", "b") == (1, expected | dict.fromkeys([5, 6, 7], "missing"))
    printed = space.headway("compare", "a", "b").out
    assert "Of 8 points: 1 broken, 1 slower, 1 faster, 3 missing, 1 mended, 1 same." in printed
    assert "most of all in pww size_bytes=3: 2" in printed
    assert "whole series, B/A is 1.00." in printed
    for line in ("size_bytes=5: skipped in B", "size_bytes=6: not in B", "size_bytes=7: not in A"):
        assert line in printed


def test_a_side_with_nothing_but_failures_is_a_regression(space):
    write_rows(space, MERGED, a=[merged(1, 100)], b=["pww,x,failed,1,,,,"])
    assert verdicts(space, "a", "b") == (1, {1: "broken"})


def test_missing_points_are_no_pass(space):
    rows = [merged(size, 100) for size in range(18)]
    write_rows(space, MERGED, a=rows, b=rows[:2], c=[*rows[1:], "pww,x,missing,0,,,,"])
    assert space.headway("compare", "a", "a").status == 0
    for sides in ("ab", "ba", "cc"):
        assert space.headway("compare", *sides).status == 3
    assert "one side lacks 16 points" in space.headway("compare", "a", "b").out


def test_a_series_that_may_well_be_slower_is_no_pass(space):
    a = [f"{op},{merged(1, 100)}" for op in OPS]
    b = [*a[1:], "isend,pww,x,ok,1,9,300,120,330"]
    for name, rows in (("a", a), ("b", b)):
        (space.path / name).write_text("\n".join([f"op,benchmark,library,status,{MERGED}", *rows]))
    result = space.headway("compare", "a", "b")
    assert result.status == 3
    assert "B may be slower in pww op=isend: 3" in result.out


def test_a_median_that_changes_mode_is_no_regression(space):
    write_rows(space, MERGED, a=["pww,x,ok,1,5,58,56,61"], b=["pww,x,ok,1,5,116,55,143"])
    assert verdicts(space, "a", "b") == (3, {1: "inconclusive"})


def test_lost_overlap_is_a_regression_though_communication_is_as_fast(space):
    header = f"{MERGED},overlap,exposed_us,exposed_lo_us,exposed_hi_us"
    hidden, nearly, lost = (
        [f"{merged(1, 100)},{cells}"] for cells in ("1,0,0,1", "0.96,4,3,5", "0,100,99,101")
    )
    write_rows(space, header, a=hidden, b=lost, c=nearly)
    assert verdicts(space, "a", "b") == (1, {1: "slower"})
    assert verdicts(space, "a", "b", "--metric", "comm_us") == (0, {1: "same"})
    assert verdicts(space, "a", "c") == (0, {1: "same"})


def test_two_settings_of_one_run_and_a_point_that_broke(space):
    space.sweep(launches=3)
    settings = {"old": {}, "new": {"env": {"FAULTS": "corrupt:3"}}}
    space.site({"m+pi": space.library() | {"settings": settings}})
    space.run()
    status, found = verdicts(space, "out", "--libraries", "m+pi+old", "m+pi+new")
    assert (status, found) == (1, {1: "same", 2: "same", 3: "broken", 4: "same"})
    assert space.headway("compare", "out", "out").status == 0
    assert "mean 'm+pi+old'" in space.headway("compare", "out", "--libraries", "m+pi+olt", "x").err

    rows = reading.load(["out"])
    assert set(zip(rows["mpi"], rows["setting"], strict=True)) == {("m+pi", "old"), ("m+pi", "new")}
    assert rows["launches"].iloc[0].rounds.tolist() == [1, 2, 3]
    assert set(names.renamed(rows, ["m+pi=M"])["library"]) == {"M+old", "M+new"}
    assert set(names.renamed(rows, ["m+pi+new=N"])["library"]) == {"m+pi+old", "N"}


def test_inputs_that_cannot_be_compared(space):
    rows = [merged(size, 100) for size in range(3)]
    other = [row.replace("pww", "fence") for row in rows]
    write_rows(space, MERGED, a=rows, twice=[*rows, rows[0]], other=other)
    assert "lines 2 and 5 are the same point" in space.headway("compare", "a", "twice").err
    assert "they differ in benchmark" in space.headway("compare", "a", "other").err
    assert "or a second run" in space.headway("compare", "a").err


def test_a_kernel_that_only_the_program_knows_is_compared_by_total_time(space):
    header = "exchange,comm_us,total_us,overlap,exposed_us,size_bytes"
    a, b = ([f"lu,x,ok,nonblocking,50,{total},0,50,1"] for total in (100, 2000))
    write_rows(space, header, a=a, b=b)
    result, (row,) = compared(space, "a", "b")
    assert (result.status, row["metric"], row["ratio"]) == (1, "total_us", "20")


def test_the_table_of_comparisons_guards_formulas(space):
    write_rows(space, "size_bytes,matrix,total_us", a=["spmv,x,ok,1,'=cmd.mtx,100"])
    assert compared(space, "a", "a")[1][0]["matrix"] == "'=cmd.mtx"
