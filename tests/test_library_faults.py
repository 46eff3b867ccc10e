"""docs/library-faults.md: its programs show the faults, and Headway works in spite of them."""

import re
from functools import cache

import pytest

from support.mpi import require
from support.process import ROOT
from support.rows import measured

QUICK = ("--budget", "0us", "--work", "10us")
MPICH_4, MPICH_5, MVAPICH = "MPICH 4.0.2", "MPICH 5.0.2", "MVAPICH 4.1"
OPEN_MPI_4, OPEN_MPI_5, INTEL = "Open MPI 4.1.4", "Open MPI 5.0.11", "Intel MPI 2021.18"
MEASURED = {MPICH_4, MPICH_5, MVAPICH, OPEN_MPI_4, OPEN_MPI_5, INTEL}

#: Command, ranks, the libraries on which it always shows its fault, and those that it is not run
#: on because it would hang, or show the fault only by chance.
CASES = [
    ("persistent_collective gather", 4, {MPICH_4, INTEL}, set()),
    ("persistent_collective scatter", 4, {MPICH_4, INTEL, MVAPICH}, set()),
    ("persistent_collective allgather", 4, {MPICH_4, INTEL}, set()),
    ("rget_datatype", 2, {MPICH_4}, set()),
    ("unaligned_window", 2, {MPICH_4}, set()),
    ("compare_and_swap", 2, {OPEN_MPI_4}, set()),
    ("get_flush flush", 2, set(), set()),
    ("get_flush flush_all", 2, set(), {MPICH_4}),
    ("pscw_get", 3, set(), {MPICH_4}),
    ("in_place_iallreduce", 4, set(), set()),
    ("in_place_reduce", 2, {MPICH_4}, set()),
]

#: Open MPI over UCX, where a probe that fails now never advances a window.
UCX_WITH_IDLE_PROBES = {
    "OMPI_MCA_pml": "ucx",
    "OMPI_MCA_osc": "ucx",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_opal_common_ucx_tls": "any",
    "OMPI_MCA_opal_common_ucx_devices": "any",
    "OMPI_MCA_opal_common_ucx_progress_iterations": 2_000_000_000,
    "UCX_TLS": "tcp,self",
    "UCX_NET_DEVICES": "lo",
}


@cache
def version_of(library):
    return library.bench("pww", "--size", 8, "--rounds", 1, *QUICK).context["library"]


def test_every_program_builds_and_is_on_the_page(mpi):
    linked = re.findall(r"tests/faults/(\w+)\.c", (ROOT / "docs/library-faults.md").read_text())
    assert set(linked) == {path.stem for path in (ROOT / "tests/faults").glob("*.c")}
    for name in set(linked):
        assert mpi.build(f"tests/faults/{name}").exists()


@pytest.mark.parametrize(
    ("command", "ranks", "faulty", "left_out"), CASES, ids=[c[0] for c in CASES]
)
def test_a_program_shows_its_fault_where_the_page_says(mpi, command, ranks, faulty, left_out):
    name, *arguments = command.split()
    program = mpi.build(f"tests/faults/{name}")
    if version_of(mpi) in MEASURED - left_out:
        done = mpi.launch(program, *arguments, ranks=ranks, check=False)
        right = done.returncode == 0 and done.stdout.split() == ["0", "wrong"] * ranks
        assert right == (version_of(mpi) not in faulty), done


def test_polls_and_waits_drive_a_library_that_ignores_probes(openmpi):
    done = openmpi.program("one_sided_polls", env=UCX_WITH_IDLE_PROBES, timeout=20)
    assert done.stdout.count("done") == 2


def test_bspmm_completes_its_many_small_gets(mpich):
    require(mpich.has("CBLAS"), "bspmm needs CBLAS")
    version = ("--exchange", "one-sided", "--rma", "mpi", "--phase", "communication")
    measured(mpich.bench("bspmm", *version, "--rounds", 10, "--budget", "0us").rows, 1)


def test_a_swap_that_would_crash_is_skipped(mpi):
    line = ("pww", "--op", "compare-and-swap", "--sync", "lock", "--rounds", 1, *QUICK)
    (row,) = mpi.bench(*line).rows
    assert row["status"] == ("skipped" if version_of(mpi).startswith("Open MPI 4") else "ok")


def test_partitioned_sends_run_with_a_rank_left_over(mpi):
    line = ("pww", "--op", "partitioned", "--size", "4K", "--rounds", 1, *QUICK)
    (row,) = mpi.bench(*line, ranks=3, timeout=20).rows
    assert row["verified"] == "true" or version_of(mpi) == OPEN_MPI_4
