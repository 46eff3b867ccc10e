"""headway-exec --record, and the trace reader behind headway-bench describe."""

import shutil
import sys
from pathlib import Path

import pytest

from support.mpi import require_program
from support.process import ROOT, run
from support.traces import describe, record


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "new folder" / "it's a trace"


@pytest.fixture(scope="module")
def stored(any_mpi, tmp_path_factory):
    trace = tmp_path_factory.mktemp("stored")
    record(any_mpi, trace, "recorded", "loop", 20000)
    return trace


def source_lines(description, function):
    """The text of each line that calls the function, with the calls that a rank made there."""
    found = []
    for site in description["sites"]:
        if site["function"] == function:
            line = [require_program("addr2line"), "-e", site["module"], hex(site["offset"])]
            path, number = run(line).stdout.split()[0].rsplit(":", 1)
            found.append((Path(path).read_text().splitlines()[int(number) - 1], site["calls"]))
    return sorted(found)


def test_the_example_keeps_its_result_and_is_summarised(mpi, trace, tmp_path):
    program = tmp_path / "heat"
    run([mpi.mpicc, "-g", "-O1", ROOT / "examples/heat.c", "-o", program])
    done = record(mpi, trace, program, 100, 4, 7)
    assert done.stdout == mpi.launch(program, 100, 4, 7).stdout
    assert "recorded 86 calls of 2 ranks" in done.stderr
    assert "headway-bench replay --trace '" in done.stderr
    ((line, calls),) = source_lines(describe(mpi, trace), "MPI_Waitall")
    assert ("MPI_Waitall(4" in line, calls) == (True, 7)


@pytest.mark.parametrize("binding", [1, 2, 3], ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran_calls_are_found_at_their_own_lines(mpi, trace, tmp_path, binding):
    require_program("gfortran")
    compiler = Path(mpi.mpicc).with_name(Path(mpi.mpicc).name.replace("mpicc", "mpif90"))
    program, source = tmp_path / "program", ROOT / "tests/recorded/bindings.F90"
    run([compiler, "-g", f"-DBINDING={binding}", source, "-o", program])
    assert record(mpi, trace, program).stdout.split() == ["64", "64"]
    lines = source_lines(describe(mpi, trace), "MPI_Allreduce")
    assert [(line.split()[1], calls) for line, calls in lines] == [
        ("MPI_Allreduce(mine,", 3),
        ("MPI_Allreduce(total,", 3),
    ]


def test_mpi4py_is_recorded(openmpi, trace):
    pytest.importorskip("mpi4py")
    code = "from mpi4py import MPI; assert MPI.COMM_WORLD.allgather(1) == [1, 1]"
    record(openmpi, trace, Path(sys.executable), "-c", code)
    description = describe(openmpi, trace)
    assert description["obstacle"] is None
    assert "MPI_Allgatherv" in {site["function"] for site in description["sites"]}


def test_a_loop_takes_at_most_twelve_bytes_a_call(any_mpi, stored):
    for rank in describe(any_mpi, stored)["ranks"]:
        assert rank["calls"] == 60001
        assert rank["file_bytes"] <= 12 * rank["calls"]


@pytest.mark.slow
def test_ten_times_as_many_different_calls_take_no_more_memory(any_mpi, tmp_path):
    few_kib, many_kib = (
        int(record(any_mpi, tmp_path / str(count), "recorded", "varying", count, ranks=1).stdout)
        for count in (20000, 200000)
    )
    assert many_kib < few_kib + 1024
    assert describe(any_mpi, tmp_path / "200000")["ranks"][0]["calls"] == 600001


def test_a_loop_of_tests_that_find_nothing_is_one_event(any_mpi, trace):
    record(any_mpi, trace, "recorded", "spinning", 20000, ranks=1)
    assert describe(any_mpi, trace)["ranks"][0]["calls"] < 10000


def test_fine_work_between_tests_is_not_waiting(any_mpi, trace):
    tests = int(record(any_mpi, trace, "recorded", "testing", 5000).stdout)
    description = describe(any_mpi, trace)
    assert description["ranks"][0]["calls"] > tests
    between_us = sum(
        site["work_before_us"] for site in description["sites"] if site["function"] == "MPI_Test"
    )
    assert 2 * between_us > tests * 0.25


def test_a_trace_is_replaced_only_by_force(any_mpi, stored, trace):
    shutil.copytree(stored, trace)
    (trace / "notes.txt").touch()
    (trace / "rank-0.old.trace").touch()
    done = record(any_mpi, trace, "recorded", "loop", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("holds a trace")) == (2, "", 1)
    assert describe(any_mpi, trace) == describe(any_mpi, stored)
    record(any_mpi, trace, "recorded", "loop", options=["--force"], ranks=1)
    left = sorted(path.name for path in trace.iterdir())
    assert left == ["notes.txt", "rank-0.old.trace", "rank-0.trace"]


def test_a_killed_program_leaves_a_profile(any_mpi, trace):
    assert record(any_mpi, trace, "recorded", "killed", check=False).returncode != 0
    description = describe(any_mpi, trace)
    assert not description["whole"]
    assert "ends before MPI_Finalize" in description["obstacle"]
    assert min(rank["work_us"] for rank in description["ranks"]) > 140e3


def test_the_program_runs_on_when_the_trace_cannot_be_written(any_mpi, tmp_path):
    (tmp_path / "file").touch()
    for trace, case, cause in [
        ("file/t", "loop", "Not a directory"),
        ("t", "limited", "too large"),
    ]:
        done = record(any_mpi, tmp_path / trace, "recorded", case, 20000)
        assert int(done.stdout) > 0
        assert done.stderr.count("headway-exec:") == done.stderr.count(cause) == 1


@pytest.mark.parametrize(
    ("case", "status", "obstacle"),
    [("erring", 7, "returned an error"), ("threads", 0, "another thread was in MPI")],
)
def test_what_cannot_be_replayed_still_runs(any_mpi, trace, case, status, obstacle):
    done = record(any_mpi, trace, "recorded", case, check=False)
    assert done.returncode == status
    assert "cannot be replayed" in done.stderr
    assert obstacle in describe(any_mpi, trace)["obstacle"]


def test_file_calls_are_listed_as_gaps(any_mpi, trace, tmp_path):
    record(any_mpi, trace, "recorded", "file", cwd=tmp_path)
    gaps = {site["function"] for site in describe(any_mpi, trace)["sites"] if site["gap_us"]}
    assert gaps == {"MPI_File_open", "MPI_File_write_at_all", "MPI_File_close"}


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [(["-static"], 2, "is linked statically"), ([], 3, "never called MPI_Init")],
)
def test_a_program_without_shared_mpi_is_named(any_mpi, tmp_path, flags, status, message):
    (tmp_path / "plain.c").write_text("int main(void) { return 3; }")
    run(["cc", *flags, "plain.c", "-o", "plain"], cwd=tmp_path)
    done = run([any_mpi.build("headway-exec"), "--record", "t", "plain"], cwd=tmp_path, check=False)
    assert (done.returncode, message in done.stderr) == (status, True)
    assert not (tmp_path / "t").exists()


def test_a_program_of_another_library_is_named(mpich, openmpi, trace):
    for own, other in [(mpich, openmpi), (openmpi, mpich)]:
        program = other.build("tests/programs/recorded")
        done = run([own.build("headway-exec"), "--record", trace, program, "loop"], check=False)
        assert (done.returncode, "uses another MPI library" in done.stderr) == (2, True)


def test_only_mpi_symbols_and_one_of_ucx_are_exported(mpi):
    listing = run(["nm", "-D", "--defined-only", mpi.build("libheadway-preload.so")]).stdout
    names = {line.split()[-1] for line in listing.splitlines()}
    plain = {name for name in names if name.startswith(("MPI_", "MPIX_"))}
    assert {"MPI_Send", "MPI_Comm_rank"} <= plain
    assert names - plain == {"ucp_worker_create", *(f"P{name}" for name in plain)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "is cut short"),
        (lambda data: b"point,benchmark\r\n", "is not a Headway trace"),
        (lambda data: data[:14] + b"\2" + data[15:], "format version 2"),
        (lambda data: data[:900] + bytes([data[900] ^ 4]) + data[901:], "fails its checksum"),
        (lambda data: None, "No such file"),
    ],
    ids=["empty", "foreign", "newer", "corrupt", "missing"],
)
def test_a_bad_file_is_refused_by_name(any_mpi, stored, trace, change, message):
    file = shutil.copytree(stored, trace) / "rank-1.trace"
    changed = change(file.read_bytes())
    file.unlink()
    if changed is not None:
        file.write_bytes(changed)
    done = any_mpi.direct("describe", trace, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "rank-1.trace" in done.stderr
    assert message in done.stderr


def test_files_of_two_runs_are_not_mixed(any_mpi, stored, trace):
    record(any_mpi, trace, "recorded", "loop")
    shutil.copy(stored / "rank-1.trace", trace)
    assert "from another run" in any_mpi.direct("describe", trace, check=False).stderr
