"""The machine and the libraries of a run, as its launches found them."""

from collections.abc import Callable, Iterable
from typing import Any

from headway_plot import tables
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


def distinct(records: Iterable[Record], key: str) -> list[str]:
    return list(dict.fromkeys(word for record in records for word in _words(record.get(key))))


def _measured(context: Record, key: str, text: Callable[[float], str]) -> str:
    value = context.get(key)
    return text(value) if isinstance(value, int | float) else ""


def facts(run: Run) -> dict[str, str]:
    facts = {title: distinct(run.contexts, key) for title, key in MACHINE.items()}
    facts["Date"] = distinct([run.manifest], "date") or facts["Date"][:1]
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
