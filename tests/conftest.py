"""Fixtures that give a test an MPI library; see support/mpi.py for what one can do."""

import os

import pytest

from support.mpi import libraries, require

NO_MPI = "no MPI library: put mpicc and mpiexec on the PATH, or set MPICC"
LIBRARIES = {library.name: library for library in libraries()}

# Left to `make test-rdma`, which names the folder.
collect_ignore = ["rdma"]


def _library(name, reason):
    require(name in LIBRARIES, reason)
    return LIBRARIES[name]


@pytest.fixture(scope="session", params=list(LIBRARIES) or ["no-mpi"])
def mpi(request):
    """Each library in turn."""
    return _library(request.param, NO_MPI)


@pytest.fixture(scope="session")
def any_mpi():
    """One library, for what does not depend on which. Open MPI copes best with many ranks."""
    return _library("openmpi" if "openmpi" in LIBRARIES else min(LIBRARIES, default=""), NO_MPI)


@pytest.fixture(scope="session")
def mpich():
    return _library("mpich", "MPICH is not installed")


@pytest.fixture(scope="session")
def openmpi():
    return _library("openmpi", "Open MPI is not installed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"mpi", "any_mpi", "mpich", "openmpi"} & set(item.fixturenames):
            item.add_marker("mpi")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips. {report.longrepr[2]}"
    return report
