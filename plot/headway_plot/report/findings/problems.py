"""What is missing, skipped, failed or doubtful, and what to try."""

import re
from collections.abc import Sequence

import pandas as pd

from headway_plot import labels, tables
from headway_plot.report.findings import doubts, naming
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.tables import Cell, Table
from headway_results import counted, schema
from headway_results.runs import Run

QUESTION = "Is the run complete and sound?"
#: Worst first: what became of such points, and what to try.
OUTCOMES = {
    "failed": (
        "failed",
        "Read the log. `headway run --resume --retry-failed` repeats a crash, but not wrong data.",
    ),
    "timeout": ("timed out", 'Allow more time in the sweep, as in `timeout = "10min"`.'),
    "missing": ("missing", "Go on with `headway run --resume --out DIR`."),
    "ok": ("failed in some launches", "The numbers come from the other launches. Read the log."),
    "skipped": ("skipped", "Meet the need that the reason names, or leave these out of the sweep."),
}
VERBS = {
    "ok": ("was measured", "were measured"),
    "missing": ("is missing", "are missing"),
    "failed": ("failed", "failed"),
    "timeout": ("timed out", "timed out"),
    "skipped": ("was skipped", "were skipped"),
}
#: The program's own advice names its options, which a sweep sets by keys.
ADVICE = {
    flag: labels.capitalised(re.sub(r"--([a-z-]+[a-z])", r"the sweep's `\1`", text)).rstrip(".")
    + "."
    for flag, text in schema.ADVICE.items()
} | {"noisy": "The interval is wide. Try `headway run --resume --out DIR --time-budget 5min`."}
CUT_SHORT = (
    "The run was interrupted, and its format does not record how many points are missing. "
    "`headway run --resume --out DIR` counts and measures them."
)
WHERE = ("benchmark", "library", "ranks", "size_bytes")


def is_incomplete(rows: pd.DataFrame) -> bool:
    """Whether points that could have been measured have no result."""
    return not rows["status"].isin(["ok", "skipped"]).all()


def is_cut_short(rows: pd.DataFrame, runs: Sequence[Run]) -> bool:
    """Whether a run of format 1 was interrupted."""
    made = rows[rows["status"] == "ok"][schema.COUNTS].sum(axis="columns")
    return bool((made < min((run.launches_due for run in runs), default=0)).any())


def find(rows: pd.DataFrame, cut_short: bool = False) -> Finding:
    failures, flagged = _failures(rows), _flagged(rows)
    statements = [Statement(CUT_SHORT if cut_short else _tally(rows))]
    for status, some in failures:
        if status not in ("skipped", "missing"):
            text = f"{counted(len(some), 'point')} {OUTCOMES[status][0]}: {_reason(some)}."
            statements.append(Statement(text, row=int(some.index[0])))
    ok = rows[rows["status"] == "ok"]
    if lone := int((ok["launches_ok"].fillna(1) < 2).sum()):
        text = (
            f"Only one launch measured {counted(lone, 'point')}. That cannot show how launches "
            "differ, so only very large effects are conclusive."
        )
        statements.append(Statement(text))
    if flagged:
        listed = labels.listing([f"{len(some):,} {flag}" for flag, some in flagged])
        total = counted(int((rows["flags"] != "").sum()), "point")
        statements.append(Statement(f"There are flags on {total}: {listed}."))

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
                    Cell(flag, int(some.index[0]), "fair"), f"{len(some):,}", _where(some),
                    ADVICE.get(flag, ""),
                )
                for flag, some in flagged
            ],
        ),
    ]  # fmt: skip
    return Finding("doubts", QUESTION, statements, [table for table in found if table.rows])


def _tally(rows: pd.DataFrame) -> str:
    statuses = rows["status"].tolist()
    if statuses == ["ok"]:
        return "Its point was measured."
    if set(statuses) == {"ok"}:
        return f"All {len(rows):,} points were measured."
    text = f"Of {counted(len(rows), 'point')}, {labels.tally(statuses, VERBS)}."
    if "missing" in statuses:
        text += (
            f" The run was interrupted, so its answers cover only a part. {OUTCOMES['missing'][1]}"
        )
    return text


def _failures(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Grouped by status and reason. Reasons that differ only in their numbers are one."""
    failed = rows[(rows["status"] != "ok") | (rows["launches_failed"] > 0)]
    kinds = failed["reason"].str.replace(r"\d+", "0", regex=True)
    groups = sorted((some for _, some in failed.groupby([failed["status"], kinds])), key=len)[::-1]
    return [(status, g) for status in OUTCOMES for g in groups if g["status"].iloc[0] == status]


def _flagged(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    flags = sorted({flag for text in rows["flags"].unique() for flag in text.split()})
    found = [(flag, rows[doubts.flagged(rows, flag)]) for flag in flags]
    return sorted(found, key=lambda pair: -len(pair[1]))


def _reason(some: pd.DataFrame) -> str:
    reason = some["reason"].iloc[0] or "no reason was recorded"
    return str(reason).rstrip(".") + " (and the like)" * (some["reason"].nunique() > 1)


def _where(some: pd.DataFrame) -> str:
    return "; ".join(filter(None, (naming.values(some, axis) for axis in WHERE)))


def _failure_row(status: str, some: pd.DataFrame) -> list[list[Cell]]:
    word, advice = OUTCOMES[status]
    logs = list(filter(None, some["log"]))
    return tables.row(
        Cell(word, int(some.index[0]), "" if status == "skipped" else "poor"),
        f"{len(some):,}",
        _reason(some),
        _where(some),
        advice + (f" See {logs[0]}." if logs else ""),
    )
