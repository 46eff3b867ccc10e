"""What all kernels share: every version verifies, designs reach them, and wrong data fails them."""

import math
import re

import pytest

from support.launchers import CORES
from support.mpi import require
from support.rows import assert_skipped, cells, on_their_own_back_end

NEEDS = {"ft": "FFTW", "summa": "CBLAS", "bspmm": "CBLAS"}
KERNELS = ["stencil", "mg", "cg", "ft", "is", "spmv", "summa", "bspmm"]
EXCHANGES = {"blocking", "nonblocking", "one-sided"}
ONCE = ("--class", "S", "--rounds", "1", "--budget", "0us")
SYNCS = "plain,asserted,pscw,flush,notified,deferred,naive,targeted,counted,fused,lock"


def bench(mpi, kernel, *arguments, **options):
    if kernel in NEEDS:
        require(mpi.has(NEEDS[kernel]), f"{kernel} needs {NEEDS[kernel]}")
    return mpi.bench(kernel, *arguments, **options)


def verified(outcome, *columns):
    """Check that every possible row ran, and give these columns of them."""
    ran = on_their_own_back_end(outcome.rows)
    for row in ran:
        assert (row["status"], row["verified"]) == ("ok", "true"), row
        assert 0 <= float(row["exposed_us"]) <= float(row["total_us"])
        assert float(row["mops"]) > 0
        assert float(row["speedup"]) > 0
    return cells(ran, *columns)


# test_sanitized.py runs every version on two hosts.
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_version_verifies(any_mpi, kernel, ranks):
    outcome = bench(any_mpi, kernel, *ONCE, ranks=ranks)
    assert verified(outcome, "exchange", "rma") == {
        ("blocking", ""),
        ("nonblocking", ""),
        ("one-sided", "mpi"),
        ("one-sided", "relay"),
    }


@pytest.mark.parametrize("kernel", KERNELS)
def test_damaged_traffic_fails_the_row(any_mpi, kernel):
    outcome = bench(
        any_mpi,
        kernel,
        *ONCE,
        "--rma",
        "mpi",
        "--exchange",
        ",".join(sorted(EXCHANGES)),
        layer="corrupt_kernel",
        check=False,
    )
    assert outcome.returncode == 1
    assert cells(outcome.rows, "exchange") == EXCHANGES
    for row in outcome.rows:
        assert row["status"] == "failed", row
        assert row["reason"]
        assert row["verified"] != "true"
        assert row["total_us"] == row["mops"] == row["speedup"] == ""


# Between them: pushed, pulled and accumulated; contiguous, strided and scattered.
@pytest.mark.parametrize("kernel", ["mg", "summa", "bspmm"])
def test_every_sync_reaches_a_kernel(any_mpi, kernel):
    outcome = bench(
        any_mpi, kernel, *ONCE, "--exchange", "one-sided", "--sync", SYNCS, ranks=(1, 1)
    )
    assert verified(outcome, "sync") == set(SYNCS.split(","))


@pytest.mark.parametrize(
    ("kernel", "axis", "values"),
    [
        ("summa", "strided", "packed,segments,assisted,auto,datatype"),
        ("bspmm", "aggregate", "off,on,indexed"),
        ("stencil", "schedule", "issue-order,serial,interleaved"),
        ("ft", "chunks", "1,3,20"),
    ],
)
def test_designs_reach_a_kernel(any_mpi, kernel, axis, values):
    outcome = bench(
        any_mpi, kernel, *ONCE, "--exchange", "one-sided", f"--{axis}", values, ranks=(2, 2)
    )
    # A back end for which the axis has no meaning runs too, with an empty cell.
    assert verified(outcome, axis) - {""} == set(values.split(","))


@pytest.mark.parametrize("kernel", ["stencil", "bspmm"])
def test_strategies_reach_a_kernel(any_mpi, kernel):
    outcome = bench(
        any_mpi,
        kernel,
        *ONCE,
        "--progress",
        "poll,thread,ghost,steal",
        "--helper-wait",
        "backoff",
        ranks=(2, 2),
    )
    assert verified(outcome, "exchange", "rma", "progress") >= {
        ("nonblocking", "", "poll"),
        ("nonblocking", "", "thread"),
        ("one-sided", "mpi", "poll"),
        ("one-sided", "mpi", "thread"),
        *(("one-sided", "relay", name) for name in ["poll", "thread", "ghost", "steal"]),
    }
    for row in outcome.rows:
        if row["status"] == "ok":
            assert bool(row["helper_cpu_us"]) == (row["progress"] in {"thread", "ghost"})
            assert bool(row["steals_tried"]) == (row["progress"] == "steal")


def test_the_rate_counts_the_operations_of_each_problem(any_mpi):
    outcome = bench(any_mpi, "summa", *ONCE, "--grid", "37,150")
    assert verified(outcome, "grid") == {"37", "150"}
    for row in outcome.rows:
        assert float(row["mops"]) == pytest.approx(
            2 * int(row["grid"]) ** 3 / float(row["total_us"]), rel=1e-3, abs=0.01
        )


def count_calls(mpi, kernel, *arguments):
    outcome = bench(mpi, kernel, "--class", "S", *arguments, layer="count_calls")
    assert len(verified(outcome, "point")) == 1
    return {name: int(count) for name, count in re.findall(r"counted (\w+) (\d+)", outcome.stdout)}


def count_one_sided_calls(mpi, kernel, *design):
    version = ["--exchange", "one-sided", "--rma", "mpi", "--rounds", "1", "--budget", "0us"]
    return count_calls(mpi, kernel, *version, *design)


@pytest.mark.parametrize(
    ("kernel", "option", "value", "other", "call"),
    [
        ("mg", "--sync", "plain", "pscw", "fences"),
        ("mg", "--sync", "pscw", "lock", "starts"),
        ("spmv", "--aggregate", "indexed", "off", "derived_gets"),
    ],
)
def test_a_design_changes_the_calls_of_a_kernel(any_mpi, kernel, option, value, other, call):
    assert count_one_sided_calls(any_mpi, kernel, option, value)[call] > 0
    assert count_one_sided_calls(any_mpi, kernel, option, other)[call] == 0


@pytest.mark.parametrize("kernel", ["cg", "ft", "is"])
def test_more_chunks_make_smaller_transfers(any_mpi, kernel):
    whole, cut = (count_one_sided_calls(any_mpi, kernel, "--chunks", n) for n in (1, 4))
    assert 3 < whole["largest_put_bytes"] / cut["largest_put_bytes"] < 5


def test_the_baseline_reduces_no_more_than_its_algorithm(any_mpi):
    require(CORES > 1, "blocking collectives need a core for each rank")
    calls = count_calls(any_mpi, "is", "--exchange", "blocking", "--rounds", "10")
    # One of each in an iteration, and a few reductions to set up.
    assert calls["allreduces"] < 1.5 * calls["alltoallvs"]


@pytest.mark.parametrize(
    ("kernel", "design"),
    [
        ("summa", ["--strided", "datatype", "--block", "10"]),
        ("bspmm", ["--aggregate", "indexed", "--phase", "communication"]),
    ],
)
def test_a_prefetch_with_no_request_stays_in_flight_during_the_work(any_mpi, kernel, design):
    polling = ["--progress", "poll", "--poll-interval", "0.01us"]
    calls = count_one_sided_calls(any_mpi, kernel, *design, *polling)
    assert calls["hidden_fetches"] > calls["fetches"] / 2


@pytest.mark.parametrize("ranks", [(2, 1), (3, 3)], ids=["slabs", "pencils"])
def test_ft_pipelines_uneven_transposes_between_nodes(any_mpi, ranks):
    version = ["--exchange", "nonblocking,one-sided", "--rma", "relay", "--chunks", "1,2,7"]
    layout = {"ranks": sum(ranks), "layer": "nodes", "env": {"RANKS_PER_NODE": ranks[0]}}
    outcome = bench(any_mpi, "ft", *ONCE, *version, **layout)
    assert len(verified(outcome, "exchange", "chunks")) == 6


def test_ft_counts_as_npb_does_on_pencils_and_slabs(any_mpi):
    outcome = bench(
        any_mpi, "ft", *ONCE, "--shape", "pencils,slabs", "--exchange", "nonblocking", ranks=6
    )
    assert verified(outcome, "shape") == {"pencils", "slabs"}
    points = 64**3
    operations = points * (
        14.8157 + 7.19641 * math.log(points) + 6 * (5.23518 + 7.21113 * math.log(points))
    )
    for row in outcome.rows:
        assert float(row["mops"]) * float(row["total_us"]) == pytest.approx(operations, rel=1e-3)


@pytest.mark.parametrize(
    ("kernel", "arguments", "reason"),
    [
        ("summa", ["--grid", "1"], "does not divide"),
        ("summa", ["--grid", "2000000000"], "memory"),
        ("ft", ["--class", "E"], "memory"),
        ("bspmm", ["--class", "E"], "memory"),
    ],
)
def test_a_problem_that_cannot_run_is_skipped(any_mpi, kernel, arguments, reason):
    assert_skipped(bench(any_mpi, kernel, *arguments).rows, reason)


def test_random_plans_match_a_model(mpi):
    verdicts = mpi.program("exchange_property", ranks=(2, 1)).stdout.splitlines()
    assert [verdict.split()[1] for verdict in verdicts] == ["ok"] * 6, verdicts


@pytest.mark.slow
def test_a_transfer_may_exceed_int_max(any_mpi):
    assert any_mpi.program("exchange_property", "huge").stdout == "blocking ok\n"
