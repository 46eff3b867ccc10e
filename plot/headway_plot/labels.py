"""What columns and their values are called in figures, tables and findings."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from headway_plot.points import Points, combinations
from headway_results import schema, units

TITLES = {
    "overlap": "Overlap",
    "comm_us": "Communication time",
    "work_us": "Time of the work alone",
    "total_us": "Total time",
    "exposed_us": "Exposed time",
    "bandwidth_mb_s": "Bandwidth (MB/s)",
    "availability": "CPU availability",
    "post_us": "Post time",
    "test_us": "Poll time",
    "wait_us": "Wait time",
    "ideal_us": "Ideal time",
    "ideal_speedup": "Ideal speed-up",
    "speedup": "Speed-up over blocking",
    "blocking_us": "Time of the blocking call",
    "operations_per_s": "Operations per second",
    "done_us": "Time until seen complete",
    "polls": "Polls until seen complete",
    "first_us": "Time of the first message",
    "mops": "Rate (Mop/s)",
    "helper_cpu_us": "Helper's CPU time",
    "target_cpu_us": "Target's CPU time",
    "size_bytes": "Message size",
    "segment_bytes": "Segment size",
    "on_node_size": "On-node size",
    "work_spec": "Work",
    "op": "Operation",
    "rma": "Back end",
    "sync": "Synchronisation",
    "in_flight": "Operations in flight",
    "reduce_type": "Element type",
    "reduce_op": "Operator",
}

#: How a value reads on its own. Values of the other axes speak for themselves.
PHRASES = {
    "cores_per_rank": "{} core{s} per rank",
    "clocks": "{} clocks",
    "stretch_us": "stretch {}",
    "work_scale": "work scaled by {}",
    "class": "class {}",
    "scaling": "{} scaling",
    "phase": "{} phase",
    "grid": "grid {}",
    "halo": "halo {}",
    "block": "block {}",
    "placement": "placement {}",
    "pair": "pair {}",
    "side": "work on {}",
    "arrival": "arrival {}",
    "datatype": "{} datatype",
    "segment_bytes": "{} segments",
    "root": "root {}",
    "in_flight": "{} in flight",
    "window": "{} window",
    "aggregate": "aggregate {}",
    "poll_interval_us": "polled every {}",
    "helper_core": "{} core",
    "imbalance": "imbalance {}",
    "late_us": "{} late",
    "load": "{} load",
    "buffers": "{} buffers",
    "work_spec": "work {}",
    "count": "count {}",
    "on_node_size": "{} on node",
}
#: What a count or a size is, where the benchmark gives it a meaning of its own.
MEANINGS = {
    ("aggregate", "count"): "{} operation{s}",
    ("fence", "count"): "{} operation{s} per target",
    ("polling", "count"): "{} message{s} in flight",
    ("strided", "count"): "{} segment{s}",
    ("strided", "size_bytes"): "{} in a segment",
    ("schedule", "size_bytes"): "{} off node",
}
NOUNS = {"nodes": "node", "ranks": "rank", "steps": "step", "chunks": "chunk", "ghosts": "ghost"}
NOUNS |= {"threads": "thread", "communicators": "communicator"}
#: Values that read better under another name.
RENAMED = {
    "progress": {"none": "unaided", "poll": "polled", "steal": "stealing"},
    "in_place": {"off": "separate buffers", "on": "in place"},
    "reduce_op": {"user": "user-defined sum"},
}

#: Named even where the other columns would tell the points apart without them.
PRINCIPAL = (
    "benchmark", "library", "ranks", "op", "class", "exchange", "rma", "sync", "progress",
    "count", "size_bytes",
)  # fmt: skip


def title(column: str) -> str:
    if column.startswith("papi_"):
        return column.removeprefix("papi_")
    plain = column.removesuffix("_us").replace("_", " ")
    return TITLES.get(column, capitalised(plain))


def axis(points: Points, column: str, label: str = "") -> str:
    """An axis's title, with its unit where the ticks do not say enough."""
    relative = column == "work_spec" and points.text("work_unit") == "x"
    return (label or title(column)) + f" ({units.TIMES} communication time)" * relative


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text if text[:2].isupper() else text[:1].lower() + text[1:]


def kind(column: str) -> str:
    """The option type of an axis, or the nearest one to a metric."""
    return schema.AXES.get(column, "duration" if column.endswith("_us") else "number")


@functools.cache
def value(column: str, text: str) -> str:
    """A value where its column is known, as at a tick."""
    if column == "work_spec" and text:
        amount = float(text.rstrip("usx"))
        return units.factor(amount, 6) if text.endswith("x") else units.duration(amount, 6)
    if column in schema.NUMERIC_AXES and text:
        return quantity(column, float(text), 6)
    return RENAMED.get(column, {}).get(text) or " ".join(text.split())


def quantity(column: str, amount: float, digits: int = 3) -> str:
    if kind(column) == "size":
        return units.size(amount)
    if kind(column) == "duration":
        return units.duration(amount, digits)
    return units.number(amount, digits)


def values(column: str, texts: Sequence[str], last: str = "or") -> str:
    """One or several values of a column that is known."""
    each = [value(column, text) for text in texts]
    if column == "matrix":
        each = ["/".join(PurePosixPath(path).parts[-2:]) for path in each]
    ranged = len(each) > 2 and (column in schema.NUMERIC_AXES or column == "work_spec")
    return f"{each[0]} to {each[-1]}" if ranged else listing(each, last)


def phrase(column: str, texts: Sequence[str], last: str = "or", benchmark: str = "") -> str:
    """One or several values of a column, where the column is not known."""
    listed = values(column, texts, last)
    usual = f"{{}} {NOUNS[column]}{{s}}" if column in NOUNS else PHRASES.get(column, "{}")
    return MEANINGS.get((benchmark, column), usual).format(listed, s="s" * (listed != "1"))


def listing(items: Sequence[str], last: str = "and", most: int = 12) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def tally(items: Iterable[str], verbs: Mapping[str, tuple[str, str]]) -> str:
    """As in "3 are faster and 1 is slower". `verbs` has each item's words for one and for more."""
    counts = Counter(items)
    return listing([f"{n:,} {said[n > 1]}" for item, said in verbs.items() if (n := counts[item])])


def percent(share: float) -> str:
    decimals = int(0.0005 <= abs(share) < 0.0995)
    return f"{round(100 * share, decimals) + 0.0:.{decimals}f}%".replace("-", units.MINUS)


def name(points: Points, columns: Iterable[str], at: int = 0) -> str:
    """One point, by these columns."""
    return _name(tuple((column, points.text(column, at)) for column in columns))


@functools.cache
def _name(texts: tuple[tuple[str, str], ...]) -> str:
    joined = ", ".join(phrase(column, [text]) for column, text in texts if text)
    return joined.replace("polled, polled", "polled")


def slug(text: str) -> str:
    """Safe in a file name, a URL, LaTeX and gnuplot."""
    words = re.findall(r"[a-z0-9]+", text.lower().replace("µ", "u"))
    return "-".join(words)[:100].rstrip("-") or "unnamed"


def distinguishing(points: Points, columns: Iterable[str], keep: Sequence[str] = ()) -> list[str]:
    """The few of these columns that it takes to name each of their combinations."""
    kept = points.varying(columns)
    single = [column for column in kept if len(points.distinct(column)) == 1]
    minor = [column for column in kept if column not in (*single, *PRINCIPAL, *keep)]
    return fewest({c: points.codes(c).tolist() for c in kept}, [*minor, *single][::-1])


def fewest(cells: Mapping[str, Sequence[object]], optional: Iterable[str]) -> list[str]:
    """The columns of `cells`, less each optional one in turn that follows from the rest."""
    count = combinations(cells.values())
    kept = list(cells)
    for column in optional:
        rest = [other for other in kept if other != column]
        if combinations(cells[other] for other in rest) == count:
            kept = rest
    return kept
