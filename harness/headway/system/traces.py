"""Asks headway-bench about a trace, and tells one recording from another."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from headway import SOURCE
from headway.system import build
from headway.system.session import open_session
from headway.system.tools import ask_bench, ask_quietly
from headway_results import HeadwayError, traces
from headway_results.traces import Trace

#: A file's header lies within this, and holds a random number that only its recording has.
HEADER_BYTES = 4096


def describe(path: Path, program: Path, environment: Mapping[str, str] | None = None) -> Trace:
    traces.refuse_unless_trace(path)
    description = json.loads(ask_bench(program, ["describe", str(path)], environment))
    return Trace(os.path.abspath(path), (path / traces.FIRST_FILE).stat().st_mtime, description)


def describe_with_any_program(path: Path) -> Trace:
    """For a report, which has no site: every library's headway-bench reads every trace."""
    for made in (SOURCE / "build" / "default" / build.PROGRAM, shutil.which(build.PROGRAM)):
        if made and "headway-bench describe" in ask_quietly([str(made), "--help"]):
            return describe(path, Path(made))
    try:
        libraries = open_session(None, None).libraries
        built = next(filter(None, map(build.already_built, libraries)), None)
        program = built or build.build(libraries[0])
    except HeadwayError as error:
        raise HeadwayError(
            f"reading {path} takes a headway-bench, and there is none on PATH. "
            f"Nor can one be built: {error}"
        ) from error
    return describe(path, program)


def digest(path: str) -> str:
    """Quick enough to take after every launch. "" if the trace is gone."""
    try:
        with open(Path(path, traces.FIRST_FILE), "rb") as file:
            return build.digest(file.read(HEADER_BYTES))
    except OSError:
        return ""
