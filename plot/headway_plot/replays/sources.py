"""Turns a module's offsets into files and lines, with binutils' addr2line."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

TIMEOUT_S = 120
#: The clocks of a build's host and of a file server may differ by this much.
CLOCK_SLACK_S = 2.0


@dataclass(frozen=True)
class Place:
    #: As in heat.c:58, or else heat+0x140a.
    short: str
    #: The same, with the whole path.
    whole: str
    #: The function that made the call, if it is known.
    caller: str = ""


class _NoLinesError(Exception):
    """Its text says why, and follows the module's name."""


def locate(module: str, offsets: Sequence[int], recorded_s: float) -> tuple[list[Place], str]:
    """A place for each offset, and a sentence on why some have no line, or "".

    `recorded_s` is a time at which the recording had been made: a later module is another build.
    """
    name = PurePosixPath(module).name or "an unknown module"
    try:
        found, problem = _ask(module, offsets, recorded_s), ""
        if not any(source for _, source in found):
            problem = "has no debug information: compile it with -g, and record again"
    except _NoLinesError as error:
        found, problem = [("", "")] * len(offsets), str(error)
    places = [
        Place(PurePosixPath(source).name, source, caller and f"in {caller}")
        if source
        # Without debug information, addr2line names the last symbol before the offset.
        else Place(f"{name}+{offset:#x}", f"{module}+{offset:#x}", caller and f"near {caller}")
        for offset, (caller, source) in zip(offsets, found, strict=True)
    ]
    return places, f"No lines are given for {module}, which {problem}." * bool(problem and module)


def _ask(module: str, offsets: Sequence[int], recorded_s: float) -> list[tuple[str, str]]:
    """Each offset's function and FILE:LINE, either of which may be empty."""
    if not (os.path.isabs(module) and os.path.isfile(module)):
        raise _NoLinesError(
            "is not there now: put it back, or give its offsets to addr2line -e where it is"
        )
    if os.path.getmtime(module) > recorded_s + CLOCK_SLACK_S:
        raise _NoLinesError("has changed since the recording, and would give wrong ones")
    try:
        printed = subprocess.run(
            ["addr2line", "--functions", "--demangle", "-e", module],
            input="".join(f"{offset:#x}\n" for offset in offsets),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
            check=True,
        ).stdout.split("\n")
    except FileNotFoundError as error:
        raise _NoLinesError("only addr2line can read: install binutils") from error
    except (OSError, subprocess.SubprocessError) as error:
        raise _NoLinesError("addr2line could not read") from error
    if len(printed) != 2 * len(offsets) + 1:
        raise _NoLinesError("addr2line could not read")
    lines = [re.fullmatch(r"([^?].*:[1-9]\d*)( \(discriminator \d+\))?", p) for p in printed[1::2]]
    callers = [re.sub(r"^\?\?$|(?<=\w)\(.*", "", caller) for caller in printed[:-1:2]]
    return [(caller, line[1] if line else "") for caller, line in zip(callers, lines, strict=True)]
