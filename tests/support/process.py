"""Runs a command under a time limit, and leaves none of its processes behind."""

import os
import shlex
import signal
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHONPATH = ":".join(str(ROOT / folder) for folder in ("analysis", "harness", "plot"))


def run(command, *, env=None, cwd=None, timeout=60, check=True):
    """Return the CompletedProcess. `env` adds to the environment; a value of None removes."""
    command = [str(word) for word in command]
    # Launchers start ranks in sessions of their own, so a process group would miss them.
    mark = f"TEST_RUN_{uuid.uuid4().hex}"
    merged = {**os.environ, **(env or {}), mark: 1}
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    # Files, because a stray process would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        child = subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        # A thread, because a wait with a timeout polls, and notices the end up to 50 ms late.
        waiter = threading.Thread(target=child.wait)
        try:
            waiter.start()
            waiter.join(timeout)
            status = child.returncode
        finally:
            _end(child, mark)
        done = subprocess.CompletedProcess(command, status, _text(out), _text(err))
    assert status is not None, f"still running after {timeout} s: {describe(done)}"
    assert status == 0 or not check, f"exit status {status}: {describe(done)}"
    return done


def describe(done):
    return f"{shlex.join(done.args)}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")


def _end(child, mark):
    # A launcher that is asked first removes its shared memory and session files.
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(2)
    child.kill()
    child.wait()
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark.encode() in environ.read_bytes():
                os.kill(int(environ.parent.name), signal.SIGKILL)


def stand_in(path, script):
    """Writes a shell script that takes the place of a program."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)
