"""What one rank does and holds as the job grows: see tests/layers/count_growth.c."""

import csv
import re
from collections import defaultdict

import pytest

SYNCS = ["pscw", "notified", "fused"]
RANKS_PER_NODE = 4
#: These two time the relay's strided designs, for a fixed time and with a fixed megabyte each.
TIMING_RANKS = (0, RANKS_PER_NODE)


def busiest(library, ranks):
    """Each count of the rank that has the most of it, in epochs on a halo."""
    line = ["fence", "--pattern", "halo4", "--sync", ",".join(SYNCS), "--count", 1, "--size", 8]
    line += ["--rounds", 1, "--budget", 0, "--work", "1us"]
    nodes = {"layer": "nodes count_growth", "env": {"RANKS_PER_NODE": RANKS_PER_NODE}}
    printed = library.launch(library.build(), *line, ranks=ranks, timeout=600, **nodes).stdout
    assert f"{len(SYNCS)} ok, 0 skipped, 0 failed" in printed
    counts = defaultdict(dict)
    for rank, name, count in re.findall(r"counted (\d+) (\w+) (\d+)\n", printed):
        counts[name][int(rank)] = int(count)
    assert [len(by_rank) for by_rank in counts.values()] == [ranks] * (2 * len(SYNCS) + 4)
    for name in ("calls_setup", "messages_setup", "bytes"):
        for rank in TIMING_RANKS:
            del counts[name][rank]
    return {name: max(by_rank.values()) for name, by_rank in counts.items()}


@pytest.mark.slow
def test_a_ranks_counts_grow_no_faster_than_the_logarithm_of_the_ranks(openmpi):
    """In each fourfold step a logarithm grows as much as before, and a line four times as much."""
    small, middle, large = (busiest(openmpi, ranks) for ranks in (16, 64, 256))
    for name in small:
        # A bracket may or may not coincide with a setting of the clocks, or an early message.
        slack = {"peers": 2, "bytes": 512}.get(name, 32)
        assert small[name] > 0
        assert large[name] - middle[name] <= 1.5 * max(middle[name] - small[name], 0) + slack, name


@pytest.mark.parametrize(
    ("options", "held_back"),
    [
        ("--ranks 1024 --pattern all-to-all", set()),
        ("--ranks 1025 --pattern halo4", {"naive"}),
        ("--ranks 1025 --pattern all-to-all", {"naive", *SYNCS}),
        ("--ranks 1025 --pattern all-to-all --sync naive,fused", set()),
    ],
)
def test_a_large_job_runs_quadratic_fences_only_when_asked(any_mpi, options, held_back):
    printed = any_mpi.direct("fence", *options.split(), "--plan").stdout
    plan = list(csv.DictReader(printed.splitlines()))
    assert {row["sync"] for row in plan if row["status"] == "skipped"} == held_back
    assert any(row["status"] == "ok" for row in plan)
