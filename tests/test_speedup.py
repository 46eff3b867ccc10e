"""A kernel's speed-up: where its baseline comes from, and how the two are compared."""

import math
import re
from collections import defaultdict

import pytest
from scipy.stats import trim_mean

from support.mpi import read_rows, require


def slowest_times(path):
    """The times of the first point, by bracket and round."""
    times = defaultdict(lambda: defaultdict(float))
    for row in read_rows(path):
        rounds = times[row["bracket"]]
        rounds[int(row["round"])] = max(rounds[int(row["round"])], float(row["total_us"]))
    return times


def ideal_speedup(row):
    return float(row["speedup"]) * float(row["total_us"]) / float(row["ideal_us"])


def test_the_speedup_comes_from_the_ratio_in_each_round(any_mpi, tmp_path):
    line = ("mg", "--class", "S", "--exchange", "nonblocking", "--rounds", "12", "--budget", "0")
    (row,) = any_mpi.bench(*line, "--raw", tmp_path / "raw.csv").rows
    times = slowest_times(tmp_path / "raw.csv")
    assert set(times) == {"both", "baseline"}
    ratios = [math.log(times["baseline"][index] / times["both"][index]) for index in range(12)]
    low, speedup, high = (float(row[f"speedup{end}"]) for end in ("_lo", "", "_hi"))
    assert speedup == pytest.approx(math.exp(trim_mean(ratios, 0.25)), abs=1e-3)
    assert low < speedup < high
    assert high / speedup < 1.021 or "noisy" in row["flags"]
    assert 1 < ideal_speedup(row) <= 2.001


def test_the_baseline_blocks_in_mpi_even_beside_the_relay(any_mpi):
    line = ("is", "--class", "S", "--exchange", "one-sided", "--rma", "relay")
    done = any_mpi.bench(*line, "--rounds", "3", "--budget", "0", layer="count_calls")
    require(not done.context["shared_cores"], "blocking collectives need a core for each rank")
    assert int(re.search(r"counted alltoallvs (\d+)", done.stdout)[1]) >= 3 * 10


def test_a_baseline_that_does_not_fit_beside_the_kernel_is_timed_apart(any_mpi, tmp_path):
    """Each version takes 0.55 GiB of a rank's memory."""
    line = ["stencil", "--grid", "416", "--steps", "1", "--exchange", "nonblocking"]
    line += ["--rounds", "2", "--budget", "0", "--raw", "raw.csv", "--csv", "out.csv"]
    limited = ("prlimit", f"--data={2**30}", any_mpi.build())
    any_mpi.launch(*limited, *line, cwd=tmp_path, env={"OPENBLAS_NUM_THREADS": 1})
    (row,) = read_rows(tmp_path / "out.csv")
    assert set(slowest_times(tmp_path / "raw.csv")) == {"both"}
    assert 0 <= float(row["speedup_lo"]) < float(row["speedup"]) < float(row["speedup_hi"])
    assert 1 < ideal_speedup(row) <= 2.001


def test_a_baseline_that_cannot_run_leaves_no_speedup_and_no_ideal(any_mpi):
    """Two workers divide the matrix, but all three ranks do not."""
    require(any_mpi.has("CBLAS"), "summa needs CBLAS")
    line = ("summa", "--grid", "2", "--exchange", "one-sided", "--progress", "ghost")
    (row,) = any_mpi.bench(*line, "--rounds", "1", "--budget", "0", ranks=3).rows
    assert (row["status"], row["speedup"], row["ideal_us"]) == ("ok", "", "")


@pytest.mark.parametrize("limit", ["as", "data"])
def test_a_problem_beyond_ulimit_is_skipped(any_mpi, tmp_path, limit):
    line = ("stencil", "--grid", "800", "--csv", "out.csv")
    any_mpi.launch("prlimit", f"--{limit}={3 * 2**30}", any_mpi.build(), *line, cwd=tmp_path)
    rows = read_rows(tmp_path / "out.csv")
    assert [row["status"] for row in rows] == ["skipped"] * 4
    assert all("ulimit" in row["reason"] for row in rows)
