"""The method of a run, in a paragraph that an author can adapt. docs/method.md is its source."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import pandas as pd

from headway_plot import labels
from headway_plot.report.findings import naming
from headway_plot.report.machine import distinct
from headway_results import schema, units
from headway_results.runs import Record, Run

#: The recorded variables that choose a transport or a progress thread.
TRANSPORT_VARIABLES = re.compile(
    r"UCX_TLS|UCX_NET_DEVICES|FI_PROVIDER|I_MPI_FABRICS|\w+_PROVIDER|MPIR_CVAR_(CH4_NETMOD|NOLOCAL)"
    r"|OMPI_MCA_(pml|btl|mtl|osc)|\w+_ASYNC_PROGRESS|\w+_progress_thread"
)
#: Linux's names for network devices that have no RDMA.
ETHERNET = re.compile(r"lo|(eth|bond|docker)\d+|en[opsx]\w+")


def paragraph(rows: pd.DataFrame, runs: Sequence[Run]) -> str:
    """Only of the rows that were measured, and of the launches that made them."""
    rows = rows[rows["status"] == "ok"]
    if rows.empty:
        return "No point was measured."
    measured = set(rows["label"])
    contexts = [
        context
        for run in runs
        for context in run.contexts
        if not run.manifest or context.get("label") in measured
    ]
    sentences = [
        _scope(rows, contexts),
        _network(rows, contexts),
        *_launch_conditions(contexts),
        *_settings(rows, runs),
        *_timing(rows),
        *_sampling(rows, runs),
    ]
    if (rows["verified"] == "true").all():
        sentences.append("The data that was moved or computed was checked at every point.")
    return " ".join(filter(None, sentences))


def _scope(rows: pd.DataFrame, contexts: list[Record]) -> str:
    tool = " ".join(["Headway", *distinct(contexts, "version")[:1]])
    names = distinct(contexts, "library") or sorted(rows["library"].unique())
    where = " on ".join(filter(None, (naming.values(rows, axis) for axis in ("ranks", "nodes"))))
    processors = labels.listing(distinct(contexts, "cpu"))
    return (
        f"We measured {labels.listing(names)} with {tool}"
        + f", using {where}" * bool(where)
        + f" ({processors})" * bool(processors)
        + "."
    )


def _network(rows: pd.DataFrame, contexts: list[Record]) -> str:
    if (rows["nodes"] == 1).all():
        return (
            "No message left the node, so the transport was shared memory, unless a variable "
            "or a setting named here chose another."
        )
    devices = distinct(contexts, "network_devices")
    outward = labels.listing([device for device in devices if device != "lo"])
    if not outward:
        return "The transport between nodes was not recorded."
    if all(map(ETHERNET.fullmatch, devices)):
        return f"The transport between nodes was TCP over {outward}, with no RDMA device."
    return f"The libraries chose their transports among the network devices {outward}."


def _launch_conditions(contexts: list[Record]) -> Iterator[str]:
    """Each library's variables and ping-pong, from its launch on the most nodes."""
    widest = {c.get("label"): c for c in sorted(contexts, key=_layout_order)}
    versions = [context.get("library") for context in widest.values()]
    for label, context in sorted(widest.items(), key=str):
        version = context.get("library")
        name = version if versions.count(version) == 1 else f"{version} ({label})"
        variables = [
            f"{variable}={value}"
            for variable, value in (context.get("environment") or {}).items()
            if TRANSPORT_VARIABLES.fullmatch(variable)
            and (not variable.startswith("OMPI_") or "Open MPI" in str(version))
        ]
        facts = [f"ran with {labels.listing(sorted(variables), most=30)}"] * bool(variables)
        latency_us, rate = context.get("latency_us"), context.get("bandwidth_mb_s")
        if latency_us and rate:
            path = "between nodes" if context.get("latency_path") == "off-node" else "on the node"
            facts.append(
                f"had a latency of {units.duration(latency_us, 2)} and a bandwidth of "
                f"{units.number(rate, 2)} MB/s {path}"
            )
        if facts:
            yield f"{name} {', and '.join(facts)}."


def _layout_order(context: Record) -> tuple[int, int]:
    """Of equally many nodes, fewer ranks are less likely to have shared a core."""
    return context.get("nodes", 0), -context.get("ranks", 0)


def _settings(rows: pd.DataFrame, runs: Sequence[Run]) -> Iterator[str]:
    """What the site file adds to the launches, beyond `TRANSPORT_VARIABLES`."""
    for run in runs:
        for name, library in run.site.get("libraries", {}).items():
            own = rows[rows["label"].str.startswith(f"{name}+") | (rows["label"] == name)]
            shared = [*_additions(run.site), *_additions(library)]
            if shared and len(own):
                yield f"Every launch of {own['mpi'].iloc[0]} had {labels.listing(shared)}."
            for label, setting in library.get("settings", {}).items():
                variables = [f"{key}={value}" for key, value in setting.get("env", {}).items()]
                added = labels.listing([*variables, *_additions(setting)]) or "nothing"
                if (own["setting"] == label).any():
                    yield f"The setting “{label}” of {own['mpi'].iloc[0]} added {added}."


def _additions(table: Record) -> list[str]:
    options = [f"the launcher options {' '.join(table['args'])}"] if table.get("args") else []
    return options + [f"{PurePosixPath(path).name} preloaded" for path in table.get("preload", [])]


def _timing(rows: pd.DataFrame) -> Iterator[str]:
    kernels = rows[schema.KERNEL_AXIS] != ""
    overlapped = rows[~kernels & ~rows["benchmark"].isin(["polling", "busy-target", schema.REPLAY])]
    if len(overlapped):
        loads = labels.listing(sorted(filter(None, overlapped["load"].unique())), "or")
        yield (
            "To measure overlap, each round timed communication alone, a fixed amount of work alone"
            + f" (the {loads} load)" * bool(loads)
            + " and both together, in random order. The ranks started at a deadline on "
            "synchronised clocks, and a sample is the time of the slowest working rank. Overlap "
            "is (communication + work \N{MINUS SIGN} total) / min(communication, work), not "
            "clamped, and exposed time is the excess of the total over the work."
        )
    if rows["blocking_us"].notna().any():
        yield (
            "An operation's speed-up is the time of its blocking call and of the work alone, over "
            "the total, all from the same launch."
        )
    if (rows["benchmark"] == "polling").any():
        yield (
            "In the polling method, CPU availability is the time of the work alone over its time "
            "beside a stream of messages."
        )
    busy = rows[rows["benchmark"] == "busy-target"]
    if len(busy):
        acts = [
            "slept" if load == "sleep" else "computed" for load in sorted(busy["load"].unique())
        ]
        yield (
            "Completion time is a waiting rank's time for one operation while its target "
            f"{labels.listing(list(dict.fromkeys(acts)), 'or')} without waiting in MPI."
        )
    if (rows["benchmark"] == schema.REPLAY).any():
        yield (
            "A replay made the MPI calls of a recorded program, with a load in place of its "
            "computation, and took turns with a version whose messages had one element. Exposed "
            "transfer is the difference between their times."
        )
    if kernels.any():
        yield "A kernel's speed-up is over its blocking version, timed in the same launch."
    if (rows["rma"] == "relay").any():
        yield (
            "The relay is Headway's own one-sided layer, built on two-sided messages and shared "
            "memory; it makes no one-sided call of the library."
        )


def _sampling(rows: pd.DataFrame, runs: Sequence[Run]) -> Iterator[str]:
    yield "Within a launch, each time is the mean of the middle half of its samples."
    fewest, most = rows["launches_ok"].fillna(1).agg(["min", "max"])
    if most == 1:
        yield "Each point comes from one launch, and its 95% interval is over that launch's rounds."
        return
    count = " to ".join(dict.fromkeys(f"{end:.0f}" for end in (fewest, most)))
    yield (
        f"Each point is the median of {count} launches, with a 95% interval across launches"
        + " (across rounds, where there was only one)" * bool(fewest == 1)
        + "; any overlap or speed-up was formed within its launch."
    )
    if (rows["overlap"].notna() & (rows["benchmark"] != schema.REPLAY)).any():
        yield "Total and exposed times follow from the medians of overlap, communication and work."
    made = rows[schema.COUNTS].sum(axis="columns")
    is_uneven = made.groupby(rows["file"]).nunique().max() > 1
    if is_uneven and any(run.manifest.get("launches", 1) is None for run in runs):
        yield "Points with wide intervals were launched more often, within a time budget."
