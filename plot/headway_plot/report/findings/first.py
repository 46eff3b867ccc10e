"""Whether the first message between two ranks arrives while its sender computes."""

import pandas as pd

from headway_plot.report.findings import finding, naming
from headway_plot.report.findings.finding import Finding, Statement
from headway_results import schema, units

QUESTION = "Does the first message arrive while its sender computes?"
#: The first message's work is not sized again, so it may be this much shorter than work_us.
HALF_THE_WORK, WHOLE_WORK = 0.5, 0.8
#: Connecting can take longer than less work than this, whether or not the sender helps.
LEAST_WORK_US = 50e3
MOST_STATEMENTS = 8
METHOD = (
    "Each launch sends one message before any other between the two ranks. It arrived if it took "
    f"under {HALF_THE_WORK:.0%} of the sender's work. It was held up if it took {WHOLE_WORK:.0%} "
    f"or more, and the work was at least {units.duration(LEAST_WORK_US)} and twice as long as a "
    "later message. The slowest are listed."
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
    share = row["first_us"] / row["work_us"]
    if share < HALF_THE_WORK:
        answer, verb = finding.YES, "arrived"
    elif share >= WHOLE_WORK and row["work_us"] >= max(LEAST_WORK_US, 2 * row["comm_us"]):
        answer, verb = finding.NO, "was held up"
    else:
        answer, verb = finding.INCONCLUSIVE, "may have been held up"
    text = (
        f"Under {row['library']}, the first {row['op']}{f' ({details})' * bool(details)} "
        f"{verb} while its sender computed for {work}. It took {first}, and later ones {later}."
    )
    text += " Longer work would tell." * (answer == finding.INCONCLUSIVE)
    return Statement(text, answer, int(row.name), "first_us")
