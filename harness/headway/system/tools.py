"""Runs the short-lived programs that answer a question: compilers, ldd, Slurm's clients."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from headway_results import HeadwayError

TIMEOUT_S = 120


def ask(command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """What the command prints. If it fails, so do we, with a few lines of its error output."""
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
            check=False,
        )
    except OSError as error:
        raise HeadwayError(f"cannot run {command[0]}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise HeadwayError(f"no answer in {TIMEOUT_S} s from {shlex.join(command)}") from error
    if done.returncode:
        lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
        first = next((at for at, line in enumerate(lines) if "error:" in line.lower()), -4)
        words = " ".join(lines[first:][:4])
        raise HeadwayError(words or f"{shlex.join(command)} exited with {done.returncode}")
    return done.stdout


def ask_bench(
    program: Path, arguments: Sequence[str], environment: Mapping[str, str] | None
) -> str:
    """What headway-bench prints. Its errors are written for users, so they become our own."""
    try:
        return ask([str(program), *arguments], environment)
    except HeadwayError as error:
        raise HeadwayError(str(error).removeprefix("headway-bench: ")) from error


def ask_quietly(command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """For questions that not every program understands: "" stands for no answer."""
    try:
        return ask(command, environment)
    except HeadwayError:
        return ""
