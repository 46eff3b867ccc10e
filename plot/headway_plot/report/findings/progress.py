"""Whether each library moves data while the program computes, by operation and size."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from headway_plot import labels
from headway_plot.report.findings import cases, doubts, finding
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.tables import Table
from headway_results import counted

QUESTION = "Does communication progress in the background?"
#: How much is hidden, from the most to the least.
MOST, PART, LITTLE, UNCLEAR = "half or more", "a part", "under a quarter", "inconclusive"
TONES = {MOST: "good", PART: "fair", LITTLE: "bad", UNCLEAR: ""}
ANSWERS = {MOST: finding.YES, PART: finding.PARTLY, LITTLE: finding.NO, UNCLEAR: UNCLEAR}
#: Shares of the communication.
SOME, QUARTER, HALF, NEARLY_ALL = 0.1, 0.25, 0.5, 0.8
#: Overlap is surest where the work is a little longer than the communication. With much less
#: work, it is a share of the work, and not of the communication.
BEST_WORK, LEAST_WORK = 1.2, 0.8
#: A completion time tells nothing unless the target is busy for much longer than it takes.
LEAST_BUSY = 2.0
#: Polling was not really tried unless the work is this many poll intervals long.
LEAST_POLLS = 3.0

#: What each verdict says of a library, by benchmark.
CLAIMS = {
    "pww": {
        MOST: "hides half or more of {}",
        PART: "hides a part of {}",
        LITTLE: "hides less than a quarter of {}",
    },
    "busy-target": {
        MOST: "completes {} while the target still computes",
        PART: "delays {} by a part of the target's work",
        LITTLE: "delays {} by most or all of the target's work",
    },
}
POLL_ADVICE = "Where only polling hides communication, call MPI_Test during the work."
TRY_POLLING = 'To see whether polling helps, add `progress = ["none", "poll"]` to the sweep.'
TRY_A_CORE = (
    "Where polling hides little too, a spare core may help: add "
    '`progress = ["none", "thread"]` and `cores_per_rank = 2` to the sweep.'
)
METHOD = (
    "Only the library's own calls count, without the relay or a helper. The hidden share is the "
    "overlap or, for a busy target, the share of the target's work that the origin did not wait "
    "for. Its whole 95% interval must be 0.5 or more for “half or more”, below 0.25 for “under a "
    "quarter”, and between 0.1 and 0.8 for “a part”. With polling, the best poll interval counts. "
    "A size is inconclusive if its interval fits none of these, if its work is too short, or if a "
    "flag puts its overlap in doubt. Partitioned sends that are mostly ready only as the work ends "
    "are left out."
)


def find(rows: pd.DataFrame) -> Finding | None:
    own = rows["benchmark"].isin(list(CLAIMS)) & (rows["rma"] != "relay")
    rows = rows[own & ~_is_sent_after_the_work(rows) & rows["progress"].isin(["none", "poll", ""])]
    if (rows["progress"] == "poll").all():
        return None
    sizes = _sizes(rows)
    statements = [
        _statement(some) for _, some in sizes.groupby(["benchmark", "library"], sort=False)
    ]
    return Finding("progress", QUESTION, statements + _advice(sizes), [_table(sizes)], METHOD)


def _is_sent_after_the_work(rows: pd.DataFrame) -> "pd.Series[bool]":
    """A sender's last partitions are ready only when its work ends, whatever the library does."""
    sends = (rows["op"] == "partitioned") & (rows["side"] != "receiver")
    return sends & ((rows["benchmark"] == "busy-target") | (rows["count"] < 4 * rows["threads"]))


def _judged(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds each point's `verdict`, and the `distance` of its work from the most telling amount."""
    comm, work, busy = rows["comm_us"], rows["work_us"], rows["benchmark"] == "busy-target"
    low = rows["overlap_lo"].mask(busy, 1 - (rows["total_hi_us"] - comm) / work)
    high = rows["overlap_hi"].mask(busy, 1 - (rows["total_lo_us"] - comm) / work)
    doubted = doubts.untrusted(rows)
    trusted = (work >= LEAST_BUSY * comm).where(busy, (work >= LEAST_WORK * comm) & ~doubted)
    trusted &= doubts.exclusions(rows, "overlap") == ""
    tests = [~trusted, low >= HALF, high < QUARTER, (low >= SOME) & (high < NEARLY_ALL)]
    return rows.assign(
        verdict=np.select(tests, [UNCLEAR, MOST, LITTLE, PART], UNCLEAR),
        distance=cases.work_distance(rows, BEST_WORK).mask(busy, -work).where(trusted, np.inf),
    )


def _sizes(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each case, library and size, with its `verdict`, and that when `polled`."""
    keys = cases.KEYS
    untried = rows["work_us"] < LEAST_POLLS * rows["poll_interval_us"]
    judged = _judged(rows[~untried]).sort_values("distance", kind="stable")
    judged = judged.drop_duplicates([*keys, "poll_interval_us"])
    polls = judged["progress"] == "poll"
    # To hide little, polling must hide little at every interval.
    rank = judged["verdict"].map({MOST: 0, PART: 1, UNCLEAR: 2, LITTLE: 3})
    best = judged.assign(rank=rank)[polls].sort_values("rank").drop_duplicates(keys)
    polled = best[keys].assign(polled=best["verdict"])
    sizes = judged[~polls].reset_index(names="row").merge(polled, how="left", on=keys)
    return cases.named(sizes.assign(polled=sizes["polled"].fillna("")))


def _claims(sizes: pd.DataFrame, column: str, among: "pd.Series[bool]") -> Iterator[str]:
    """For one benchmark. The commonest verdict comes first. Many cases are counted, not listed."""
    claims = CLAIMS[sizes["benchmark"].iloc[0]]
    for verdict in sizes.loc[among, column].value_counts().index:
        chosen = among & (sizes[column] == verdict)
        which, share = cases.described(sizes, chosen, int((sizes[column] != "").sum()))
        yield claims[str(verdict)].format(which) + share


def _statement(sizes: pd.DataFrame) -> Statement:
    """What one library does by itself in one benchmark, and where polling does more."""
    library, unclear = sizes["library"].iloc[0], sizes["verdict"] == UNCLEAR
    parts = [
        f"It {claim}." if at else f"Without polling, {library} {claim}."
        for at, claim in enumerate(_claims(sizes, "verdict", ~unclear))
    ]
    if unclear.all():
        which = labels.listing(cases.with_sizes(sizes, unclear), "or", cases.MOST_CASES)
        parts = [f"This run cannot tell whether {library} makes progress by itself on {which}."]
    elif count := int(unclear.sum()):
        parts.append(f"The result is inconclusive at {counted(count, 'more point')}.")
    parts += [f"With polling, it {claim}." for claim in _claims(sizes, "polled", _helped(sizes))]
    metric = "overlap" if sizes["benchmark"].iloc[0] == "pww" else "total_us"
    return Statement(" ".join(parts), _answer(sizes["verdict"]), int(sizes["row"].iloc[0]), metric)


def _answer(verdicts: "pd.Series[str]") -> str:
    shares = verdicts.value_counts(normalize=True)
    if shares.iloc[0] <= HALF:
        return finding.MIXED if len(shares.index.difference([UNCLEAR])) > 1 else UNCLEAR
    answer = ANSWERS[shares.index[0]]
    return f"mostly {answer}" if len(shares) > 1 and answer != finding.PARTLY else answer


def _helped(sizes: pd.DataFrame) -> "pd.Series[bool]":
    """Where polling has a better verdict than no polling, and both are clear."""
    alone, polled = sizes["verdict"], sizes["polled"]
    return (alone.isin([PART, LITTLE]) & (polled == MOST)) | ((alone == LITTLE) & (polled == PART))


def _advice(sizes: pd.DataFrame) -> list[Statement]:
    polled = sizes.loc[sizes["verdict"] == LITTLE, "polled"]
    texts = [
        POLL_ADVICE * bool(_helped(sizes).any()),
        TRY_A_CORE * bool((polled == LITTLE).any()),
        TRY_POLLING * bool(len(polled) and (sizes["polled"] == "").all()),
    ]
    return [Statement(" ".join(filter(None, texts)))] if any(texts) else []


def _table(sizes: pd.DataFrame) -> Table:
    columns = {"verdict": "Hidden without polling", "polled": "Hidden with polling"}
    title = "How much of the communication is hidden, by operation, library and message size."
    return cases.table(sizes, "progress", title, "overlap", columns, TONES)
