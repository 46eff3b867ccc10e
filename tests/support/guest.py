"""The emulated machine of scripts/soft-roce, and MPI libraries that launch in it."""

import shlex
import subprocess
from dataclasses import dataclass

from support.mpi import Library
from support.process import ROOT, describe

SENT_PACKETS = "/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"


class Guest:
    """A shell in the machine, which stops when its input closes. It writes only to `folder`."""

    def __init__(self, folder):
        self.folder = folder
        command = [ROOT / "scripts" / "soft-roce", folder, "bash"]
        pipe = subprocess.PIPE
        self._shell = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def close(self):
        self._shell.communicate()

    def _ask(self, line):
        print(line, file=self._shell.stdin)
        answer = self._shell.stdout.readline()
        assert answer, "the emulated machine has stopped"
        return int(answer)

    def sent_packets(self):
        """How many the RDMA device has sent. The kernel caches the count for some milliseconds."""
        return self._ask(f"sleep 0.05; cat {SENT_PACKETS}")

    def run(self, command, timeout):
        limited = shlex.join(["timeout", "--kill-after", "5", str(timeout), *command])
        status = self._ask(f"{limited} </dev/null >stdout 2>stderr; echo $?")
        texts = [(self.folder / name).read_text(errors="replace") for name in ("stdout", "stderr")]
        done = subprocess.CompletedProcess(command, status, *texts)
        assert status != 124, f"still running after {timeout} s: {describe(done)}"
        return done


@dataclass(frozen=True)
class GuestLibrary(Library):
    """Its ranks form two nodes, and every launch must send over the RDMA device."""

    guest: Guest = None

    def launch(self, program, *arguments, timeout=60, check=True, **placement):
        line = self.command(program, *arguments, **placement)
        sent_before = self.guest.sent_packets()
        done = self.guest.run(line, timeout)
        assert done.returncode == 0 or not check, f"exit status {done.returncode}: {describe(done)}"
        assert self.guest.sent_packets() > sent_before, f"no RDMA traffic: {describe(done)}"
        return done
