"""The lines with which a run ends: how its points came out, and what to do next."""

import shlex

from headway.storage.directory import RunDirectory
from headway.storage.results_file import Summary
from headway_results import counted

FAILURES_SHOWN = 8


def resume_line(directory: RunDirectory) -> str:
    return shlex.join(["headway", "run", "--resume", "--out", str(directory.given)])


def report(summary: Summary, directory: RunDirectory, interrupted: bool = False) -> int:
    """Prints the closing summary, and returns the exit status."""
    _print_failures(summary)
    counts, resume = summary.statuses, resume_line(directory)
    some = f" ({summary.partly_failed:,} with a failed launch)" if summary.partly_failed else ""
    missing = f", {counts['missing']:,} missing" if counts["missing"] else ""
    print(
        f"Points: {counts['ok']:,} ok{some}, {counts['skipped']:,} skipped, "
        f"{counts['failed']:,} failed, {counts['timeout']:,} timed out{missing}.\n"
        f"Results: {directory.given / directory.results.name}"
    )
    if summary.unfinished:
        short = counted(summary.unfinished, "point")
        print(f"Launches are missing for {short}. Go on with: {resume}")
    elif interrupted:
        print(f"Every point has had its first launches. Go on with: {resume}")
    elif any(not sample.is_wrong for _, sample in summary.failures.values()):
        print(f"To try the crashes and timeouts again: {resume} --retry-failed")
    elif summary.failures:
        print("A point that failed its check stays failed in this run: no retry replaces it.")
    elif not counts["ok"]:
        print("Nothing was measured: see the column `reason`.")
    elif summary.noisy:
        print(
            f"The interval is still wide at {counted(summary.noisy, 'point')}. To narrow it, add "
            f"a larger --time-budget or --launches to: {resume}"
        )
    return int(bool(summary.failures or summary.unfinished or not counts["ok"]))


def _print_failures(summary: Summary) -> None:
    failures = list(summary.failures.items())
    for (library, reason), (points, sample) in failures[:FAILURES_SHOWN]:
        print(f"{library}: {counted(points, 'point')}: {reason}")
        if sample.launch.record.command:
            print(f"  log: {sample.launch.files.log}")
        if sample.launch.record.repeat and not sample.from_program:
            print(f"  repeat: {sample.launch.record.repeat}")
    if len(failures) > FAILURES_SHOWN:
        print(f"{len(failures) - FAILURES_SHOWN} more causes are in the column `reason`.")
