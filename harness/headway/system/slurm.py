"""Writes and submits one batch script for each node count, with every library inside it."""

import math
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from headway.config.site import Slurm
from headway.system.session import Session
from headway.system.tools import ask, ask_quietly
from headway_results import HeadwayError, counted
from headway_results.units import clock

#: The harness is warned this long before the wall limit, to end its launch and merge.
WARNING_S = 60
HEADWAY = (sys.executable, "-m", "headway")


def time_limit_s(slurm: Slurm, estimate_s: float, budget_s: float) -> int:
    """The site's, or else ample room for a rough estimate, the relaunches and a few hangs."""
    if not slurm.time:
        return 60 * math.ceil((3 * estimate_s + budget_s) / 60 + 15)
    days, _, rest = slurm.time.rpartition("-")
    hours, minutes, seconds = map(int, rest.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


def script(
    slurm: Slurm, nodes: int, tasks: int, limit_s: int, logs: Path, labels: str, flags: list[str]
) -> str:
    """The batch script of one node count, which runs `headway run` with these flags."""
    options = [
        f"--job-name=headway-n{nodes}",
        *_shape(nodes, tasks),
        f"--time={clock(limit_s)}",
        *([f"--signal=B:TERM@{WARNING_S}"] if limit_s >= 5 * WARNING_S else []),
        f"--output={_log_pattern(logs)}/n{nodes}-%j.log",
        *_site_options(slurm),
    ]
    path = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    lines = [
        "#!/bin/bash",
        *(f"#SBATCH {_directive(option)}" for option in options),
        "",
        f"# Every launch on {counted(nodes, 'node')}, taking turns between: {labels}.",
        "# The programs are built. Submitted again, this script runs whatever is still missing.",
        *([f"export PYTHONPATH={shlex.quote(path)}"] if "PYTHONPATH" in os.environ else []),
        f"exec {shlex.join([*HEADWAY, 'run', *flags])}",
    ]
    return "\n".join(lines) + "\n"


def _shape(nodes: int, cores: int) -> list[str]:
    """On a shared node, a task would get only a hardware thread, and on any socket."""
    tasks = [f"--ntasks-per-node={cores}", "--ntasks-per-core=1", "--distribution=block:block"]
    return [f"--nodes={nodes}", *tasks]


def _site_options(slurm: Slurm) -> list[str]:
    named = slurm.model_dump(exclude={"time", "options"}, exclude_none=True)
    return [*(f"--{name}={value}" for name, value in named.items()), *slurm.options]


def run_in_allocation(session: Session, nodes: int, arguments: list[str]) -> int:
    """Waits for a short allocation, with a spare core for each rank, and runs `headway` in it."""
    slurm, ranks = session.site.slurm, 2 if nodes == 1 else 1
    assert slurm is not None
    tasks = min(ranks * max(2, session.cores_per_rank), session.machine.cores_per_node)
    options = [*_shape(nodes, tasks), "--time=10", *_site_options(slurm)]
    return subprocess.call(["salloc", "--job-name=headway", *options, *HEADWAY, *arguments])


def _log_pattern(folder: Path) -> str:
    """As --output takes it, in which % starts a pattern and a backslash cannot be escaped."""
    if re.search(r"[\\\n]", str(folder)):
        raise HeadwayError(f"Slurm cannot log to a path with a backslash or line break: {folder}")
    return str(folder).replace("%", "%%")


def _directive(option: str) -> str:
    """sbatch reads quotes and backslashes in a directive, and runs nothing."""
    if shlex.quote(option) == option:
        return option
    return '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'


def submit_command(script: Path) -> list[str]:
    return ["sbatch", "--parsable", str(script)]


def submit(script: Path) -> str:
    """Returns the job's id, which is also added to the file `jobs` beside the script."""
    job = ask(submit_command(script)).strip().partition(";")[0]
    with script.with_name("jobs").open("a") as jobs:
        jobs.write(f"{job}\n")
    return job


def time_is_up() -> bool:
    """From a job's limit on, Slurm refuses new steps, but it may not end the job for a while."""
    command = ["squeue", "-h", "-o", "%e", "-j", os.environ.get("SLURM_JOB_ID", "")]
    end = ask_quietly(command, os.environ | {"SLURM_TIME_FORMAT": "%s"}).strip()
    return end.isdecimal() and int(end) <= time.time()


def refuse_if_queued(folder: Path) -> None:
    """Waiting jobs hold no lock, but they will read the sweep and site files."""
    if not (folder / "jobs").exists():
        return
    ours = ",".join((folder / "jobs").read_text().split())
    listed = ask_quietly(["squeue", "-h", "-t", "PENDING,RUNNING", "-o", "%i", "-j", ours])
    if waiting := listed.split():
        raise HeadwayError(
            f"jobs of {folder.parent} are still in the queue: "
            f"wait, or cancel them with: scancel {' '.join(waiting)}"
        )
