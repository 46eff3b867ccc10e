"""headway-exec --progress thread."""

import re
import sys

import pytest

from support.process import run
from support.traces import describe, record

THREAD = ("--progress", "thread")
OPERATIONS = ["send", "persistent", "collective", "persistent collective", "accumulate"]


def assist(mpi, program, *arguments, **placement):
    path = mpi.build(f"tests/programs/{program}")
    return mpi.launch(mpi.build("headway-exec"), *THREAD, path, *arguments, **placement)


def answers(done):
    return dict(line.rsplit(" ", 1) for line in done.stdout.splitlines())


def test_data_moves_while_the_program_stays_out_of_mpi(mpi):
    done = assist(mpi, "assisted", "moves", ranks=(1, 1))
    assert answers(done) == dict.fromkeys(OPERATIONS, "yes")
    assert done.stderr.count("headway-exec:") == done.stderr.count("polled MPI") == 1


@pytest.mark.slow
def test_without_the_helper_it_does_not(mpi):
    done = mpi.program("assisted", "moves", 100, ranks=(1, 1))
    assert answers(done)["send"] == answers(done)["accumulate"] == "no"


def test_the_helper_keeps_out_of_the_way_and_out_of_the_trace(any_mpi, tmp_path):
    assert answers(record(any_mpi, tmp_path, "assisted", "manners", options=THREAD)) == {
        "runs the operator": "no",
        "steps inside a call": "no",
        "steps after it": "yes",
        "takes signals": "no",
    }
    description = describe(any_mpi, tmp_path)
    assert description["obstacle"] is None
    assert {site["function"][4:] for site in description["sites"]} == {
        *("Iallreduce", "Wait", "Barrier", "Send", "Irecv", "Finalize")
    }


def test_a_request_that_failed_is_no_longer_in_flight(mpich):
    done = assist(mpich, "assisted", "fails")
    assert answers(done) == {"fails": "yes"}
    assert int(re.search(r"polled MPI (\d+) times", done.stderr)[1]) < 50


def test_the_program_is_told_its_own_level_and_keeps_its_status(mpich):
    raised = {"MPIR_CVAR_DEFAULT_THREAD_LEVEL": "MPI_THREAD_MULTIPLE"}
    for level, env in [([], {}), ([1], {}), ([3], {}), ([], raised)]:
        options = {"ranks": 1, "env": env, "check": False}
        alone = mpich.program("assisted", "level", *level, **options)
        done = assist(mpich, "assisted", "level", *level, **options)
        assert (done.returncode, done.stdout) == (7, alone.stdout)
        assert "polled MPI" in done.stderr


def test_threads_of_the_program_may_block_in_mpi_together(mpich):
    assert "polled MPI" in assist(mpich, "recorded", "threads").stderr


def test_where_a_helper_is_unsafe_the_program_runs_unaided(mpich, tmp_path):
    driver = tmp_path / "driver.so"
    run(["cc", "-shared", "-Wl,-soname,libcuda.so.1", "-x", "c", "/dev/null", "-o", driver])
    for placement, cause in [
        ({"layer": "single_thread"}, "does not grant MPI_THREAD_SERIALIZED"),
        ({"env": {"LD_PRELOAD": driver}}, "a GPU driver is loaded"),
    ]:
        done = assist(mpich, "recorded", "loop", ranks=1, **placement)
        assert int(done.stdout) > 0
        assert done.stderr.count("headway-exec:") == done.stderr.count(cause) == 1


@pytest.mark.slow
def test_ucx_workers_are_made_for_the_helper_too(openmpi):
    single, serialized = "thread mode 0", "thread mode 1"
    any_device = {f"OMPI_MCA_opal_common_ucx_{name}": "any" for name in ("tls", "devices")}
    env = {"OMPI_MCA_pml": "ucx", "UCX_TLS": "self", **any_device}
    options = {"ranks": 1, "layer": "ucx_worker", "env": env, "check": False}
    assert serialized in assist(openmpi, "recorded", "loop", **options).stdout
    for progress, mode in [("none", single), ("thread", serialized)]:
        done = openmpi.launch(openmpi.build(), "pww", "--progress", progress, **options)
        assert mode in done.stdout


@pytest.mark.slow
def test_an_operator_written_in_python_does_not_deadlock(openmpi):
    pytest.importorskip("mpi4py")
    code = """
import array, threading, time
from mpi4py import MPI
def add(terms, sums, _type):
    assert threading.current_thread() is threading.main_thread()
    memoryview(sums).cast("i")[0] += memoryview(terms).cast("i")[0]
one, total = array.array("i", [1]), array.array("i", [0])
request = MPI.COMM_WORLD.Iallreduce(one, total, MPI.Op.Create(add, True))
time.sleep(0.05)
request.Wait()
assert total[0] == 2
"""
    done = openmpi.launch(openmpi.build("headway-exec"), *THREAD, sys.executable, "-c", code)
    assert "polled MPI" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--progress", "poll", "true"], 2, "takes 'thread' or 'none', not 'poll'"),
        (["--progress", "thread"], 2, "and then a program"),
        (["true"], 2, "needs --record DIR or --progress thread"),
        (["--progress=thread", sys.executable, "-c", ""], 0, "no helper thread ran"),
    ],
)
def test_a_wrong_command_is_explained(any_mpi, arguments, status, message):
    done = run([any_mpi.build("headway-exec"), *arguments], check=False)
    assert (done.returncode, message in done.stderr) == (status, True)
