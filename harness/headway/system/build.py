"""Builds headway-bench once for each library, in the user's cache."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from headway import SOURCE
from headway.system.library import Installation
from headway.system.locks import LOCK_TIMEOUT_S, LockFile
from headway.system.tools import ask_quietly
from headway_results import HeadwayError

PROGRAM, EXEC, PRELOAD = "headway-bench", "headway-exec", "libheadway-preload.so"
MPI_LIBRARY = r"libmpi(?:ch|_abi|_(?:cray|gnu|intel|nvidia|aocc|amd|ibm)\w*)?\.so"


def digest(*parts: str | bytes) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(os.fsencode(part) + b"\0")
    return whole.hexdigest()[:16]


def file_digest(path: str) -> str:
    """Read in pieces: a matrix may be larger than a login node's memory."""
    whole = hashlib.sha256()
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            whole.update(piece)
    return whole.hexdigest()[:16]


def origin_digest(library: Installation) -> str:
    """Changes when building again would give another program."""
    if library.spec.bench:
        return digest(Path(library.spec.bench).read_bytes())
    return digest(*(path.read_bytes() for path in sorted((SOURCE / "benchmarks").rglob("*.[ch]"))))


def _recipe(library: Installation) -> tuple[dict[str, str], dict[str, str], Path]:
    """The variables for make, its environment, and the folder that keeps their build."""
    # An outer make, as in `make demo`, would pass its own variables and job server down.
    environment = {
        name: value
        for name, value in library.variants[0].environment.items()
        if not name.startswith("MAKE")
    }
    variables = library.make | {"MPICC": library.mpicc}
    key = digest(str(SOURCE), repr(variables), environment.get("LOADEDMODULES", ""))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "headway", key)
    return variables, environment, cache.absolute()


def build(library: Installation, goal: str = "bench") -> Path:
    """The library's program, brought up to date."""
    if library.spec.bench:
        return Path(library.spec.bench)
    variables, environment, cache = _recipe(library)
    cache.mkdir(parents=True, exist_ok=True)
    busy = f"another run is building in {cache}"
    with closing(LockFile(cache / "lock")) as lock, lock.held(0, 0, LOCK_TIMEOUT_S, busy):
        print(f"Building for {library.name}", file=sys.stderr)
        origin = origin_digest(library)
        _make(goal, variables | {"BUILD": str(cache)}, environment, cache / "build.log")
        (cache / "origin").write_text(origin)
    _check_linkage(cache / PROGRAM, library, environment)
    return cache / PROGRAM


def build_exec(library: Installation) -> list[Path]:
    """headway-exec's library, and then itself. Empty if a given `bench` has none beside it."""
    folder = build(library, "all").parent
    files = [folder / PRELOAD, folder / EXEC]
    return files if all(map(Path.exists, files)) else []


def already_built(library: Installation) -> Path | None:
    """The library's program, if there is one of today's source."""
    if library.spec.bench:
        return Path(library.spec.bench)
    *_, cache = _recipe(library)
    origin = cache / "origin"
    current = origin.exists() and origin.read_text() == origin_digest(library)
    return cache / PROGRAM if current and (cache / PROGRAM).exists() else None


def loaded_library(program: Path, environment: dict[str, str]) -> str | None:
    """The file of the MPI library that the program will load; None if it is linked statically."""
    listing = ask_quietly(["ldd", str(program)], environment)
    if missing := re.search(r"(\S+) => not found", listing):
        raise HeadwayError(f"the program needs {missing[1]}, which the loader does not find")
    match = re.search(rf"\s{MPI_LIBRARY}\S* => (.*) \(0x", listing)
    return os.path.realpath(match[1]) if match else None


def _make(goal: str, variables: dict[str, str], environment: dict[str, str], log: Path) -> None:
    if not shutil.which("make", path=environment.get("PATH")):
        raise HeadwayError("make is not installed")
    command = ["make", goal, f"-j{min(8, len(os.sched_getaffinity(0)))}"]
    command += [f"{name}={value.replace('$', '$$')}" for name, value in variables.items()]
    with log.open("w") as output:
        status = subprocess.call(command, cwd=SOURCE, env=environment, stdout=output, stderr=output)
    if status:
        lines = log.read_text(errors="replace").splitlines() or [""]
        cause = next((line for line in lines if re.search("error:|^make", line)), lines[-1])
        raise HeadwayError(f"the build failed: {cause.strip()[:200]} (see {log})")


def _check_linkage(program: Path, library: Installation, environment: dict[str, str]) -> None:
    """Libraries share names such as libmpi.so.12, so LD_LIBRARY_PATH can substitute another."""
    words = shlex.split(ask_quietly([library.mpicc, "-show"], environment))
    directories = [Path(word[2:]) for word in words if word.startswith("-L")]
    linked = {os.path.realpath(file) for path in directories for file in path.glob("libmpi*.so*")}
    for variant in library.variants:
        loaded = loaded_library(program, variant.environment)
        if linked and loaded and loaded not in linked:
            raise HeadwayError(
                f"the program was built with {library.mpicc} but would load {loaded}: "
                "look at LD_LIBRARY_PATH and the loaded modules"
            )
