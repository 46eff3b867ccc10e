"""Whether a nonblocking operation beats the blocking call followed by the work."""

import numpy as np
import pandas as pd

from headway_plot.report.findings import cases, doubts, finding, naming
from headway_plot.report.findings.finding import GAIN, INCONCLUSIVE, LOSS, SAME, Finding, Statement
from headway_results import comparisons, counted, schema, units

QUESTION = "Is nonblocking worth it?"
#: From the best to the worst. To lose with help, an operation must lose with every kind of it.
TONES = {GAIN: "good", SAME: "fair", INCONCLUSIVE: "", LOSS: "bad"}
COLUMNS = {"verdict": "Unaided", "helped": "With polling or a helper"}
LOW, HIGH = 1 - comparisons.TOLERANCE, 1 + comparisons.TOLERANCE
#: A nonblocking operation that takes this many times as long as the blocking call gets a sentence.
MUCH_SLOWER = 1.25
#: Beside work of more than this many communication times, any two calls look alike.
MOST_WORK = 10
METHOD = (
    "The speed-up is the time of the blocking call and of the work alone, over that of posting, "
    f"working and waiting, all from the same launch. Its whole 95% interval must be above {HIGH} "
    f"for a gain, below {LOW} for a loss, and between them for no difference. Of several amounts "
    "of work, the one nearest the communication time counts. With polling or a helper, the best "
    "counts. A size is inconclusive if its interval fits none of these, or a flag puts it in "
    f"doubt. So is one that shows no difference beside over {MOST_WORK} times as much work."
)


def find(rows: pd.DataFrame) -> Finding | None:
    rows = rows[rows["blocking_us"].notna() & rows["speedup"].notna()]
    if rows.empty:
        return None
    sizes = _sizes(_judged(rows))
    statements = [_statement(some) for _, some in sizes.groupby("library", sort=False)]
    title = "Nonblocking operations against the blocking call followed by the work, by size."
    table = cases.table(sizes, "nonblocking", title, "speedup", COLUMNS, TONES)
    return Finding("nonblocking", QUESTION, statements, [table], METHOD)


def _judged(rows: pd.DataFrame) -> pd.DataFrame:
    low, high = rows["speedup_lo"], rows["speedup_hi"]
    doubted = doubts.untrusted(rows) | (doubts.exclusions(rows, "speedup") != "")
    alike = (low >= LOW) & (high <= HIGH) & (rows["work_us"] <= MOST_WORK * rows["comm_us"])
    tests = [doubted, low > HIGH, high < LOW, alike]
    return rows.assign(
        judged=np.select(tests, [INCONCLUSIVE, GAIN, LOSS, SAME], INCONCLUSIVE),
        doubted=doubted,
        distance=cases.work_distance(rows, 1),
    )


def _sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each case, library and size, with its `verdict` unaided, and that if `helped`."""
    rows = rows.sort_values(["doubted", "distance"], kind="stable")
    rows = rows.drop_duplicates([*cases.KEYS, *schema.PROGRESS_AXES])
    unaided = rows["progress"] == "none"
    rank = rows["judged"].map({verdict: at for at, verdict in enumerate(TONES)})
    rows = rows.assign(rank=rank.mask(unaided, -1)).sort_values("rank", kind="stable")
    best = rows[rows["rank"] >= 0].drop_duplicates(cases.KEYS)
    sizes = rows.drop_duplicates(cases.KEYS).reset_index(names="row")
    sizes = sizes.merge(best[cases.KEYS].assign(helped=best["judged"]), how="left", on=cases.KEYS)
    verdict = sizes["judged"].where(sizes["rank"] < 0, "")
    return cases.named(sizes.assign(verdict=verdict, helped=sizes["helped"].fillna("")))


def _where(sizes: pd.DataFrame, column: str, chosen: "pd.Series[bool]") -> str:
    return "for " + "".join(cases.described(sizes, chosen, int((sizes[column] != "").sum())))


def _statement(sizes: pd.DataFrame) -> Statement:
    """For one library: unaided if the run has that, and then what help changes."""
    column = "verdict" if (sizes["verdict"] != "").any() else "helped"
    verdicts = sizes[column]
    claims = [
        f"is {word} {_where(sizes, column, verdicts == verdict)}"
        for verdict, word in ((GAIN, "faster"), (LOSS, "slower"))
        if (verdicts == verdict).any()
    ]
    claims += [
        f"{words} at {counted(count, 'point')}"
        for verdict, words in ((SAME, "makes no difference"), (INCONCLUSIVE, "cannot be judged"))
        if (count := int((verdicts == verdict).sum()))
    ]
    lead = f"Under {sizes['library'].iloc[0]}" + " with polling or a helper" * (column == "helped")
    parts = [f"{lead}, against the blocking call followed by the work, nonblocking {claims[0]}."]
    parts += [f"It {claim}." for claim in claims[1:]]
    if (won := (sizes["helped"] == GAIN) & (verdicts != GAIN)).any():
        parts.append(f"With polling or a helper, it is faster {_where(sizes, 'helped', won)}.")
    parts += _slowest_call(sizes)
    return Statement(" ".join(parts), _answer(verdicts), int(sizes["row"].iloc[0]), "speedup")


def _slowest_call(sizes: pd.DataFrame) -> list[str]:
    """Fully hidden, it takes max(comm, work), and that must be less than blocking + work."""
    least = (sizes["comm_lo_us"] / sizes["blocking_hi_us"]).mask(sizes["doubted"], 0)
    if not least.max() > MUCH_SLOWER:
        return []
    row = sizes.iloc[int(least.argmax())]
    comm_us, blocking_us = row["comm_us"], row["blocking_us"]
    size = naming.value(row, "size_bytes")
    return [
        f"By itself, {row['case']}{f' of {size}' * bool(size)} takes "
        f"{units.number(comm_us / blocking_us, 2)} times as long as the blocking call, so even "
        f"full overlap loses with less than {units.duration(comm_us - blocking_us, 2)} of work."
    ]


def _answer(verdicts: "pd.Series[str]") -> str:
    gains, losses = (bool((verdicts == verdict).any()) for verdict in (GAIN, LOSS))
    if len(distinct := set(verdicts) - {""}) == 1:
        return str(distinct.pop())
    if gains and losses:
        return finding.MIXED
    return finding.SOME_GAIN if gains else finding.SOME_LOSS if losses else INCONCLUSIVE
