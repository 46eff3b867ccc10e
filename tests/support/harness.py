"""Runs the `headway` command in a test's directory, on a real or a fake headway-bench."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import tomli_w

from headway import cli
from headway.running import launch
from headway.system import machine
from support.mpi import read_rows
from support.process import PYTHONPATH, stand_in


@dataclass
class Result:
    status: int
    out: str
    err: str


class Workspace:
    """Holds sweep.toml, site.toml and the run directory `out`."""

    def __init__(self, path, capsys):
        self.path, self._capsys = path, capsys
        self.out, self.trace, self.bench = path / "out", path / "trace", path / "fake-bench"
        source = Path(__file__).with_name("fake_bench.py").read_text()
        self.bench.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{source}")
        self.bench.chmod(0o755)
        self.command = [sys.executable, "-m", "headway"]
        self.sweep()
        self.site()

    def sweep(self, size="1..4", experiment=None, **keys):
        table = {"benchmark": "pww", "size": size} | (experiment or {})
        self.write("sweep.toml", {"launches": 1, "experiment": [table]} | keys)

    def library(self, **variables):
        """A fake library. See fake_bench.py for the variables."""
        env = {"TRACE": str(self.trace)} | variables
        template = ["sh", "-c", 'NODES={nodes} exec "$0" "$@"']
        return {"bench": str(self.bench), "template": template, "env": env}

    def site(self, libraries=None, **keys):
        self.write("site.toml", {"libraries": libraries or {"fake": self.library()}} | keys)

    def write(self, name, table):
        (self.path / name).write_text(tomli_w.dumps(table))

    def headway(self, *arguments):
        """In this process, which saves Python's start-up."""
        handlers = {number: signal.getsignal(number) for number in cli.STOP_SIGNALS}
        try:
            status = cli.main([str(word) for word in arguments])
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return Result(status, *self._capsys.readouterr())

    def arguments(self, *more):
        return ["run", "sweep.toml", "--site", "site.toml", "--out", str(self.out), *more]

    def run(self, *more):
        return self.headway(*self.arguments(*more))

    def start(self, *more):
        """In a process of its own, to be signalled."""
        return subprocess.Popen(self.command + self.arguments(*more), stdout=subprocess.DEVNULL)

    def rows(self):
        return read_rows(self.out / "results.csv")

    def column(self, name, library=None):
        return [row[name] for row in self.rows() if library in (None, row["library"])]

    def _traced(self):
        lines = self.trace.read_text().splitlines() if self.trace.exists() else []
        return [line.split() for line in lines]

    def launched(self):
        """The sizes that each launch of the fake was asked for."""
        return [sizes for _, sizes in self._traced() if sizes != "stray"]

    def hangs(self):
        return any(what == "stray" for _, what in self._traced())

    def survivors(self):
        return [pid for pid, _ in self._traced() if _is_running(pid)]

    def wait_until(self, condition, timeout_s=30):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.01)


def _is_running(pid):
    try:
        return "zombie" not in Path("/proc", pid, "status").read_text()
    except OSError:
        return False


@pytest.fixture
def space(tmp_path, capsys, monkeypatch):
    """A Workspace, outside any allocation that the tests themselves may run in."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", PYTHONPATH)
    monkeypatch.setattr(launch, "POLL_INTERVAL_S", 0.02)
    for name in ("SLURM_JOB_NODELIST", "FLUX_URI", *machine.HOST_FILES):
        monkeypatch.delenv(name, raising=False)
    # The hosts of a test's site are made up, so no real ssh may be asked about them.
    stand_in(tmp_path / "bin" / "ssh", "echo 0; echo 1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return Workspace(tmp_path, capsys)
