"""What was skipped, failed or doubtful, and what to try."""

import re

import numpy as np

from headway_plot import labels, tables
from headway_plot.points import Points
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.tables import Cell, Table
from headway_results import counted, schema

QUESTION = "What was skipped, failed or doubtful?"
#: Worst first: what to call such points, and what to try.
OUTCOMES = {
    "failed": ("failed", "Repeat one such point alone; its launch's log has the command."),
    "timeout": (
        "timed out",
        "Repeat one such point alone, with a longer time limit, to tell a hang from a slow point.",
    ),
    "missing": ("missing", "The run was interrupted: go on with `headway run --resume`."),
    "ok": ("failed in some launches", "The numbers come from the other launches. Read the log."),
    "skipped": ("skipped", "Meet the need that the reason names, or leave these out of the sweep."),
}
WHERE = ("benchmark", "library", "ranks", "size_bytes")


def find(points: Points) -> Finding:
    counts = {status: int(points.has("status", status).sum()) for status in schema.STATUSES}
    words = {status: word for status, (word, _) in OUTCOMES.items()} | {"ok": "ok"}
    tally = ", ".join(f"{count:,} {words[status]}" for status, count in counts.items() if count)
    statements = [Statement(counted(len(points), "point"), f"{tally}.")]
    failures, flagged = _failures(points), _flagged(points)
    for status, some in failures:
        if status != "skipped":
            subject = f"{len(some):,} {OUTCOMES[status][0]}"
            statements.append(Statement(subject, _reason(some), int(some.rows[0])))
    if flagged:
        listed = ", ".join(f"{len(some):,} {flag}" for flag, some in flagged)
        statements.insert(1, Statement(f"{points.flagged().sum():,} flagged", f"{listed}."))

    found = [
        Table(
            "not-measured", "Points with no result.",
            ["Status", "Points", "Reason", "Where", "What to try"],
            [_failure_row(status, some) for status, some in failures],
        ),
        Table(
            "flagged", "Points that were measured, with a doubt.",
            ["Flag", "Points", "Where", "What to try"],
            [
                tables.row(
                    Cell(flag, int(some.rows[0]), "fair"), f"{len(some):,}", _where(some),
                    schema.ADVICE.get(flag, ""),
                )
                for flag, some in flagged
            ],
        ),
    ]  # fmt: skip
    return Finding("doubts", QUESTION, statements, [table for table in found if table.rows])


def _failures(points: Points) -> list[tuple[str, Points]]:
    """Grouped by status and reason. Reasons that differ only in their numbers are one."""
    texts = [re.sub(r"\d+", "0", text) for text in points.coded["reason"].texts]
    kinds = np.unique(texts, return_inverse=True)[1]
    failed = points[~points.has("status", "ok") | (points.numbers("launches_failed") > 0)]
    return [
        (status, some)
        for status in OUTCOMES
        for alike in [failed[failed.has("status", status)]]
        for some in sorted(alike.split_by(kinds[alike.codes("reason")]), key=len, reverse=True)
    ]


def _flagged(points: Points) -> list[tuple[str, Points]]:
    found = [(flag, points[points.flagged(flag)]) for flag in points.flags()]
    return sorted(found, key=lambda pair: -len(pair[1]))


def _reason(some: Points) -> str:
    reason = some.text("reason") or "no reason was recorded"
    return reason + " (and the like)" * (len(some.distinct("reason")) > 1)


def _where(some: Points) -> str:
    return "; ".join(labels.conditions(some, WHERE, "and"))


def _failure_row(status: str, some: Points) -> list[list[Cell]]:
    word, advice = OUTCOMES[status]
    logs = some.distinct("log")
    return tables.row(
        Cell(word, int(some.rows[0]), "" if status == "skipped" else "bad"),
        f"{len(some):,}",
        _reason(some),
        _where(some),
        advice + (f" See {logs[0]}." if logs else ""),
    )
