"""Locks on byte ranges of a file, which end with their process and work between hosts.

Some file systems have none: Lustre mounted `noflock`, and NFS without its lock service. There, a
lock is a claim: an empty file whose name gives the range, the host and the process. Each contender
makes its own claim and then looks for others, so of two that meet at least one gives way.
"""

import errno
import fcntl
import math
import os
import random
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from headway_results import HeadwayError

TAKEN = (errno.EACCES, errno.EAGAIN)
UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)
#: For a lock that others hold only while they build or merge.
LOCK_TIMEOUT_S = 1800.0


class LockFile:
    """Open it once in a process: closing any descriptor of a file ends all its locks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a")

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def held(self, start: int, length: int, wait_s: float, busy: str) -> Iterator[None]:
        """A length of 0 reaches to the end. Raises HeadwayError with `busy` once time is up."""
        claim = Path(f"{self._path}@{start}@{length}@{socket.gethostname()}@{os.getpid()}")
        deadline = time.monotonic() + wait_s
        try:
            while (advice := self._try_to_lock(start, length, claim)) is not None:
                if time.monotonic() >= deadline:
                    raise HeadwayError(busy + advice)
                time.sleep(random.uniform(0.05, 0.5))
            yield
        finally:
            claim.unlink(missing_ok=True)
            with suppress(OSError):
                fcntl.lockf(self._file, fcntl.LOCK_UN, length, start)

    def _try_to_lock(self, start: int, length: int, claim: Path) -> str | None:
        """None once the lock is ours. Otherwise what the user may do, if anything."""
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
        except OSError as error:
            if error.errno in TAKEN:
                return ""
            if error.errno not in UNSUPPORTED:
                raise HeadwayError(f"cannot lock {self._path}: {error.strerror}") from error
            claim.touch()
            if holder := self._other_holder(claim):
                claim.unlink()
                return f". This file system has no locks; if that process is gone, remove {holder}"
        return None

    def _other_holder(self, claim: Path) -> Path | None:
        """Only of this host's processes can we tell that they have ended."""
        start, end, host, pid = _parse(claim)
        for other in self._path.parent.glob(f"{self._path.name}@*"):
            other_start, other_end, other_host, other_pid = _parse(other)
            if other_host == host and not Path("/proc", other_pid).exists():
                other.unlink(missing_ok=True)
            elif (other_host, other_pid) != (host, pid) and start < other_end and other_start < end:
                return other
        return None


def _parse(claim: Path) -> tuple[int, float, str, str]:
    _, start, length, host, pid = claim.name.split("@")
    return int(start), int(start) + (int(length) or math.inf), host, pid
