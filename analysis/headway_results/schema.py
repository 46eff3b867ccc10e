"""What each CSV column is, as `headway-bench list --json` declares it.

After changing an option, a metric or a flag, refresh schema.json:

    headway-bench list --json | \\
        python -m headway_results.schema > analysis/headway_results/schema.json
"""

import json
import re
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any


def extract(listing: dict[str, Any]) -> dict[str, Any]:
    """The part of the program's listing that reading results needs."""
    axes = [option for option in listing["options"] if option["column"]]
    return {
        "axes": {axis["column"]: axis["type"] for axis in axes},
        "choices": {axis["column"]: axis["choices"] for axis in axes if axis.get("choices")},
        "metrics": [column["name"] for column in listing["columns"] if column["role"] == "metric"],
        "flags": {flag["name"]: flag["advice"] for flag in listing["flags"]},
    }


if __name__ == "__main__":
    print(json.dumps(extract(json.load(sys.stdin)), indent=1))
    sys.exit()

DECLARED = json.loads(Path(__file__).with_name("schema.json").read_text("utf-8"))

#: The axes that the harness sets, and not the program.
LAYOUT_AXES = ("nodes", "ranks", "cores_per_rank")
#: Every column that tells one point from another, with its option type.
AXES: dict[str, str] = {
    "benchmark": "text",
    "library": "text",
    **dict.fromkeys(LAYOUT_AXES, "integer"),
    **DECLARED["axes"],
}
CHOICES: dict[str, list[str]] = DECLARED["choices"]
METRICS: list[str] = DECLARED["metrics"]
FRACTIONS = ("overlap", "availability")
#: The harness adds setting, cores_per_rank, these counts and the flag `bimodal`.
COUNTS = ["launches_ok", "launches_failed"]
ADVICE: dict[str, str] = {
    **DECLARED["flags"],
    "noisy": "The interval is wide. Raise --time-budget or --launches of `headway run`, or "
    "--budget of a single launch, or use a quieter machine.",
    "bimodal": "launches fall in two groups; run more launches, and check binding and placement",
}
#: Beside results.csv: a row for each good launch of each point, with its `round`.
LAUNCHES_FILE = "launches.csv"
#: The benchmark that replays a trace, and the columns that identify one of its call sites.
REPLAY = "replay"
SITE = ("function", "module", "offset")

WHOLE_AXES = [name for name, kind in AXES.items() if kind in ("size", "integer")]
NUMERIC_AXES = WHOLE_AXES + [name for name, kind in AXES.items() if kind in ("duration", "number")]
#: The text columns in which a launch describes what it measured.
LAUNCH_TEXTS = ("flags", "verified", "path", "helper_on", "thread_level")
TEXTS = ["status", "reason", *LAUNCH_TEXTS, "log", "setting"]
#: Only kernels have this axis, so a row itself says whether it is a kernel's.
KERNEL_AXIS = "exchange"
#: A point is `missing` if its run was interrupted before the point's first launch.
STATUSES = ("ok", "skipped", "failed", "timeout", "missing")
FAILURES = ("failed", "timeout")

#: The axes that say how a job is done. The others, but for the library, say what the job is.
TRANSFER_AXES = ("exchange", "chunks", "rma", "sync", "window", "aggregate", "strided", "schedule")
PROGRESS_AXES = ("progress", "poll_interval_us", "helper_core", "helper_wait", "ghosts")
DESIGN_AXES = TRANSFER_AXES + PROGRESS_AXES


def interval(metric: str, among: Container[str] = METRICS) -> tuple[str, str] | None:
    """The columns that hold a metric's 95% interval, if it has one."""
    stem, unit = (metric[:-3], "_us") if metric.endswith("_us") else (metric, "")
    ends = (f"{stem}_lo{unit}", f"{stem}_hi{unit}")
    return ends if ends[0] in among else None


def sites_path(results: Path) -> Path:
    """The file beside a CSV that holds the call sites of its replays."""
    stem = results.stem if results.suffix.lower() == ".csv" else results.name
    return results.with_name(f"{stem}.sites.csv")


def without_unit(column: str) -> str:
    """As the column's option is called: `size` for size_bytes."""
    return re.sub(r"_(bytes|us|spec)$", "", column)


def printed(mpi: str, setting: str) -> str:
    """The one name of a library under a setting."""
    return f"{mpi}+{setting}" if setting else mpi


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def unguarded(text: str) -> str:
    return text[1:] if guarded(text[1:]) == text else text
