"""Picks a few of a program's steps out of the calls that its description lists."""

from collections import defaultdict
from dataclasses import dataclass

from headway_plot.replays.profile import Address
from headway_results.runs import Record
from headway_results.traces import Trace

STEPS = 4


@dataclass(frozen=True)
class Call:
    rank: int
    address: Address
    start_us: float
    end_us: float


@dataclass(frozen=True)
class Steps:
    #: Since MPI_Init. The other times count from here.
    from_us: float
    #: For each rank, how far it is known what it did.
    ends_us: list[float]
    calls: list[Call]


def steps_of(trace: Trace) -> Steps | None:
    """None if there is no call to draw."""
    ranks = trace.description["ranks"]
    lists = [rank["timeline"] for rank in ranks if "timeline" in rank]
    from_us, to_us = _span(lists[0], (ranks[0]["work_us"] + ranks[0]["mpi_us"]) / 2)
    calls = [
        Call(
            rank, _address(call),
            max(call["start_us"], from_us) - from_us, min(call["end_us"], to_us) - from_us,
        )
        for rank, listed in enumerate(lists)
        for call in listed
        if call["end_us"] > from_us and call["start_us"] < to_us
    ]  # fmt: skip
    lasts_us = [listed[-1]["end_us"] if listed else 0 for listed in lists]
    ends_us = [min(max(last_us, from_us), to_us) - from_us for last_us in lasts_us]
    return Steps(from_us, ends_us, calls) if calls and max(ends_us) > 0 else None


def _address(call: Record) -> Address:
    return call["function"], call["module"], int(call["offset"])


def _span(calls: list[Record], middle_us: float) -> tuple[float, float]:
    """A step ends at the site that recurs least often. With none, every call is shown."""
    ends_us = defaultdict(list)
    for call in calls:
        ends_us[_address(call)].append(call["end_us"])
    if recurring := [ends for ends in ends_us.values() if len(ends) > 2]:
        ends = min(recurring, key=len)
        return ends[0], ends[: STEPS + 1][-1]
    return middle_us, calls[-1]["end_us"] if calls else middle_us
