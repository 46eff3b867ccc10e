"""Random epochs against a sequential model: see tests/programs/one_sided_property.c."""

import itertools
import re

import pytest

PASSIVE = ["lock", "lock-shared", "lock-exclusive"]
SYNCS = {
    "mpi": ["plain", "asserted", "pscw", "flush", "notified", *PASSIVE],
    "relay": ["deferred", "naive", "targeted", "counted", "fused", *PASSIVE],
}
STRATEGIES = {
    "mpi": ["none", "poll", "thread"],
    "relay": ["none", "poll", "thread", "ghost", "steal"],
}


def passed_cases(library, *options, program="one_sided_property", **placement):
    """The cases that passed, each as a dict of its options. Only `ghost` may lack the ranks."""
    lines = library.program(program, *options, **placement).stdout.splitlines()
    assert [line for line in lines if not re.match("ok|skipped: .*--progress ghost", line)] == []
    return [dict(re.findall(r"--(\S+) (\S+)", line)) for line in lines if line.startswith("ok")]


def designs(cases):
    return {(case["rma"], case["sync"], case["progress"]) for case in cases}


def expected(backends=SYNCS, without=()):
    return {
        (backend, sync, strategy)
        for backend in backends
        for sync, strategy in itertools.product(SYNCS[backend], STRATEGIES[backend])
        if strategy not in without
    }


@pytest.mark.parametrize("ranks", [3, (2, 3)], ids=str)
def test_every_design_under_every_strategy(mpi, ranks):
    cases = passed_cases(mpi, "--steps", 8, ranks=ranks)
    assert designs(cases) == expected()
    for backend, option, values in [
        ("mpi", "window", {"allocated", "created"}),
        ("mpi", "aggregate", {"off", "indexed"}),
        ("relay", "aggregate", {"off", "on"}),
        ("relay", "strided", {"packed", "segments", "assisted", "auto"}),
        ("relay", "schedule", {"issue-order", "serial", "interleaved", None}),
    ]:
        assert {case.get(option) for case in cases if case["rma"] == backend} == values


@pytest.mark.parametrize("ranks", [1, (1, 1)], ids=str)
def test_one_rank_on_each_host(any_mpi, ranks):
    cases = passed_cases(any_mpi, "--seed", 2, "--steps", 8, "--window", "allocated", ranks=ranks)
    assert designs(cases) == expected(without=["ghost"])


@pytest.mark.parametrize(
    ("ranks", "backend", "strategy"),
    [
        (7, "mpi", "none"),
        (16, "relay", "steal"),
        ((5, 6), "relay", "ghost"),
        pytest.param((9, 7), "relay", "steal", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_many_ranks(any_mpi, ranks, backend, strategy):
    options = ["--rma", backend, "--progress", strategy, "--seed", 3, "--steps", 5]
    cases = passed_cases(any_mpi, *options, ranks=ranks)
    assert designs(cases) == {(backend, sync, strategy) for sync in SYNCS[backend]}


def test_operations_too_large_for_one_call_are_split(any_mpi):
    options = ["--rma", "mpi", "--progress", "none", "--aggregate", "indexed"]
    cases = passed_cases(any_mpi, *options, program="one_sided_split")
    assert designs(cases) == expected(["mpi"], without=["poll", "thread"])


def test_a_lost_operation_is_found_and_located(any_mpi):
    fault = {"layer": "faulty_rma", "env": {"FAULT": "lost", "FAULT_AT": 3}, "check": False}
    done = any_mpi.program("one_sided_property", "--sync", "asserted", **fault)
    assert done.returncode != 0
    assert re.search(r"MISMATCH: --rma mpi --sync asserted .*--seed 1", done.stderr)
    assert re.search(r"(put|get|accumulate) by rank \d .* on rank \d", done.stderr)
