"""Runs one launch, watches its rows arrive, and says how it ended."""

import os
import re
import signal
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from headway.storage.directory import LaunchFiles, Record
from headway.system.expectation import read_context
from headway.system.machine import Machine
from headway.system.process import TOKEN_VARIABLE, Launcher
from headway.system.target import Target

POLL_INTERVAL_S = 0.25
#: How long a launch may take to exit after its last row.
LINGER_S = 5.0


@dataclass(frozen=True)
class Limits:
    start_s: float
    point_s: float
    points: int


@dataclass(frozen=True)
class Outcome:
    #: It got as far as its first point, and was the launch that was asked for.
    started: bool
    timed_out: bool
    #: Why it ended, should rows be missing.
    cause: str
    crippled: bool = False


def command(target: Target, machine: Machine, record: Record, arguments: list[str]) -> list[str]:
    layout = record.expected.layout
    launcher = target.variant.launch_command(layout, machine, TOKEN_VARIABLE)
    return [*launcher, str(target.program), *arguments, "--ranks", str(layout.ranks)]


def run(
    target: Target,
    words: list[str],
    files: LaunchFiles,
    record: Record,
    limits: Limits,
    on_poll: Callable[[], None] = lambda: None,
) -> Outcome:
    """Saves the record as the launch starts. The caller saves it again, with its verdict."""
    record.command = target.variant.shell_line(words)
    record.token = uuid.uuid4().hex
    record.started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    files.create()
    files.save(record)
    began = time.monotonic()
    launcher = Launcher(words, target.variant.environment, files.log, record.token)
    try:
        timed_out = _watch(launcher, files, record, limits, on_poll)
        record.exit_status = launcher.wait(0)
    finally:
        launcher.end()
    record.seconds = round(time.monotonic() - began, 3)
    context = read_context(files.context)
    if context:
        loaded = context["library_path"]
        record.expected.loaded_library = os.path.realpath(loaded) if loaded else None
        measuring_s = _written_at(files.rows) - _written_at(files.context)
        record.measuring_s = round(min(max(measuring_s, 0.001), record.seconds), 3)
    if context and (mismatch := record.expected.mismatch(context)):
        crippled = mismatch == record.expected.crippled(context)
        return Outcome(started=False, timed_out=False, cause=mismatch, crippled=crippled)
    if not timed_out:
        return Outcome(bool(context), False, crash_cause(files.log, record.exit_status or 0))
    if not context:
        return Outcome(False, True, f"MPI did not start within {limits.start_s:g} s")
    return Outcome(True, True, f"no result within {limits.point_s:g} s")


def _watch(
    launcher: Launcher,
    files: LaunchFiles,
    record: Record,
    limits: Limits,
    on_poll: Callable[[], None],
) -> bool:
    """Returns once the launch has ended or is of no more use: True if it was silent too long."""
    deadline = time.monotonic() + limits.start_s
    started, lines, size = False, 0, 0
    while launcher.wait(POLL_INTERVAL_S) is None:
        now = time.monotonic()
        if not started and (context := read_context(files.context)):
            if record.expected.mismatch(context):
                return False
            started, deadline = True, now + limits.point_s
        if started and (news := _read_from(files.rows, size)):
            lines, size = lines + news.count(b"\n"), size + len(news)
            finished = lines > limits.points
            deadline = now + (min(LINGER_S, limits.point_s) if finished else limits.point_s)
        on_poll()
        if now > deadline:
            return True
    return False


def _read_from(path: Path, offset: int) -> bytes:
    """Opened afresh each time: only then does NFS ask its server what has changed."""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read()


def _written_at(path: Path) -> float:
    with path.open("rb") as file:
        return os.fstat(file.fileno()).st_mtime


#: What a log's most informative line looks like, best first.
ERROR_PATTERNS = (
    r"headway-bench: .*",
    r"(?i)(segmentation fault|bus error|floating point exception|illegal instruction)",
    r"(?i)(out.of.memory|oom.kill|no space left on device|assertion .*failed.*)",
    r"(?im)^.*(fatal error|MPI_ERR_|error while loading|not enough slots).*",
    r"(?i)(signal:? \d+ \([\w /]+\)|\w+ \(signal \d+\)|signal: \d+)",
    r"(?im)^.*(error|fail|abort|unable|cannot|not found|denied|killed).*",
    r"(?m)^.*[a-z]{3}.*",
)


def crash_cause(log: Path, status: int) -> str:
    """The exit status, and what the output says about it."""
    names = {int(number): number.name for number in signal.Signals}
    ending = f"ended by {names.get(-status, -status)}" if status < 0 else f"exit status {status}"
    with log.open(errors="replace") as file:
        output = file.read(1 << 20)
    match = next(filter(None, (re.search(pattern, output) for pattern in ERROR_PATTERNS)), None)
    return f"{ending}: {' '.join(match[0].split())[:200]}" if match else ending
