"""Every benchmark runs at its defaults. Launching also checks the invariants of each row."""

import pytest

from support.mpi import require
from support.rows import cells

MICRO = ["pww", "polling", "busy-target", "fence", "aggregate", "strided", "schedule", "selftest"]
KERNELS = ["stencil", "mg", "cg", "ft", "is", "spmv", "summa", "bspmm"]
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in KERNELS if name != "bspmm"]


@pytest.mark.parametrize("benchmark", [*MICRO, "bspmm", *SLOW])
def test_a_benchmark_passes_at_its_defaults(mpi, benchmark):
    """Only the number of rounds is cut."""
    require(mpi.has("CBLAS") and mpi.has("FFTW"), "some kernels need CBLAS and FFTW")
    rounds = 1 if benchmark in (*KERNELS, "selftest", "polling") else 5
    ranks = (1, 1) if benchmark == "schedule" else 2
    rows = mpi.bench(benchmark, "--rounds", rounds, "--budget", "0", ranks=ranks).rows
    # Two ranks leave none to be a ghost.
    ran = [row for row in rows if row["progress"] != "ghost"]
    assert cells(ran, "status", "verified", "reason") == {("ok", "true", "")}
