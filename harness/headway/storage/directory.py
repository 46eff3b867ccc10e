"""The run directory. What was measured is only ever read from the launches' own files.

A launch's record is written before it starts, and again once it has ended; headway-bench appends
the rows. So whenever the harness dies, the directory says exactly what is done.
"""

import csv
import hashlib
import io
import os
import re
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, TextIO

from pydantic import BaseModel, ValidationError

from headway.system.build import PROGRAM
from headway.system.expectation import Expectation, read_context
from headway.system.locks import LOCK_TIMEOUT_S, LockFile
from headway.system.machine import Layout
from headway_results import HeadwayError, schema


class Fault(BaseModel):
    """Points that a launch left without a row."""

    status: str
    reason: str
    #: The cells of each point's benchmark and axes.
    points: list[dict[str, str]]
    #: Whether the points themselves were at fault. If not, any --resume tries them again.
    final: bool


class Record(BaseModel):
    #: As it is printed, with its setting.
    library: str
    repetition: int
    expected: Expectation
    settings: dict[str, str]
    #: What must stay the same for rows to be merged: see Target, and Group.inputs.
    fingerprint: dict[str, str] = {}
    #: Empty if nothing was launched, and the record only says why.
    command: str = ""
    #: The part of it that would launch any program in the same way.
    launch_line: str = ""
    #: In the environment of each of the launch's processes.
    token: str = ""
    started: str = ""
    #: None until the launch has been seen to end.
    seconds: float | None = None
    #: The part of `seconds` from the start of the first point to the last row.
    measuring_s: float | None = None
    exit_status: int | None = None
    faults: list[Fault] = []
    #: Runs the point that went wrong, alone.
    repeat: str = ""


class LaunchFiles:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.record = directory / "launch.json"
        self.rows = directory / "rows.csv"
        self.sites = schema.sites_path(self.rows)
        self.raw = directory / "raw.csv"
        self.context = directory / "rows.context.json"
        self.log = directory / "output.log"

    def create(self) -> None:
        """The files that are watched, empty. NFS would remember for half a minute that they were
        not there, whatever rank 0 then wrote on another host."""
        self.directory.mkdir(parents=True, exist_ok=True)
        self.rows.touch()
        self.context.touch()

    def save(self, record: Record) -> None:
        write(self.record, record.model_dump_json(indent=1) + "\n")

    def load(self) -> Record:
        try:
            return Record.model_validate_json(self.record.read_bytes())
        except ValidationError as error:
            raise HeadwayError(
                f"{self.record} is damaged: remove its directory, and --resume runs it again"
            ) from error

    def accepted_context(self, record: Record) -> dict[str, Any] | None:
        """The context, if the launch started and was the one asked for."""
        context = read_context(self.context)
        return None if context is None or record.expected.mismatch(context) else context

    def read_rows(self) -> list[list[str]]:
        return read_whole_rows(self.rows)


def read_whole_rows(path: Path) -> list[list[str]]:
    """The header and every whole row. The last may be torn, by a kill or a full disk."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return []
    text = data[: data.rfind(b"\n") + 1].decode(errors="replace")
    rows = list(csv.reader(io.StringIO(text)))
    return [row for row in rows if len(row) == len(rows[0])]


def read_whole_records(path: Path) -> list[dict[str, str]]:
    """The same rows, by the names in the header."""
    header, *rows = read_whole_rows(path) or [[]]
    return [dict(zip(header, row, strict=True)) for row in rows]


class RunDirectory:
    """Locks are byte ranges of one file.

    Byte 0 guards results.csv, and byte N the launches on N nodes. So the batch jobs of one run
    work side by side, while a second run, which wants every byte, is refused.
    """

    def __init__(self, path: Path) -> None:
        self.given = path
        self.path = Path(os.path.abspath(path))
        self.manifest = self.path / "run.json"
        self.results = self.path / "results.csv"
        self.launch_table = self.path / schema.LAUNCHES_FILE
        self.sweep = self.path / "sweep.toml"
        self.site = self.path / "site.toml"
        self.contexts = self.path / "contexts"
        self.slurm = self.path / "slurm"
        self.programs = self.path / "build"
        self._launches = self.path / "launches"
        self._lock_file = self.path / ".lock"
        self._numbers: dict[int, int] = {}
        self._lock: LockFile | None = None

    def holds_run(self) -> bool:
        return self.manifest.exists()

    def holds_other_files(self) -> bool:
        """Whether a new run here would write over files that no run has written."""
        names = (self.results, self.sweep, self.site, self.contexts, self.slurm, self.programs)
        ours = self.holds_run() or self._lock_file.exists()
        more = (self.launch_table, self._launches, schema.sites_path(self.results))
        return not ours and any(path.exists() for path in (*names, *more))

    def program(self, library: str) -> Path:
        """The run's own copy, which compute nodes can see and no later build can change."""
        return self.programs / file_name(library) / PROGRAM

    def context(self, label: str, layout: Layout) -> Path:
        """That of the first good launch."""
        return self.contexts / "{}-n{}-r{}-c{}.context.json".format(file_name(label), *layout)

    def batch_script(self, nodes: int) -> Path:
        return self.slurm / f"n{nodes}.sbatch"

    def origin(self, library: str) -> Path:
        """Holds build.origin_digest as it was when the program was built."""
        return self.program(library).with_name("origin")

    @contextmanager
    def locked(self, nodes: int | None) -> Iterator[None]:
        """For the whole run, or for the batch job of one node count."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = LockFile(self._lock_file)
        # A job may start while the command that submitted it is still submitting others.
        start, length, wait_s = (nodes, 1, 60) if nodes else (1, 0, 0)
        busy = f"another run is writing {self.path}"
        with closing(self._lock), self._lock.held(start, length, wait_s, busy):
            yield

    def merging(self) -> AbstractContextManager[None]:
        assert self._lock is not None
        return self._lock.held(0, 1, LOCK_TIMEOUT_S, f"another job is merging {self.results}")

    def launches(self) -> list[LaunchFiles]:
        """Oldest first within each node count."""
        found = [LaunchFiles(path.parent) for path in self._launches.glob("n*-*/launch.json")]
        return sorted(found, key=lambda files: _nodes_and_number(files.directory))

    def next_launch(self, nodes: int) -> LaunchFiles:
        if nodes not in self._numbers:
            taken = [_nodes_and_number(path)[1] for path in self._launches.glob(f"n{nodes}-*")]
            self._numbers[nodes] = max(taken, default=0)
        self._numbers[nodes] += 1
        return LaunchFiles(self._launches / f"n{nodes}-{self._numbers[nodes]:05}")

    def check_space(self) -> None:
        """Raises OSError if the disk is full, which is then no fault of a point."""
        with replacing(self.path / f".space-{os.getpid()}", keep=False) as file:
            file.write("x" * 65536)


def file_name(label: str) -> str:
    """A name that is safe in a path, and different for each label."""
    if re.fullmatch(r"[A-Za-z0-9][\w+-]{0,39}", label, re.ASCII):
        return label
    plain = re.sub(r"[^A-Za-z0-9+]", "_", label)[:40]
    return f"{plain}.{hashlib.sha256(label.encode()).hexdigest()[:6]}"


def _nodes_and_number(directory: Path) -> tuple[int, ...]:
    return tuple(int(part) for part in directory.name[1:].split("-"))


@contextmanager
def replacing(path: Path, keep: bool = True) -> Iterator[TextIO]:
    """Writes a file that is, at every moment, either as it was or complete."""
    # Where locks hold only within a host, as on Lustre mounted `localflock`, two jobs may be here.
    draft = path.with_name(f".{path.name}.{socket.gethostname()}.draft")
    try:
        with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keep:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text)
