"""Whether the first message between two ranks arrives while its sender computes."""

import pandas as pd

from headway_plot.report.findings import finding, naming
from headway_plot.report.findings.finding import Finding, Statement
from headway_results import schema, units

QUESTION = "Does the first message arrive while its sender computes?"
#: The first message's work is not sized again, so it may be this much shorter than work_us.
WHOLE_WORK = 0.8
MOST_STATEMENTS = 8
METHOD = (
    "Each launch sends one message before any other between the two ranks. It counts as held up if "
    f"it took {WHOLE_WORK:.0%} of the sender's work or more. The slowest are listed."
)


def find(rows: pd.DataFrame) -> Finding | None:
    rows = rows[rows["first_us"].notna()]
    if rows.empty:
        return None
    axes = naming.telling_apart(rows, [a for a in schema.AXES if a not in ("library", "op")])
    slowest = rows.nlargest(MOST_STATEMENTS, "first_us")
    statements = [_statement(slowest.iloc[at], axes) for at in range(len(slowest))]
    return Finding("first", QUESTION, statements, method=METHOD)


def _statement(row: naming.Row, axes: list[str]) -> Statement:
    first, work, later = (units.duration(row[f"{name}_us"]) for name in ("first", "work", "total"))
    details = naming.point(row, axes)
    arrives = row["first_us"] < WHOLE_WORK * row["work_us"]
    text = (
        f"Under {row['library']}, the first {row['op']}{f' ({details})' * bool(details)} "
        f"{'arrived' if arrives else 'was held up'} while its sender computed for {work}. "
        f"It took {first}, and later ones {later}."
    )
    return Statement(text, finding.YES if arrives else finding.NO, int(row.name), "first_us")
