"""What a team's waits cost, and what it knows of the caches: see tests/programs/team_costs.c."""

from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def ranks(any_mpi):
    lines = any_mpi.program("team_costs").stdout.splitlines()
    assert len(lines) == 2
    return [[int(word) for word in line.split()] for line in lines]


def last_cache(cpu):
    """Its size in bytes, and the CPUs that share it."""
    caches = Path(f"/sys/devices/system/cpu/cpu{max(cpu, 0)}/cache").glob("index*/size")
    found = [(size.read_text(), size.with_name("shared_cpu_map").read_text()) for size in caches]
    return max(((int(size.strip("K\n")) * 1024, cpus) for size, cpus in found), default=(0, ""))


def test_a_poll_does_not_test_finished_requests_again(ranks):
    assert [extra_tests for extra_tests, _, _ in ranks] == [0, 0]


def test_ranks_that_share_a_cache_divide_it(ranks):
    caches = [last_cache(cpu) for _, cpu, _ in ranks]
    assert [share for *_, share in ranks] == [cache[0] // caches.count(cache) for cache in caches]
