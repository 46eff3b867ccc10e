"""Says in sentences what a figure's legend, titles and axes leave unsaid."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from headway_plot import labels
from headway_plot.figures.arrange import FigurePlan
from headway_plot.points import Points, others
from headway_results import forms, schema

#: Nouns for captions and findings. A column that is missing here reads as in a legend.
PHRASES = {
    "clocks": "{} clocks",
    "matrix": "the matrix {}",
    "model": "the model {}",
    "shape": "the {} shape",
    "phase": "the {} phase",
    "grid": "a grid of {}",
    "halo": "a halo of {}",
    "block": "blocks of {}",
    "pattern": "the {} pattern",
    "pair": "pair {} timed",
    "datatype": "{} data",
    "reduce_type": "{} elements",
    "reduce_op": "{} as the operator",
    "root": "rank {} as the root",
    "in_flight": "{} in flight",
    "exchange": "the {} version",
    "chunks": "a split into {} chunks",
    "sync": "“{}” synchronisation",
    "window": "the “{}” window",
    "strided": "the “{}” strided transfer",
    "schedule": "the “{}” schedule",
    "poll_interval_us": "polling every {}",
    "helper_core": "the {} core for the helper",
    "helper_wait": "a helper that waits by {}",
    "imbalance": "an imbalance of {}",
    "late_us": "one rank {} late",
    "work_spec": "work of {}",
    "count": "a count of {}",
    "on_node_size": "{} copied within the node",
    "size_bytes": "a size of {}",
}
VALUES = {
    "cores_per_rank": {"1": "one core per rank"},
    "placement": {
        "auto": "automatic placement",
        "across": "pairs across nodes",
        "within": "pairs within nodes",
    },
    "side": {
        "both": "both ranks computing",
        "sender": "only the sender computing",
        "receiver": "only the receiver computing",
    },
    "arrival": {
        "together": "simultaneous posts",
        "sender-first": "the sender posting first",
        "receiver-first": "the receiver posting first",
    },
    "in_place": {"off": "separate buffers", "on": "MPI_IN_PLACE"},
    "rma": {"mpi": "the library's own one-sided layer", "relay": "the relay"},
    "sync": {
        "lock-shared": "a shared lock and unlock",
        "lock-exclusive": "an exclusive lock and unlock",
    },
    "aggregate": {"off": "separate operations", "on": "aggregation", "indexed": "one indexed call"},
    "progress": {
        "none": "no polling or helper",
        "poll": "polling",
        "thread": "a helper thread",
        "ghost": "ghost ranks",
        "steal": "stealing",
    },
    "load": {
        "flops": "arithmetic as the work",
        "stream": "memory traffic as the work",
        "dgemm": "matrix products as the work",
        "sleep": "sleep as the work",
    },
}
#: These go without saying.
USUAL = {"cores_per_rank": "1", "placement": "auto", "late_us": "0", "imbalance": "0"}
USUAL |= forms.DEFAULTS
NUMBERS = dict(enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight"), 1))


def sentences(plan: FigurePlan) -> list[str]:
    """What all the points have in common, and then every difference that the figure hides."""
    points, categories = plan.points, plan.category_columns
    shown = [*plan.panel_columns, *plan.series_columns, *plan.along_columns, plan.recipe.against]
    unsaid = [column for column in others(*shown) if points.distinct(column)]
    named = [*plan.series_columns, *categories, *plan.panel_columns]
    # Each hidden difference is told by the fewest of the printed names that settle it.
    owners = [*([c] for c in named), plan.series_columns, categories, plan.panel_columns, named]
    differences: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in points.varying(unsaid):
        for owner in filter(None, owners):
            if points.count([*owner, column]) == points.count(owner):
                differences[tuple(owner)].append(column)
                unsaid.remove(column)
                break
    apart = filter(None, (_difference(plan, *difference) for difference in differences.items()))
    return [*_common(points, unsaid, len(plan.recipe.benchmarks) == 1), *apart]


def _common(points: Points, columns: list[str], benchmark_named: bool) -> list[str]:
    def said(column: str) -> str:
        return _phrase(points, column) if column in columns else ""

    job = " ".join(filter(None, [said("benchmark") * (not benchmark_named), said("op")]))
    opening = f"{labels.capitalised(said('ranks') or 'the ranks')} ran {job}".strip()
    opening += f" on {said('nodes')}" * ("nodes" in columns)
    opening += f" under {said('library')}" * ("library" in columns)
    rest = [c for c in columns if c not in ("benchmark", "library", "ranks", "nodes", "op")]
    work = _listing(points, (column for column in rest if column not in schema.DESIGN_AXES))
    design = _listing(points, (column for column in rest if column in schema.DESIGN_AXES))
    if opening == "The ranks ran" and not work:
        return [f"All runs used {design}."] * bool(design)
    return [opening + f", with {work}" * bool(work) + ".", *[f"They used {design}."] * bool(design)]


def _difference(plan: FigurePlan, owner: Sequence[str], columns: list[str]) -> str:
    users: dict[str, list[str]] = defaultdict(list)
    for part in plan.points.split(owner):
        if used := _listing(part, columns):
            users[used].append(f"“{plan.label(part, owner)}”")
    clauses = [
        f"for {labels.listing(names, most=len(names))} used {used}" for used, names in users.items()
    ]
    return f"The runs {'; those '.join(clauses)}." if clauses else ""


def _listing(points: Points, columns: Iterable[str]) -> str:
    unusual = [c for c in columns if points.distinct(c) not in ([], [USUAL.get(c)])]
    phrases = {column: _phrase(points, column) for column in unusual}
    if "poll_interval_us" in phrases and phrases.get("progress") == "polling":
        del phrases["progress"]
    return labels.listing(list(phrases.values()), most=len(phrases))


def _phrase(points: Points, column: str) -> str:
    texts = points.distinct(column)
    if (column, texts) == ("progress", ["none"]) and points.distinct("poll_interval_us"):
        return "no helper"  # COMB's method polls by itself
    if all(text in VALUES.get(column, ()) for text in texts):
        return labels.listing([VALUES[column][text] for text in texts], "or")
    benchmark, *more = points.distinct("benchmark")
    if (benchmark, column) in labels.MEANINGS and not more:
        return labels.phrase(column, texts, benchmark=benchmark)
    if column not in PHRASES:
        number, space, noun = labels.phrase(column, texts).partition(" ")
        small = column in labels.NOUNS and len(texts) == 1 and NUMBERS.get(int(number))
        return f"{small or number}{space}{noun}"
    relative = column == "work_spec" and texts[-1].endswith("x")
    return (
        PHRASES[column].format(labels.values(column, texts)) + " the communication time" * relative
    )
