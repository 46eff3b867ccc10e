"""`make test-rdma`: data and behaviour over real verbs, in a machine too slow to show speed."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from support.guest import Guest, GuestLibrary
from support.mpi import require
from support.rows import cells, measured
from support.traces import record
from test_assist import OPERATIONS, answers, assist
from test_defaults import KERNELS, MICRO
from test_one_sided_property import designs, expected, passed_cases

ONCE = ("--rounds", 1, "--budget", 0)
VERIFIED = {("ok", "true", "")}

#: Every default design, at fewer sizes.
FEWER = {
    "pww": ("--size", "8,256K"),
    "busy-target": ("--size", "16K"),
    "polling": ("--size", "1K,64K", "--poll-interval", "256us"),
    "fence": ("--count", 4),
    "aggregate": ("--count", 40, "--size", 256),
    "strided": ("--count", 8, "--size", "8K"),
    "schedule": ("--size", "256K"),
    "selftest": ("--model", "400/800/2000/800"),
} | dict.fromkeys(KERNELS, ("--class", "S"))


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(folder))
        machine = Guest(folder)
        yield machine
        machine.close()


@pytest.fixture(scope="session", params=["openmpi", "mpich"])
def mpi(request, guest):
    require("HEADWAY_MPI" in os.environ, "run these tests with `make test-rdma`")
    programs = Path(os.environ["HEADWAY_MPI"], request.param, "bin")
    name = f"{request.param}-rdma"
    return GuestLibrary(name, str(programs / "mpicc"), str(programs / "mpiexec"), name, guest=guest)


def assert_verified(rows):
    """A node of one rank has none to be a ghost."""
    ran = [row for row in rows if row["progress"] != "ghost"]
    assert cells(ran, "status", "verified", "reason") == VERIFIED
    assert cells(ran, "nodes") == {"2"}


def listed(mpi):
    return {
        each["name"]: each for each in json.loads(mpi.direct("list", "--json").stdout)["benchmarks"]
    }


def test_no_benchmark_is_left_out(mpi):
    assert set(listed(mpi)) <= {*MICRO, *KERNELS, "replay"}


@pytest.mark.parametrize("benchmark", [*MICRO, *KERNELS])
def test_a_benchmark_verifies(mpi, benchmark):
    assert_verified(mpi.bench(benchmark, *FEWER.get(benchmark, ()), *ONCE).rows)


def test_every_operation_verifies(mpi):
    operations = listed(mpi)["pww"]["axes"]["op"]["choices"]
    line = ("pww", "--op", ",".join(operations), "--size", "16K", "--work", "100us", *ONCE)
    rows = mpi.bench(*line).rows
    assert cells(rows, "op") == set(operations)
    assert_verified(rows)


def test_random_epochs_match_the_model(mpi):
    cases = passed_cases(mpi, "--steps", 4, "--area", 32, timeout=120)
    assert designs(cases) == expected(without=["ghost"])


def test_ghosts_serve_across_the_network(mpi):
    line = ("--rma", "relay", "--progress", "ghost", "--steps", 4, "--area", 32)
    assert designs(passed_cases(mpi, *line, ranks=4)) == expected() - expected(without=["ghost"])


def completes_during_the_work(mpi, *options):
    """By back end. An operation takes about a hundredth of the work, or else waits for all."""
    done = mpi.bench("busy-target", *options, "--size", 8, "--work", "200ms", *ONCE)
    rows = measured(done.rows, 2)
    return {row["rma"]: float(row["total_us"]) < float(row["work_us"]) / 2 for row in rows}


def test_a_put_completes_while_its_target_computes(mpi):
    """The relay's does not, since its target must receive it."""
    found = completes_during_the_work(mpi, "--op", "put", "--progress", "none")
    assert found == {"mpi": True, "relay": False}


def test_a_polled_accumulate_completes_while_its_target_computes(mpi):
    found = completes_during_the_work(mpi, "--op", "accumulate", "--progress", "poll")
    assert found == {"mpi": True, "relay": True}


def test_a_program_is_recorded_and_replayed(mpi, tmp_path):
    """Not every seed will do: with 102 and 80 phases, the program hangs by itself on MPICH."""
    record(mpi, tmp_path, "random_program", 7, 30)
    done = mpi.bench("replay", "--trace", tmp_path, "--stretch", "600s", *ONCE)
    assert_verified(done.rows)
    assert float(done.rows[0]["recorded_share"]) == 1


def test_a_helper_thread_moves_a_programs_data(mpi):
    assert answers(assist(mpi, "assisted", "moves")) == dict.fromkeys(OPERATIONS, "yes")


def test_one_handle_covers_hundreds_of_gets(mpi):
    assert mpi.program("one_sided_handle").stdout.count("done") == 2
