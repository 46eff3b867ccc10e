"""Invented results with known answers, for the tests of the figures and the report."""

import argparse
import csv
import itertools

from headway_plot import actions, commands
from headway_plot.points import from_results
from headway_results import reading, schema

KIB, MIB = 1024, 1024**2


def point(benchmark="pww", library="A", margin=0.02, **cells):
    """An ok row. Each metric that has an interval gets one, of half-width `margin`."""
    row = {"benchmark": benchmark, "library": library, "ranks": 2, "nodes": 1, "status": "ok"}
    for name, value in cells.items():
        if margin is not None and (ends := schema.interval(name)):
            half = margin if name == "overlap" else margin * abs(value)
            row |= dict(zip(ends, (value - half, value + half), strict=True))
    return row | cells


def overlapped(overlap, comm_us=100.0, work_us=None, **cells):
    """A row whose times agree with its overlap."""
    work_us = work_us or 1.2 * comm_us
    exposed_us = comm_us - overlap * min(comm_us, work_us)
    usual = {"op": "isend", "progress": "none", "work_spec": "1.2x", "size_bytes": KIB}
    times = {"comm_us": comm_us, "work_us": work_us, "total_us": work_us + exposed_us}
    phases = {"post_us": 0.2 * exposed_us, "wait_us": 0.8 * exposed_us, "exposed_us": exposed_us}
    return point(**{**usual, **times, **phases, "overlap": overlap, **cells})


def against_blocking(blocking_us, **cells):
    """The same, with a speed-up that follows from its times."""
    row = overlapped(**cells)
    speedup = (blocking_us + row["work_us"]) / row["total_us"]
    return point(blocking_us=blocking_us, speedup=speedup) | row


def product(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def every_benchmark(libraries=("MPICH 4", "Open MPI 4")):
    """Enough to make one figure of every standard kind."""
    sizes, rows = [8, KIB, 64 * KIB, MIB], []
    mpi, relay = {"rma": "mpi", "sync": "plain"}, {"rma": "relay", "sync": "fused"}

    def add(benchmark, designs, more=lambda row: {}, **axes):
        for at, library in enumerate(libraries):
            for rank, design in enumerate(designs):
                for axis in product(**axes):
                    comm_us = (2 + axis.get("size_bytes", 8) / 2e3) * (1 + at) / (1 + rank)
                    cells = {"benchmark": benchmark, "library": library, **design, **axis}
                    row = overlapped(0.1 + 0.2 * rank - 0.3 * (at % 2), comm_us, **cells)
                    rows.append(row | more(row))

    polls = [{"progress": "poll", "poll_interval_us": us} for us in (1, 10, 100)]
    add(
        "pww", [{}, *polls],
        lambda row: {"blocking_us": 0.8 * row["comm_us"], "speedup": 0.9 + row["overlap"] / 2}
        | ({"done_us": row["total_us"]} if "poll_interval_us" in row else {}),
        size_bytes=sizes,
    )  # fmt: skip
    add("pww", [{}], size_bytes=sizes, work_spec=["0.5x", "2x"])
    add(
        "polling", [{"progress": "", "work_spec": ""}],
        lambda row: {
            "availability": row["poll_interval_us"] / (10 + row["poll_interval_us"]),
            "bandwidth_mb_s": 9e4 / row["comm_us"] / (20 + row["poll_interval_us"]),
        },
        poll_interval_us=[1, 10, 100],
    )  # fmt: skip
    add("busy-target", [mpi, relay | {"progress": "steal"}], op=["put"], work_spec=["1ms", "8ms"])
    add(
        "busy-target", [{}, polls[1]], lambda row: {"first_us": 9 * row["total_us"]},
        work_spec=["1ms"], side=["sender"],
    )  # fmt: skip
    add(
        "pww", [{}], lambda row: {"operations_per_s": 1e6 * row["in_flight"] / row["comm_us"]},
        op=["ibcast"], in_flight=[1, 8, 64],
    )  # fmt: skip
    add("fence", [mpi, relay], op=["put"], ranks=[2, 4, 8])
    gathered = [mpi | {"aggregate": "off"}, relay | {"aggregate": "on"}]
    add("aggregate", gathered, op=["put"], count=[0, 10, 1000])
    add(
        "strided", [mpi | {"strided": "datatype"}, relay | {"strided": "packed"}],
        lambda row: {"bandwidth_mb_s": row["size_bytes"] / row["comm_us"], "target_cpu_us": 3},
        op=["put"], size_bytes=sizes,
    )  # fmt: skip
    add(
        "schedule", [relay | {"schedule": "serial"}, relay | {"schedule": "interleaved"}],
        lambda row: {"ideal_us": 0.9 * row["total_us"]},
        op=["put"], on_node_size=[MIB, 8 * MIB],
    )  # fmt: skip
    add("selftest", [{}], lambda row: {"true_overlap": 0.1}, model=["0/1/0/9", "4/1/0/5"])
    exchanges = {"blocking": 1.0, "nonblocking": 1.25}
    rows += [
        point("mg", **axis, speedup=speedup, total_us=1e6 / axis["ranks"] / speedup)
        for axis in product(library=libraries, ranks=[2, 4], exchange=exchanges)
        for speedup in [exchanges[axis["exchange"]]]
    ]
    return rows


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def points_of(directory, rows):
    return from_results(reading.load([write(directory / "results.csv", rows)]))


def options(*words, command="plot"):
    parser = argparse.ArgumentParser(prog=f"headway {command}")
    getattr(commands, f"add_{command}_arguments")(parser)
    return parser.parse_args(commands.with_ranges_attached(map(str, words)))


def headway(command, *words):
    """Runs `headway plot` or `headway report` in this process."""
    return getattr(actions, command)(options(*words, command=command))
