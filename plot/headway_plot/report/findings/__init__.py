"""Answers to the user's questions, computed from the points. Where they give none, it says so."""

import textwrap
from collections.abc import Sequence

from headway_plot.points import Points
from headway_plot.report.findings import fastest, problems, progress
from headway_plot.report.findings.finding import Finding

__all__ = ["Finding", "find", "short"]

SHORT_STATEMENTS = 12
SHORT_WIDTH = 100


def find(points: Points) -> list[Finding]:
    ok = points[points.has("status", "ok")]
    return [
        progress.find(ok),
        fastest.designs(ok),
        fastest.poll_intervals(ok),
        *([fastest.libraries(ok)] if len(ok.distinct("library")) > 1 else []),
        problems.find(points),
    ]


def short(findings: Sequence[Finding]) -> str:
    """The answers without their tables, for a terminal."""
    lines = []
    for finding in findings:
        lines.append(finding.question)
        for statement in finding.statements[:SHORT_STATEMENTS]:
            text = ": ".join(filter(None, [statement.subject, statement.text]))
            printable = "".join(char if char.isprintable() else " " for char in text)
            lines += textwrap.wrap(
                printable, SHORT_WIDTH, initial_indent="  ", subsequent_indent="    "
            )
        if len(finding.statements) > SHORT_STATEMENTS:
            lines.append(f"  The report has {len(finding.statements) - SHORT_STATEMENTS} more.")
        lines.append("")
    return "\n".join(lines)
