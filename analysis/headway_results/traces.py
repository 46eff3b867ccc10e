"""A trace of `headway-exec --record`, as `headway-bench describe` gives it: see docs/traces.md."""

import os
from dataclasses import dataclass
from pathlib import Path

from headway_results import HeadwayError
from headway_results.runs import Record, read_record

#: The folder in which a run keeps the description of each trace that it has replayed.
FOLDER = "traces"
FIRST_FILE = "rank-0.trace"


@dataclass(frozen=True)
class Trace:
    path: str
    #: When its first file was last written, in seconds since 1970.
    written_s: float
    description: Record

    @property
    def ranks(self) -> int:
        return len(self.description["ranks"])

    @property
    def run_us(self) -> float:
        """From MPI_Init to the last call of the slowest rank."""
        return float(max(rank["work_us"] + rank["mpi_us"] for rank in self.description["ranks"]))

    @property
    def obstacle(self) -> str:
        """Why it cannot be replayed, or ""."""
        return self.description["obstacle"] or ""


def is_trace(path: Path) -> bool:
    return os.path.isdir(path) and any(path.glob("rank-*.trace"))


def refuse_unless_trace(path: Path) -> None:
    if is_trace(path):
        return
    if os.path.isfile(path) and is_trace(path.parent):
        raise HeadwayError(f"'{path}' is a file: name the trace's directory, {path.parent}")
    cause = "holds no rank-N.trace files" if os.path.exists(path) else "does not exist"
    raise HeadwayError(f"'{path}' {cause}; headway-exec --record DIR writes a trace")


def kept_in(directory: Path) -> list[Trace]:
    """The traces of a run, which need not exist any more."""
    found = []
    for file in sorted((directory / FOLDER).glob("*.json")):
        try:
            found.append(Trace(**read_record(file)))
        except TypeError as error:
            raise HeadwayError(f"{file} is damaged: restore it, or remove it") from error
    return found
