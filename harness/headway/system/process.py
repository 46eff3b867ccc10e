"""Starts a launcher, and ends it together with every process that it started."""

import ctypes
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

#: Marks a launch's processes. Launchers put ranks in sessions of their own, out of a group's reach.
TOKEN_VARIABLE = "HEADWAY_LAUNCH"
#: Time for a launcher to end its ranks on other nodes, and to remove its files.
GRACE_S = 5.0

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


class Launcher:
    def __init__(self, command: list[str], environment: dict[str, str], log: Path, token: str):
        self._token = token
        with log.open("wb") as output:
            # In its own session, Ctrl-C reaches us alone, so that we know why the launch ended.
            self._process = subprocess.Popen(
                command,
                env=environment | {TOKEN_VARIABLE: token},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )
        # Popen.wait with a timeout wakes twenty times a second, on a core that is being measured.
        self._waiter = threading.Thread(target=self._process.wait, daemon=True)
        self._waiter.start()

    def wait(self, timeout_s: float) -> int | None:
        """The exit status, or None if it is still running."""
        self._waiter.join(timeout_s)
        return self._process.returncode

    def end(self) -> None:
        try:
            self._process.terminate()
            self.wait(GRACE_S)
        finally:
            self._process.kill()
            end_marked(self._token)


def _end_with_parent() -> None:
    """So that not even SIGKILL to the harness leaves a launch running."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def end_marked(token: str) -> None:
    """Kills this host's processes of one launch."""
    mark = f"{TOKEN_VARIABLE}={token}\0".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            if mark in environment.read():
                os.kill(int(pid), signal.SIGKILL)
