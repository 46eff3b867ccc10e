"""A small launch of every benchmark under AddressSanitizer and UBSan."""

import json

import pytest

from support.mpi import require
from support.rows import cells
from support.traces import record

BENCHMARKS = (
    *("pww", "polling", "busy-target", "fence", "aggregate", "strided", "schedule", "selftest"),
    *("stencil", "mg", "cg", "ft", "is", "spmv", "summa", "bspmm"),
)
# Sizes that are no power of two find more overruns. Axes not named here keep their defaults.
SMALL = {"class": "S", "size": "1000", "on-node-size": "3000", "count": "3", "work": "20us"}
SMALL |= {"poll-interval": "5us", "model": "20/40/20/20"}


@pytest.fixture(scope="module")
def sanitized(any_mpi):
    return any_mpi.sanitized()


@pytest.fixture(scope="module")
def listed(sanitized):
    listing = json.loads(sanitized.direct("list", "--json").stdout)
    return {benchmark["name"]: benchmark for benchmark in listing["benchmarks"]}


def test_no_benchmark_is_left_out(listed):
    assert set(listed) == {*BENCHMARKS, "replay"}


@pytest.mark.slow
def test_a_replay_runs_clean(any_mpi, sanitized, tmp_path):
    record(any_mpi, tmp_path, "random_program", 3, 200, ranks=3)
    options = ("--stretch", "1ms,60s", "--budget", "0us", "--rounds", "1")
    rows = sanitized.bench("replay", "--trace", tmp_path, *options, ranks=3).rows
    assert cells(rows, "status", "verified", "reason") == {("ok", "true", "")}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_benchmark_runs_clean(sanitized, listed, name):
    require(not listed[name]["lacks"], f"{name}: {listed[name]['lacks']}")
    axes = [f"--{axis}={value}" for axis, value in SMALL.items() if axis in listed[name]["axes"]]
    # Three ranks on two hosts take both the on-node and the off-node paths.
    rows = sanitized.bench(name, *axes, "--budget", "0us", "--rounds", "1", ranks=(2, 1)).rows
    # The second host has no rank to spare for a ghost.
    possible = [row for row in rows if row["progress"] != "ghost"]
    assert cells(possible, "status", "verified", "reason") == {("ok", "true", "")}
