"""Finds the MPI libraries on PATH, for a site that names none."""

import os
import shutil
from pathlib import Path

from headway.config.site import Library
from headway.system import launchers
from headway.system.tools import ask_quietly
from headway_results import HeadwayError


def find_libraries() -> dict[str, Library]:
    found: dict[str, Library] = {}
    seen = set()
    for mpicc in _wrappers():
        flags = ask_quietly([str(mpicc), "-show"])
        if not flags or flags in seen:
            continue
        mpiexec = launchers.beside(mpicc)
        version = ask_quietly([str(mpiexec), "--version"])
        launcher = launchers.recognise(version)
        if launcher:
            library = Library(mpicc=str(mpicc), mpiexec=str(mpiexec), launcher=launcher)
        elif shutil.which("srun"):
            library = Library(mpicc=str(mpicc), launcher="srun")
        else:
            continue
        seen.add(flags)
        name = _family(launcher, flags + version)
        found[f"{name} in {mpicc.parents[1]}" if name in found else name] = library
    if not found:
        raise HeadwayError(
            "found no MPI library (mpicc beside its mpiexec) on PATH: "
            "load your MPI module, install MPI, or name one in a site file (--site)"
        )
    return found


def _wrappers() -> list[Path]:
    """Debian's mpicc.NAME come first: its plain mpicc and mpiexec can be of different libraries."""
    directories = dict.fromkeys(Path(entry).absolute() for entry in os.get_exec_path())
    return [
        path
        for directory in directories
        for pattern in ("mpicc.*", "mpicc")
        for path in sorted(directory.glob(pattern))
        if os.access(path, os.X_OK)
    ]


def _family(launcher: str | None, description: str) -> str:
    if launcher in ("intel", "openmpi"):
        return launcher
    names = [name for name in ("mvapich", "mpich", "openmpi") if name in description.lower()]
    return names[0] if names else "mpich" if launcher else "mpi"
