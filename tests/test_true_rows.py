"""A row measures what its options name, or says that it did not."""

import os

import pytest

from support.launchers import CORES
from support.mpi import read_rows, require
from support.rows import assert_skipped, measured, undisturbed

ONCE = ("--rounds", "1", "--budget", "0")


def flags(row):
    return row["flags"].split()


@pytest.mark.parametrize("load", ["flops", "stream", "dgemm", "sleep"])
def test_every_load_takes_the_time_that_was_asked(any_mpi, load):
    require(CORES > 1 and any_mpi.has("CBLAS"), "needs two cores and CBLAS")

    def check():
        line = ("pww", "--size", "1M", "--load", load, "--work", "2ms", "--budget", "0")
        (row,) = any_mpi.bench(*line).rows
        assert float(row["work_us"]) == pytest.approx(2000, rel=0.051)

    undisturbed(check)


def test_slow_first_transfers_reach_neither_the_row_nor_the_context(any_mpi):
    require(CORES > 1, "needs two cores")

    def check():
        line = ("pww", "--size", "1004", "--work", "1us", "--budget", "0")
        done = any_mpi.bench(*line, layer="slow_start")
        assert float(done.rows[0]["comm_us"]) < 10 > done.context["latency_us"]

    undisturbed(check)


def test_polling_works_until_messages_have_gone_round(any_mpi):
    """The link takes 17 ms for one trip of the queue, and moves 125 MB/s each way at most."""
    line = ("polling", "--size", "256K", "--poll-interval", "100us", *ONCE)
    (row,) = measured(any_mpi.bench(*line, ranks=(1, 1), rate="1gbit").rows, 1)
    assert 0 < float(row["bandwidth_mb_s"]) < 260
    assert float(row["total_us"]) > 5 * 8e3

    (row,) = any_mpi.bench(*line, "--work", "1ms", ranks=(1, 1), rate="1gbit").rows
    assert row["bandwidth_mb_s"] == "" and "few-messages" in flags(row)


@pytest.mark.parametrize("fault", ["flip", "stale"])
def test_polling_checks_a_message_in_the_middle_of_its_stream(any_mpi, fault):
    line = ("polling", "--size", "1004", "--count", "1", "--poll-interval", "10us", *ONCE)
    (row,) = any_mpi.bench(*line, layer="faulty_stream", env={"FAULT": fault}, check=False).rows
    assert row["status"] == "failed" and "wrong data" in row["reason"]


@pytest.mark.parametrize("rank", [0, 2, 4])
def test_wrong_data_fails_its_row_though_the_collectives_are_broken(any_mpi, rank):
    line = ("pww", "--op", "ialltoall", "--size", "1004,2000", "--work", "1us", *ONCE)
    faults = {"layer": "faulty_collectives", "env": {"FAULTY_RANK": rank}}
    wrong, right = any_mpi.bench(*line, ranks=5, check=False, **faults).rows
    assert (wrong["status"], right["status"]) == ("failed", "ok")
    assert f"wrong data on rank {rank} " in wrong["reason"]


def test_a_helper_gets_its_turn_with_no_spare_core(mpi):
    line = ("busy-target", "--op", "accumulate", "--size", "4K", "--rma", "mpi", "--work", "2ms")

    def check():
        (row,) = mpi.bench(*line, "--progress", "thread", "--helper-core", "own").rows
        assert float(row["helper_cpu_us"]) > 0 and "unassisted" not in flags(row)

    undisturbed(check)


def test_work_that_ends_before_its_first_poll_is_flagged(any_mpi):
    polls = ("--progress", "none,poll", "--poll-interval", "100us", "--work", "50us,1ms")
    rows = measured(any_mpi.bench("pww", "--size", "8", *polls, "--budget", "0").rows, 4)
    assert ["unassisted" in flags(row) for row in rows] == [False, False, True, False]


def test_a_library_thread_on_the_ranks_core_is_flagged_and_charged(mpich, tmp_path):
    cores = sorted(os.sched_getaffinity(0))
    require(len(cores) > 1, "needs two cores")
    pin = f'set -- {cores[0]} {cores[1]}; shift "$PMI_RANK"; exec taskset -c "$1" {mpich.build()} '
    line = "pww --size 64K --work 10us,20ms --rounds 3 --budget 0 --csv out.csv --force"

    def check():
        mpich.launch("sh", "-c", pin + line, env={"MPIR_CVAR_ASYNC_PROGRESS": "1"}, cwd=tmp_path)
        short, long = read_rows(tmp_path / "out.csv")
        assert "background-load" in flags(short) and "background-load" in flags(long)
        assert float(long["work_us"]) == pytest.approx(20e3, rel=0.1)
        assert float(long["total_us"]) > 30e3

    undisturbed(check)


def test_the_ranks_own_contention_is_not_blamed_on_the_library(any_mpi):
    """Twice as many ranks as cores slow each other, beside a library thread that is idle."""
    line = ("pww", "--size", "8", "--load", "stream", "--work", "5ms", *ONCE)
    (row,) = any_mpi.bench(*line, ranks=min(2 * CORES, 8)).rows
    assert "background-load" not in flags(row)


def test_the_stream_load_counts_against_memory(any_mpi, tmp_path):
    """The messages fit, but leave less than the 64 MiB that the load needs at least."""
    shell = 'ulimit -d 90000; exec "$0" pww --size 8M --load flops,stream --csv out.csv'
    env = {"OPENBLAS_NUM_THREADS": 1}
    any_mpi.launch("sh", "-c", shell + " --budget 0", any_mpi.build(), cwd=tmp_path, env=env)
    flops, stream = read_rows(tmp_path / "out.csv")
    assert flops["status"] == "ok"
    assert_skipped([stream], "memory")


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("pww --op iallreduce --count 1,32,1024", ["count"]),
        ("pww --op iallreduce,partitioned --count 2 --only 0", []),
        ("pww --poll-interval 5us --segment 8 --class S", ["class", "segment", "poll-interval"]),
    ],
)
def test_an_option_that_no_point_uses_is_named(any_mpi, line, unused):
    arguments = [*line.split(), "--size", "8", *ONCE]
    for done in any_mpi.direct(*arguments, "--plan"), any_mpi.bench(*arguments):
        named = [text.split()[1] for text in done.stderr.splitlines() if "no meaning" in text]
        assert named == [f"--{name}" for name in unused]


def test_a_build_that_assumes_away_nan_is_refused(any_mpi):
    with pytest.raises(AssertionError, match="without -ffast-math"):
        any_mpi.variant("fast-math", CFLAGS="-O3 -ffast-math").build()
