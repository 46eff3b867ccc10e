"""The forms of an operation, its blocking call and when it finished, through real launches."""

import csv
import io
import re

import pytest

from headway_results import forms, reading
from support.invented import write
from support.launchers import CORES
from support.mpi import read_rows, require
from support.rows import amounts, assert_skipped, cells, measured, undisturbed

pytest_plugins = ["support.harness"]

QUICK = ("--rounds", "1", "--budget", "0", "--work", "1us")
MOVES = "ibcast,igather,igatherv,iscatter,iscatterv,iallgather,iallgatherv,ialltoall,ialltoallv"
MOVES += ",ialltoallw,ineighbor_alltoall,isend,issend,persistent"
REDUCTIONS = "ireduce,iallreduce,ireduce_scatter,ireduce_scatter_block,iscan,iexscan,allreduce_init"
SEVERAL = ("--in-flight", "3", "--communicators", "2", "--blocking", "on")


def plan(library, *arguments):
    return list(csv.DictReader(io.StringIO(library.direct(*arguments, "--plan").stdout)))


def test_every_form_moves_the_right_data(mpi):
    """MPICH spins where ranks outnumber cores."""
    ranks = 2 if mpi.name == "mpich" else 3
    axes = (
        "--in-place",
        "all",
        "--root",
        ranks - 1,
        "--reduce-type",
        "double",
        "--reduce-op",
        "sum,min",
    )
    line = ("pww", "--op", f"{MOVES},{REDUCTIONS}", "--size", "8200", *axes, *SEVERAL, *QUICK)
    rows = measured(mpi.bench(*line, ranks=ranks).rows, 14 + 9 + 7 * 4)
    # See docs/library-faults.md.
    assert cells([row for row in rows if not row["blocking_us"]], "op", "in_place") <= {
        ("ireduce", "on")
    }
    for _, operations in amounts(rows, "operations_per_s"):
        assert operations == pytest.approx(3e6, rel=0.02)


def test_no_row_names_more_communicators_than_it_uses(any_mpi):
    rows = plan(any_mpi, "pww", "--size", "8", "--in-flight", "1,2", "--communicators", "2")
    assert [row["status"] for row in rows] == ["skipped", "ok"]


def test_a_wrong_form_fails_its_row_alone(any_mpi):
    axes = ("--in-place", "all", "--root", "0,1,2", "--reduce-type", "all", "--reduce-op", "all")
    line = ("pww", "--op", "iallreduce,ibcast,ialltoall", "--size", "8,4104", *axes, *SEVERAL)
    rows = any_mpi.bench(*line, *QUICK, layer="faulty_forms", check=False).rows
    assert len(rows) == 2 * (2 * 5 * 4 + 3 + 2)
    assert_skipped([row for row in rows if row["root"] == "2"], "below the number of ranks")
    for row in (row for row in rows if row["root"] != "2"):
        wrong = row["in_place"] == "on" or row["root"] == "1" or row["op"] == "ialltoall"
        wrong |= (row["reduce_type"], row["reduce_op"]) == ("double", "max")
        assert row["status"] == ("failed" if wrong else "ok"), row
        assert ("by the blocking call" in row["reason"]) == (row["op"] == "ialltoall")


def test_every_message_in_flight_is_checked_and_counted(any_mpi):
    """The layer spoils every third message of 1004 B."""
    line = ("pww", "--size", "1004,2000", "--datatype", "all", "--segment", "4", *SEVERAL, *QUICK)
    layer = {"layer": "faulty_send", "env": {"FAULT": "flip"}}
    done = any_mpi.bench(*line, "--blocking", "off", ranks=4, **layer, check=False)
    assert [row["reason"][-10:] for row in done.rows] == ["transfer 1", ""] * 2
    for row, operations in amounts(done.rows[1::2], "operations_per_s"):
        assert operations == pytest.approx(2 * 3e6, rel=0.02)
        moved_bytes = float(row["bandwidth_mb_s"]) * float(row["comm_us"])
        assert moved_bytes == pytest.approx(3 * 2000, rel=0.05)
        assert row["blocking_us"] == row["speedup"] == ""
    assert re.search(r"post_us .* wait_us .* operations_per_s", done.stdout)


def test_an_operation_of_known_length_is_seen_to_finish_and_loses(any_mpi):
    """The layer makes MPI_Iallreduce take 1 ms, all of which can be hidden."""
    require(CORES > 1, "the costs are wall time, so each rank needs a core")
    line = ("pww", "--op", "iallreduce", "--size", "1K", "--work", "500us,2ms", "--rounds", "9")
    line += ("--budget", "0", "--progress", "poll", "--poll-interval", "100us")

    def check():
        done = any_mpi.bench(*line, layer="known_answer", env={"KNOWN_COSTS": "0/1000/0/0"})
        short, long = measured(done.rows, 2)
        assert short["done_us"] == short["polls"] == ""
        assert float(short["speedup"]) == pytest.approx(0.5, abs=0.1)
        assert float(long["speedup"]) == pytest.approx(1, abs=0.1)
        assert 1000 <= float(long["done_us"]) <= 1400
        assert 9 <= float(long["polls"]) <= 14
        assert "the blocking call and then the work was clearly faster" in done.stdout
        assert not re.search("blocking_us|speedup|operations_per_s|in-flight|sum", done.stdout)

    undisturbed(check)


def test_each_thread_makes_its_partitions_ready(mpich):
    line = ("pww", "--op", "partitioned", "--size", "7K", "--count", "7", "--threads", "3")
    done = mpich.bench(*line, *SEVERAL, *QUICK, layer="count_partitions")
    (row,) = measured(done.rows, 1)
    assert (row["thread_level"], "counted 3 2" in done.stdout) == ("multiple", True)
    assert "shared-core" in row["flags"] or CORES >= 6


def test_a_busy_rank_holds_up_its_partner(any_mpi):
    """None of these can finish unless the busy rank calls MPI."""
    line = ("busy-target", "--op", "issend,iallreduce", "--size", "1M", "--side", "receiver")
    line += ("--progress", "none", "--arrival", "receiver-first", "--threads", "1,2")
    work = ("--load", "sleep", "--work", "20ms", "--rounds", "3", "--budget", "0")
    for row in measured(any_mpi.bench(*line, *work, ranks=3).rows, 4):
        assert float(row["total_us"]) > 10e3


def test_each_first_message_has_a_launch_and_nothing_before_it(space, any_mpi):
    first = {"benchmark": "busy-target", "op": "isend", "side": "sender", "progress": "none"}
    first |= {"first": True, "load": "sleep", "work": "20ms", "rounds": 1, "budget": "0us"}
    space.sweep([8, 24], first, launches=1)
    library = {"bench": str(any_mpi.build()), "mpiexec": str(any_mpi.mpiexec)}
    layer = str(any_mpi.build("tests/layers/lazy_connection.so"))
    space.site({"lazy": library | {"preload": [layer]}})
    space.run()
    whole, empty = space.rows()
    assert 10e3 < float(whole["first_us"]) < 10e6
    assert (empty["status"], empty["reason"]) == ("failed", "wrong data in the first message")


def test_what_cannot_be_a_first_message_is_refused(any_mpi):
    rows = plan(any_mpi, "busy-target", "--op", "isend,put,ibcast", "--first", "on")
    assert cells([row for row in rows if row["status"] == "ok"], "op", "side", "progress") == {
        ("isend", "sender", "none"),
        ("isend", "sender", "poll"),
    }
    for benchmark, cause in (("pww", "option of busy-target"), ("busy-target", "--only")):
        done = any_mpi.direct(benchmark, "--first", "on", check=False)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_stored_row_that_lacks_an_axis_has_its_default(any_mpi, tmp_path):
    lines = [("pww", "--op", "all", "--size", "8"), ("busy-target",), ("selftest",), ("fence",)]
    rows = [row | {"library": "A"} for line in lines for row in plan(any_mpi, *line)]
    stored = [{name: row[name] for name in row.keys() - forms.DEFAULTS} for row in rows]
    new, old = write(tmp_path / "new.csv", rows), write(tmp_path / "old.csv", stored)
    assert "in_flight" not in read_rows(old)[0]
    axes = list(forms.DEFAULTS)
    assert reading.read(old)[axes].equals(reading.read(new)[axes])
