"""The machine, the versions and the method of a run, in words that an author can adapt."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from headway_plot import labels, tables
from headway_plot.points import Points
from headway_plot.tables import Table
from headway_results import units
from headway_results.runs import Record, Run

MACHINE = {
    "Date": "date",
    "Processor": "cpu",
    "Hosts": "hosts",
    "Network devices": "network_devices",
    "Compiler": "compiler",
    "Compiler flags": "flags",
    "Headway": "version",
    "Commit": "commit",
}


def _words(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={setting}" for name, setting in value.items()]
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if each not in (None, "")]


def _distinct(records: Iterable[Record], key: str) -> list[str]:
    return list(dict.fromkeys(word for record in records for word in _words(record.get(key))))


def _measured(context: Record, key: str, text: Callable[[float], str]) -> str:
    value = context.get(key)
    return text(value) if isinstance(value, int | float) else ""


def machine(run: Run) -> dict[str, str]:
    facts = {title: _distinct(run.contexts, key) for title, key in MACHINE.items()}
    facts["Date"] = _distinct([run.manifest], "date") or facts["Date"][:1]
    return {title: ", ".join(words) for title, words in facts.items() if words}


def libraries(run: Run) -> Table:
    header = ["Library", "Version", "Nodes", "Ranks", "Ping-pong", "Loaded from", "Modules"]
    rows = []
    for context in run.contexts:
        text = {key: " ".join(_words(value)) for key, value in context.items()}
        ping_pong = [
            _measured(context, "latency_us", units.duration),
            _measured(context, "bandwidth_mb_s", lambda rate: f"{units.number(rate)} MB/s"),
            text.get("latency_path", ""),
        ]
        rows.append(
            tables.row(
                text.get("label") or text.get("library", ""),
                text.get("library", ""),
                text.get("nodes", ""),
                text.get("ranks", "") + " (sharing cores)" * bool(context.get("shared_cores")),
                ", ".join(filter(None, ping_pong)),
                text.get("library_path", ""),
                text.get("modules", ""),
            )
        )
    return Table("libraries", "The libraries, as each launch found them.", header, rows)


def details(run: Run) -> dict[str, str]:
    """Long texts by their titles: the run's files, and each library's version and environment."""
    texts = dict(run.files)
    for context in run.contexts:
        title = f"Version and environment of {context.get('label') or context.get('library')}"
        lines = [*_words(context.get("library_version")), "", *_words(context.get("environment"))]
        texts.setdefault(title, "\n".join(lines).strip())
    return texts


def paragraph(points: Points, runs: Sequence[Run]) -> str:
    contexts = [context for run in runs for context in run.contexts]
    tool = " ".join(["Headway", *_distinct(contexts, "version")[:1]])
    names = _distinct(contexts, "library") or points.distinct("library")
    where = " and ".join(
        labels.conditions(points, ["ranks"]) + labels.conditions(points, ["nodes"])
    )
    processors = labels.listing(_distinct(contexts, "cpu"))
    sentences = [
        f"We measured {labels.listing(names)} with {tool}"
        + f", using {where.replace(' and ', ' on ')}" * bool(where)
        + f" ({processors})" * bool(processors)
        + "."
    ]
    if not points.kernels().all():
        loads = labels.listing(points.distinct("load"), "or")
        sentences += [
            "Each round timed communication alone, a fixed amount of work alone"
            + f" (the {loads} load)" * bool(loads)
            + " and both together, in random order, with all ranks starting at a deadline on "
            "synchronised clocks; a sample is the time of the slowest working rank.",
            "From the medians, overlap is (communication + work \N{MINUS SIGN} total) / "
            "min(communication, work), not clamped, and exposed time is total time less work.",
        ]
    if points.kernels().any():
        sentences.append("A kernel's speed-up is over its blocking version in the same launch.")
    sentences.append(_sampling(points))
    ok = points[points.has("status", "ok")]
    if len(ok) and ok.has("verified", "true").all():
        sentences.append("The data that was moved or computed was checked at every point.")
    return " ".join(sentences)


def _sampling(points: Points) -> str:
    launches = points.numbers("launches_ok")
    launches = launches[launches > 0]
    if not len(launches) or launches.max() == 1:
        return (
            "Each point comes from one launch, and its 95% interval is over that launch's rounds."
        )
    count = " to ".join(dict.fromkeys(f"{end:.0f}" for end in (launches.min(), launches.max())))
    return f"Each point is the median of {count} launches, with a 95% interval across launches."
