"""The MPI libraries under test: finding them, building against them, and launching."""

import csv
import fcntl
import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest

from support import launchers
from support.invariants import violations
from support.process import ROOT, describe, run

# MPI libraries keep memory until exit, and a preloaded layer comes before the sanitizer's runtime.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


@dataclass(frozen=True)
class Outcome:
    """A finished launch of headway-bench. Cells of `rows` are text, as in the CSV."""

    returncode: int
    stdout: str
    stderr: str
    rows: list
    context: dict


@dataclass(frozen=True)
class Library:
    name: str
    mpicc: str
    mpiexec: str
    family: str
    variables: tuple = ()

    @property
    def directory(self):
        return Path("build", self.name)

    def variant(self, suffix, **variables):
        """The same library with other make variables, built in a directory of its own."""
        added = tuple(f"{name}={value}" for name, value in variables.items())
        return replace(self, name=f"{self.name}-{suffix}", variables=self.variables + added)

    def sanitized(self, sanitizers="address,undefined"):
        return self.variant(sanitizers.split(",")[0], SANITIZE=sanitizers, CFLAGS="-Og -g1")

    def build(self, target="headway-bench"):
        """Make a file of the build directory, once in a session, and return its path."""
        return _build(self, target)

    def has(self, feature):
        """Whether the build found PAPI, CBLAS or FFTW."""
        return f"-DHAVE_{feature}" in self.build("config.mk").read_text()

    def command(self, program, *arguments, ranks=2, layer=None, env=None, rate=None):
        """The launch line. `ranks` is a count, or a pair of counts for the two test hosts.

        `layer` names files of tests/layers to preload, with spaces between them. `env` is set for
        the ranks alone.
        """
        layout = (ranks,) if isinstance(ranks, int) else tuple(ranks)
        if len(layout) == 2:
            require(self.family != "other", f"no two-host launch line for {self.mpiexec}")
            require_two_hosts()
        layers = (layer or "").split() + launchers.helper_layers(self.family, layout)
        settings = {**SANITIZER_OPTIONS, **(env or {})}
        if layers:
            # LD_PRELOAD cannot hold a path with a space; LD_LIBRARY_PATH can.
            files = [self.build(f"tests/layers/{name}.so") for name in layers]
            search = filter(None, [str(files[0].parent), os.environ.get("LD_LIBRARY_PATH")])
            settings["LD_LIBRARY_PATH"] = ":".join(search)
            settings["LD_PRELOAD"] = ":".join(file.name for file in files)
        line = launchers.launch_line(self.family, self.mpiexec, layout, rate)
        line += ["env", *(f"{name}={value}" for name, value in settings.items())]
        return [str(word) for word in [*line, program, *arguments]]

    def launch(self, program, *arguments, timeout=60, check=True, cwd=None, **placement):
        """Run any program as `command` places it, and return the CompletedProcess."""
        line = self.command(program, *arguments, **placement)
        return run(line, timeout=timeout, check=check, cwd=cwd)

    def program(self, name, *arguments, **options):
        """Build and launch tests/programs/NAME.c."""
        return self.launch(self.build(f"tests/programs/{name}"), *arguments, **options)

    def bench(self, *arguments, **options):
        """Launch headway-bench with a CSV of its own, check its rows, and return the Outcome."""
        with tempfile.TemporaryDirectory() as directory:
            table, record = Path(directory, "out.csv"), Path(directory, "out.context.json")
            done = self.launch(self.build(), *arguments, "--csv", table, **options)
            assert table.exists() or done.returncode != 0, f"no CSV: {describe(done)}"
            rows = read_rows(table) if table.exists() else []
            context = json.loads(record.read_text()) if record.exists() else {}
        assert not violations(rows), violations(rows)
        return Outcome(done.returncode, done.stdout, done.stderr, rows, context)

    def direct(self, *arguments, **options):
        """Run headway-bench with no launcher, for what starts no MPI: list, --plan, --help."""
        return run([self.build(), *arguments], **options)


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def require(condition, reason):
    """Skip the test unless `condition` holds. Under CI, a skip is a failure."""
    if not condition:
        pytest.skip(reason)


def require_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    require(path, f"{name} is not installed")
    return path


def require_two_hosts():
    trial = _try_two_hosts()
    require(trial.returncode == 0, f"no two-host network: {trial.stderr.strip()}")


@cache
def _try_two_hosts():
    return run([launchers.TWO_HOSTS, "true"], check=False)


_configured = set()


@cache
def _build(library, target):
    directory = ROOT / library.directory
    directory.mkdir(parents=True, exist_ok=True)
    variables = [f"MPICC={library.mpicc}", f"BUILD={library.directory}", *library.variables]
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        make = ["make", f"-j{launchers.CORES}", *variables, library.directory / target]
        # The search for libraries takes half a second, and once in a session is enough.
        make += ["--old-file=FORCE"] * (library in _configured)
        _configured.add(library)
        run(make, cwd=ROOT, env={"MAKEFLAGS": None}, timeout=900)
    return directory / target


@cache
def libraries():
    """The library that MPICC (and MPIEXEC) names, or else the first of each kind on the PATH."""
    chosen = os.environ.get("MPICC")
    found = {}
    names = ("mpicc", "mpicc.mpich", "mpicc.openmpi")
    on_path = [Path(directory, name) for directory in os.get_exec_path() for name in names]
    for wrapper in [chosen] if chosen else on_path:
        mpicc = shutil.which(wrapper)
        if mpicc and (library := _identify(Path(mpicc).parent.resolve() / Path(mpicc).name)):
            found.setdefault(library.name, library)
    return tuple(found[name] for name in sorted(found))


@cache
def _identify(mpicc):
    # Debian's plain mpicc and mpiexec are alternatives, and may belong to different libraries.
    for twin in mpicc.parent.glob("mpicc.*"):
        if twin.samefile(mpicc):
            mpicc = twin
    beside = mpicc.with_name(f"mpiexec{mpicc.suffix}")
    mpiexec = shutil.which(os.environ.get("MPIEXEC") or beside)
    if not mpiexec:
        return None
    family = launchers.family_of(run([mpiexec, "--version"], check=False).stdout)
    name = {"hydra": "mpich", "openmpi4": "openmpi", "openmpi5": "openmpi"}.get(family, family)
    return Library(name, str(mpicc), mpiexec, family)
