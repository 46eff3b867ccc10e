"""pww, polling and selftest, through real launches."""

import json
from pathlib import Path

import pytest

from support.launchers import CORES
from support.mpi import read_rows, require
from support.rows import assert_skipped, cells, measured, undisturbed

QUICK = ("--rounds", "1", "--budget", "0", "--work", "10us")
FIFTEEN_ROUNDS = ("--rounds", "15", "--budget", "0")
# See docs/library-faults.md.
FAULTY_IN_MPICH_4_0_2 = {"gather_init", "scatter_init"}
SENDS = "isend,issend,persistent,partitioned"


def assert_measured(rows, count, context):
    """Every row has checked data, unless the library lacks its call."""
    lacking = [row for row in rows if row["reason"].startswith("this MPI library lacks MPI_")]
    library = Path(context["library_path"]).read_bytes()
    for row in lacking:
        call = row["reason"].split()[-1].removeprefix("MPI_")
        assert not any(f"{prefix}_{call}\0".encode() in library for prefix in ("MPI", "MPIX"))
        assert row["comm_us"] == row["overlap"] == row["verified"] == ""
    measured([row for row in rows if row not in lacking], count - len(lacking))


def test_every_operation_moves_the_right_data(mpi):
    described = json.loads(mpi.direct("list", "--json").stdout)["benchmarks"][0]
    # test_one_sided.py has the atomics.
    operations = set(described["axes"]["op"]["choices"]) - {"fetch-and-op", "compare-and-swap"}
    assert len(operations) == 4 + 3 + 2 * 22
    if mpi.bench("pww", "--size", "8", *QUICK).context["library"] == "MPICH 4.0.2":
        operations -= FAULTY_IN_MPICH_4_0_2
    line = ("pww", "--op", ",".join(sorted(operations)), "--size", "0,12,70000", *QUICK)
    done = mpi.bench(*line, ranks=3, check=False)
    rows = done.rows
    odd = [row for row in rows if row["op"] == "accumulate" and row["size_bytes"] == "12"]
    assert_skipped(odd, "multiple of 8")
    # The two barriers have no size, and the three one-sided operations have three syncs each.
    count = 3 * (len(operations) - 2 + 3 * 2) + 2 - len(odd)
    assert_measured([row for row in rows if row not in odd], count, done.context)
    assert cells(rows, "op") == operations


def test_every_side_arrival_and_datatype(mpi):
    axes = ("--side", "all", "--arrival", "all", "--datatype", "all", "--buffers", "cold")
    done = mpi.bench("pww", "--op", SENDS, "--size", "16K", *axes, *QUICK)
    assert_measured(done.rows, 4 * 3 * 3 * 2, done.context)


def test_side_chooses_the_ranks_that_work(any_mpi, tmp_path):
    line = ("pww", "--op", "isend,put", "--sync", "plain", "--size", "8", "--side", "all")
    work = ("--load", "sleep", "--work", "2ms", "--rounds", "3", "--budget", "0")
    rows = measured(any_mpi.bench(*line, *work, "--raw", tmp_path / "raw.csv").rows, 2 * 3)
    samples = [row for row in read_rows(tmp_path / "raw.csv") if row["bracket"] == "both"]
    # Noise only lengthens a sample, so one short sample shows a rank that does not work.
    idle = cells([row for row in samples if float(row["work_us"] or 0) < 1000], "point", "rank")
    idler = {"sender": "1", "receiver": "0"}
    assert idle == {(row["point"], idler[row["side"]]) for row in rows if row["side"] != "both"}


def test_every_load_under_polls_and_helper_threads(mpi):
    axes = ("--load", "all", "--progress", "poll,thread", "--helper-wait", "all")
    operations = ("--op", "isend,partitioned,iallreduce", "--size", "64K")
    done = mpi.bench("pww", *operations, *axes, "--poll-interval", "2us", *QUICK)
    rows = [row for row in done.rows if row["load"] != "dgemm" or mpi.has("CBLAS")]
    strategies = len(cells(rows, "progress", "helper_wait"))
    assert strategies > 2
    assert_measured(rows, 3 * (3 + mpi.has("CBLAS")) * strategies, done.context)
    for row in (row for row in rows if row["status"] == "ok"):
        threaded = row["progress"] == "thread"
        assert row["thread_level"] in ("serialized", "multiple")
        assert bool(row["helper_on"]) == bool(row["helper_cpu_us"]) == threaded


def test_a_refused_thread_level_skips_only_the_thread_rows(any_mpi):
    line = ("pww", "--size", "8", "--progress", "thread,none", *QUICK)
    threaded, plain = any_mpi.bench(*line, layer="single_thread").rows
    assert "serialized" in threaded["reason"]
    assert (threaded["status"], plain["status"]) == ("skipped", "ok")


def test_pairs_cross_hosts_whose_clocks_differ(any_mpi):
    line = ("pww", "--size", "1K", "--placement", "all", "--pair", "each", *QUICK)
    done = any_mpi.bench(*line, ranks=(2, 2), layer="skew_clock")
    assert [(row["path"], row["pair"]) for row in measured(done.rows, 6)] == [
        (path, pair) for path in ("off-node", "off-node", "on-node") for pair in "01"
    ]
    assert done.context["hosts"] == ["a", "b"]
    assert all(float(row["skew_us"]) < 500e3 for row in done.rows)  # the clocks are 1 s apart


def test_a_small_message_across_hosts_is_skewed_only_if_the_clocks_cannot_be_followed(any_mpi):
    require(CORES > 1, "ranks that share a core do start late")

    def flagged(drift_ppm):
        line = ("pww", "--op", "isend,iallreduce", "--size", "8", "--budget", "20ms")
        clock = {"layer": "skew_clock", "env": {"DRIFT_PPM": drift_ppm}}
        rows = measured(any_mpi.bench(*line, ranks=(1, 1), **clock).rows, 2)
        return ["skewed" in row["flags"].split() for row in rows]

    def check():
        assert flagged(50) == [False, False]

    undisturbed(check)
    assert flagged(100_000) == [True, True]


@pytest.mark.parametrize("fault", ["flip", "stale"])
def test_a_corrupted_transfer_fails_its_row_alone(any_mpi, fault):
    sizes = ("--size", "1004,2000,100004")
    for count, *line in [
        (9, "pww", "--op", "isend,iallreduce", "--datatype", "all", "--segment", "4", *sizes),
        (2, "polling", "--count", "1", "--poll-interval", "5us", "--size", "1004,2000"),
    ]:
        done = any_mpi.bench(
            *line, *QUICK, "--rounds", "6", layer="faulty_send", env={"FAULT": fault}, check=False
        )
        assert (done.returncode, len(done.rows)) == (1, count)
        for row in done.rows:
            spoiled = row["size_bytes"] != "2000"
            assert row["status"] == ("failed" if spoiled else "ok")
            assert ("wrong data on rank" in row["reason"]) == (row["comm_us"] == "") == spoiled


def test_polling_moves_data_while_it_works(mpi):
    line = ("polling", "--size", "0,40001", "--poll-interval", "100us", "--progress", "none,thread")
    rows = mpi.bench(*line, "--work", "20ms", "--rounds", "1", "--budget", "0").rows
    assert [float(row["bandwidth_mb_s"]) > 0 for row in measured(rows, 4)[:2]] == [False, True]
    for row in rows:
        share = float(row["work_us"]) / float(row["total_us"])
        assert float(row["availability"]) == pytest.approx(share, abs=1e-3)


def test_polling_works_for_whole_intervals(any_mpi):
    """Work after the last poll would be timed, and its messages not counted."""
    work = ("--load", "sleep", "--poll-interval", "10ms", "--work", "26ms")
    (row,) = any_mpi.bench("polling", "--size", "8", *work, "--rounds", "1", "--budget", "0").rows
    assert float(row["work_us"]) > 28e3


def test_one_pair_of_each_gets_its_thread_level(any_mpi):
    line = ("pww", "--size", "8", "--pair", "each", "--progress", "none,thread", "--only", "3")
    (row,) = any_mpi.bench(*line, *QUICK, ranks=4).rows
    assert (row["pair"], row["progress"], row["status"]) == ("1", "thread", "ok")


def test_selftest_measures_its_known_answers(any_mpi):
    require(CORES > 1, "the models' costs are wall time, so each rank needs a core")
    models = ("--model", "0/500/0/0,0/0/500/0,0/250/250/0,50/100/250/100", "--clocks", "skewed")
    line = ("selftest", *models, "--imbalance", "0.5", "--work", "2x", *FIFTEEN_ROUNDS)

    def check():
        rows = measured(any_mpi.bench(*line).rows, 4)
        truths = [1, 0, 0.5, 0.2]
        assert [float(row["true_overlap"]) for row in rows] == truths
        assert [float(row["overlap"]) for row in rows] == pytest.approx(truths, abs=0.1)

    undisturbed(check)


def test_selftest_says_how_many_rows_it_did_not_judge(any_mpi):
    done = any_mpi.bench("selftest", "--model", "0/50/0/0", "--clocks", "real", *QUICK)
    assert "2 of the ok rows could not be compared with the truth" in done.stdout


def test_selftest_fails_a_row_that_misses_its_answer(any_mpi):
    """The layer adds a cost that the model does not know of, and so halves the overlap."""
    require(CORES > 1, "a row whose ranks share a core is not judged")
    line = ("selftest", "--model", "0/500/0/0", "--clocks", "real", "--imbalance", "0")
    unknown = {"layer": "known_answer", "env": {"KNOWN_COSTS": "0/0/0/500", "KNOWN_BYTES": 4}}

    def check():
        done = any_mpi.bench(*line, *FIFTEEN_ROUNDS, "--precision", "0.3", **unknown, check=False)
        (row,) = done.rows
        assert (done.returncode, row["status"]) == (1, "failed")
        assert row["reason"].endswith("the truth is 1.000")

    undisturbed(check)


@pytest.mark.parametrize(("costs", "truth"), [("0/1000/0/0", 1), ("0/0/1000/0", 0)])
def test_cpu_taken_from_the_work_is_not_overlap(any_mpi, costs, truth):
    """The costs are injected from outside the program."""
    require(CORES > 1, "the costs are wall time, so each rank needs a core")
    line = ("pww", "--op", "iallreduce", "--size", "1K", *FIFTEEN_ROUNDS)

    def check():
        (row,) = any_mpi.bench(*line, layer="known_answer", env={"KNOWN_COSTS": costs}).rows
        assert float(row["overlap"]) == pytest.approx(truth, abs=0.1)
        assert float(row["comm_us"]) == pytest.approx(1000, rel=0.1)

    undisturbed(check)
