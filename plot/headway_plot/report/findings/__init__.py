"""Answers to the questions that a run asked, computed from its rows."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from headway_plot.points import with_work_spelt_alike
from headway_plot.report.findings import blocking, first, gains, problems, progress, study
from headway_plot.report.findings.finding import Finding
from headway_results.runs import Record, Run

__all__ = ["Finding", "find", "glossary", "short", "studies"]

SHORT_WIDTH = 100
#: What a newcomer would not know, by the words with which an answer uses it.
TERMS = {
    " point": "A point is one row of the results: one library, operation, size and set of options.",
    "exposed time": "Exposed time is what communication still costs when there is work to hide it "
    "behind: the time of both together, less that of the work alone.",
    "exposed transfer": "Exposed transfer is how much longer a replay takes with the recorded "
    "messages than with messages of one element.",
    " relay": "The relay is Headway's own one-sided layer, built on two-sided messages and shared "
    "memory.",
    "Headway's thread": "Headway's thread calls MPI in the background while the program computes; "
    "headway-exec adds it to an unmodified program.",
}


def studies(runs: Sequence[Run]) -> list[Record]:
    """Each study once, however many of the runs made it."""
    found = [run.manifest["study"] for run in runs if run.manifest.get("study")]
    return [each for at, each in enumerate(found) if each not in found[:at]]


def find(
    rows: pd.DataFrame, runs: Sequence[Run] = (), more: Sequence[Finding] = ()
) -> list[Finding]:
    """A study's questions come first, and replace the general ones about the same designs.

    `more` answers follow those.
    """
    rows = with_work_spelt_alike(rows)
    # Findings make many small selections, which are far quicker from one block of each type.
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), object)).copy()
    answers: list[Finding] = []
    for each in studies(runs):
        answers += study.answers(rows, each, len(answers) + 1)
    ok = rows[rows["status"] == "ok"]
    asked = [question["benchmark"] for each in studies(runs) for question in each["question"]]
    unasked = ok[~ok["benchmark"].isin(asked)]
    general = [
        progress.find(ok),
        first.find(ok),
        blocking.find(ok),
        gains.progress(unasked),
        gains.transfers(unasked),
        gains.settings(ok),
        gains.libraries(ok),
    ]
    answers += [*filter(None, general), *more]
    cut_short = problems.is_cut_short(rows, runs)
    doubts = problems.find(rows, cut_short)
    incomplete = cut_short or problems.is_incomplete(rows)
    return [doubts, *answers] if incomplete else [*answers, doubts]


def glossary(findings: Sequence[Finding]) -> str:
    """Explains the terms that the answers use."""
    said = " ".join(statement.text for finding in findings for statement in finding.statements)
    return " ".join(meaning for term, meaning in TERMS.items() if term in said)


def short(findings: Sequence[Finding]) -> str:
    """The answers without their tables, for a terminal."""
    lines = []
    for finding in findings:
        lines += _wrapped(finding.question, "", "")
        for statement in finding.statements:
            lines += _wrapped(statement.text, "  - ", "    ")
            lines += [f"      {_printable(statement.command)}"] * bool(statement.command)
        lines.append("")
    if terms := glossary(findings):
        lines += [*_wrapped(terms, "", ""), ""]
    return "\n".join(lines)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    printable = _printable(text)
    return textwrap.wrap(
        printable, SHORT_WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
