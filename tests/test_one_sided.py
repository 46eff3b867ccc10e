"""The one-sided benchmarks, through headway-bench."""

import csv

import pytest

from support.rows import amounts, assert_skipped, cells, measured, on_their_own_back_end

QUICK = ["--budget", "0us", "--rounds", 2, "--work", "10us"]
FENCES = {
    "mpi": ["plain", "asserted", "pscw", "flush", "notified"],
    "relay": ["deferred", "naive", "targeted", "counted", "fused"],
}
EVERY_OP = ["--op", "put,get,accumulate"]
ATOMICS = ["--op", "fetch-and-op,compare-and-swap"]
PASSIVE = ["lock", "lock-shared", "lock-exclusive"]


def verified(library, count, *arguments, **options):
    return measured(library.bench(*arguments, *QUICK, **options).rows, count)


def pairs(names_by_backend):
    return {(backend, name) for backend, names in names_by_backend.items() for name in names}


@pytest.mark.parametrize(
    ("benchmark", "column", "designs"),
    [
        ("fence", "sync", FENCES),
        ("aggregate", "aggregate", {"mpi": ["off", "indexed"], "relay": ["off", "on"]}),
        (
            "strided",
            "strided",
            {
                "mpi": ["datatype", "contiguous"],
                "relay": ["packed", "segments", "assisted", "auto", "contiguous"],
            },
        ),
        ("schedule", "schedule", {"mpi": [""], "relay": ["issue-order", "serial", "interleaved"]}),
        (
            "busy-target",
            "progress",
            {
                "mpi": ["none", "poll", "thread"],
                "relay": ["none", "poll", "thread", "ghost", "steal"],
            },
        ),
    ],
)
def test_defaults_compare_every_design(any_mpi, benchmark, column, designs):
    plan = list(csv.DictReader(any_mpi.direct(benchmark, "--plan").stdout.splitlines()))
    assert cells(plan, "rma", column) == pairs(designs)


def test_pww_moves_data_under_every_sync_and_side(mpi):
    options = ["--op", f"{EVERY_OP[1]},{ATOMICS[1]}", "--rma", "mpi,relay", "--sync", "all"]
    options += ["--side", "both,sender,receiver", "--size", "20000"]
    rows = mpi.bench("pww", *options, *QUICK, ranks=(1, 1)).rows
    designs = pairs(FENCES) | pairs({"mpi": PASSIVE, "relay": PASSIVE})
    good = measured(on_their_own_back_end(rows), 5 * 3 * len(designs))
    assert len(cells(good, "op", "side", "rma", "sync")) == 5 * 3 * len(designs)
    assert cells(good, "rma", "sync") == designs
    assert {row["op"] for row in good if not row["size_bytes"]} == set(ATOMICS[1].split(","))


def test_many_atomics_arrive_while_all_ranks_lock_each_other(mpich):
    options = ["--sync", "lock-exclusive,plain,fused", "--pattern", "all-to-all", "--count", 5]
    verified(mpich, 2 * 4, "fence", *ATOMICS, *options, ranks=(2, 1))


def test_fence_runs_every_pattern_on_an_odd_number_of_ranks(any_mpi):
    patterns = "pair,ring,halo4,halo8,all-to-all,random"
    rows = verified(
        any_mpi, 6 * 10, "fence", "--pattern", patterns, "--count", 3, "--size", 9, ranks=(2, 3)
    )
    assert len(cells(rows, "pattern", "sync")) == 6 * 10
    assert cells(rows, "pattern", "path") >= {("pair", "off-node"), ("all-to-all", "mixed")}


def test_an_empty_epoch_has_no_size(any_mpi):
    rows = any_mpi.bench("fence", "--count", "0,1", "--size", "0,8", *QUICK).rows
    assert cells(rows, "status", "count", "size_bytes") == {
        ("ok", "0", ""),
        ("ok", "1", "0"),
        ("ok", "1", "8"),
    }


def test_a_late_rank_delays_the_epoch(any_mpi):
    options = ["--sync", "plain,fused", "--count", 1, "--size", 8, "--late", "2ms"]
    for row in verified(any_mpi, 2, "fence", *options):
        assert float(row["comm_us"]) > 1000


@pytest.mark.parametrize("ranks", [3, (1, 1)], ids=str)
@pytest.mark.parametrize(("benchmark", "designs"), [("aggregate", 4), ("strided", 7)])
def test_every_operation_arrives(any_mpi, benchmark, designs, ranks):
    options = [*EVERY_OP, "--count", 37, "--size", "24,1K"]
    rows = verified(any_mpi, 3 * 2 * designs, benchmark, *options, ranks=ranks)
    for row, payload_bytes in amounts(rows, "bandwidth_mb_s"):
        rounding_bytes = 0.01 * float(row["comm_us"])
        assert payload_bytes == pytest.approx(
            37 * int(row["size_bytes"]), rel=0.02, abs=rounding_bytes + 20
        )


def test_strided_reports_the_targets_cpu_where_it_is_known(any_mpi):
    rows = verified(any_mpi, 7, "strided", "--count", 64, "--size", "1K", ranks=(1, 1))
    for row in rows:
        assert (
            row["target_cpu_us"] == "" if row["rma"] == "mpi" else float(row["target_cpu_us"]) > 0
        )


def test_schedule_gives_the_ideal_of_each_order(any_mpi):
    """The transfer takes far longer than the work, so no order can finish with the work."""
    sizes = ["--size", "1M", "--on-node-size", "0,256K"]
    for row in verified(any_mpi, 4 * 2, "schedule", *sizes, ranks=(2, 1)):
        if row["rma"] == "mpi":
            assert row["ideal_us"] == ""
        else:
            assert float(row["ideal_us"]) > float(row["work_us"])


def test_schedule_needs_two_nodes(any_mpi):
    rows = any_mpi.bench("schedule", *QUICK).rows
    assert_skipped(rows, "two nodes")


def test_busy_target_runs_every_strategy_and_imbalance(any_mpi):
    options = ["--op", "accumulate", "--size", "64K", "--datatype", "contiguous,vector"]
    rows = verified(any_mpi, 8 * 2 * 2, "busy-target", *options, "--imbalance", "0,1", ranks=(2, 2))
    assert cells(rows, "path") == {"off-node"}


def test_a_busy_target_serves_a_locked_counter_under_every_strategy(any_mpi):
    options = ["--op", "fetch-and-op", "--sync", "lock-exclusive"]
    assert len(cells(verified(any_mpi, 8, "busy-target", *options, ranks=(2, 2)), "progress")) == 5


def test_kernels_do_not_lock_each_target(any_mpi):
    plan = any_mpi.direct("stencil", "--exchange", "one-sided", "--sync", "lock-shared", "--plan")
    assert "stencil has no --sync lock-shared" in plan.stdout


def test_an_origin_waits_for_a_target_that_nobody_helps(any_mpi):
    options = ["--rma", "relay", "--progress", "none", "--op", "put", "--size", "64K"]
    work = ["--load", "sleep", "--work", "20ms", "--budget", "0us", "--rounds", 3]
    (row,) = any_mpi.bench("busy-target", *options, *work, ranks=(1, 1)).rows
    assert float(row["total_us"]) > 10000


@pytest.mark.parametrize(
    ("fault", "arguments"),
    [
        ("lost", ["aggregate", "--op", "put", "--aggregate", "off", "--count", 10]),
        ("lost", ["busy-target", "--op", "get", "--progress", "none"]),
        ("lost", ["fence", "--op", "accumulate", "--sync", "pscw", "--count", 1]),
        ("misplaced", ["strided", "--op", "put", "--strided", "datatype", "--count", 4]),
    ],
)
def test_one_spoiled_transfer_fails_its_row_and_no_other(mpich, fault, arguments):
    """On MPICH, because Open MPI's launcher lingers for two seconds after a failure."""
    spoiled = {"layer": "faulty_rma", "env": {"FAULT": fault, "FAULT_AT": 3}, "check": False}
    out = mpich.bench(*arguments, "--rma", "mpi", "--size", "64,128", *QUICK, **spoiled)
    assert out.returncode == 1
    assert [(row["status"], row["comm_us"] != "") for row in out.rows] == [
        ("failed", False),
        ("ok", True),
    ]


@pytest.mark.parametrize("fault", ["unfetched", "unswapped"])
def test_both_ends_of_an_atomic_are_checked(mpich, fault):
    spoiled = {"layer": "faulty_rma", "env": {"FAULT": fault, "FAULT_AT": 3}, "check": False}
    options = ["--op", "compare-and-swap", "--sync", "lock,lock-shared"]
    rows = mpich.bench("pww", *options, *QUICK, **spoiled).rows
    assert [row["status"] for row in rows] == ["failed", "ok"]


def test_a_refused_window_is_a_skipped_row(mpi):
    options = ["--rma", "mpi", "--sync", "plain", "--window", "created,allocated", "--count", 0]
    refusal = {"layer": "faulty_rma", "env": {"FAULT": "refused"}}
    created, allocated = mpi.bench("fence", *options, *QUICK, **refusal).rows
    assert (created["status"], allocated["status"]) == ("skipped", "ok")
    assert "refuses MPI_Win_create" in created["reason"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["strided", "--size", "64G", "--count", 100000000], "memory"),
        (["aggregate", "--op", "accumulate", "--size", 12, "--count", 2], "multiple of 8"),
        (["aggregate", *ATOMICS, "--aggregate", "indexed", "--count", 2], "no datatype"),
        (["busy-target", "--placement", "across", "--progress", "none"], "another node"),
    ],
)
def test_a_point_that_cannot_run_says_why(any_mpi, arguments, reason):
    assert_skipped(any_mpi.bench(*arguments, *QUICK).rows, reason)
