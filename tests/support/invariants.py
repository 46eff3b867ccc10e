"""What must hold in every `ok` row, however fast or noisy the machine is."""

import math

from headway_results import units

INTERVALS = ["comm{}_us", "total{}_us", "exposed{}_us", "overlap{}", "availability{}", "speedup{}"]
INTERVALS += ["blocking{}_us"]
#: The rounding of three times in the CSV.
ROUNDING_US = 0.002


class Row:
    """A row whose cells are attributes: numbers, with NaN for an empty cell."""

    def __init__(self, cells):
        self.cells, self.flags = cells, cells["flags"].split()

    def __getattr__(self, name):
        return float(self.cells[name] or "nan")

    def has(self, name):
        return bool(self.cells.get(name))


def no_time_is_negative(row):
    return not any(getattr(row, name) < 0 for name in row.cells if name.endswith("_us"))


def intervals_hold_their_values(row):
    ends = [[getattr(row, name.format(end)) for end in ("_lo", "", "_hi")] for name in INTERVALS]
    return not any(low > value or value > high for low, value, high in ends)


def exposed_time_follows_from_the_times(row):
    return not abs(row.exposed_us - max(row.total_us - row.work_us, 0)) > ROUNDING_US


def overlap_follows_from_the_times(row):
    if not row.has("overlap"):
        return True
    floor_us, work_us = (row.floor_us, row.ideal_us) if row.has("floor_us") else (0, row.work_us)
    shorter_us = min(row.comm_us, work_us) - floor_us
    error_us = row.overlap * shorter_us - (row.comm_us + work_us - row.total_us - floor_us)
    return abs(error_us) <= ROUNDING_US * (1 + abs(row.overlap)) + 1e-4 * shorter_us


def a_speedup_follows_from_the_blocking_call(row):
    error_us = row.speedup * row.total_us - (row.blocking_us + row.work_us)
    return not abs(error_us) > ROUNDING_US * (1 + row.speedup) + 1e-4 * row.total_us


def an_impossible_overlap_is_flagged(row):
    return not row.overlap_lo > 1.031 or "biased" in row.flags


def a_missing_overlap_is_flagged(row):
    return row.has("overlap") or not row.has("post_us") or "noisy" in row.flags


def the_work_is_as_asked(row):
    """Polls add readings of the clock to work_us, and one unit of dgemm takes microseconds."""
    asked = row.cells["work_spec"]
    if not asked or row.samples < 2 or {"wrong-work", "shared-core"} & set(row.flags):
        return True
    relative = asked.endswith("x")
    asked_us = float(asked[:-1]) * row.comm_us if relative else 1e6 * units.seconds(asked)
    slack_us = 5 if row.cells["load"] == "dgemm" else 0.3
    if row.has("poll_interval_us"):
        slack_us += 0.3 * asked_us / row.poll_interval_us
        slack_us += row.poll_interval_us / 2 * (row.cells["benchmark"] == "polling")
    under, over = (0.151, 0.301) if relative else (0.051, 0.051)
    return -under * asked_us - slack_us <= row.work_us - asked_us <= over * asked_us + slack_us


def a_stream_has_a_bandwidth(row):
    if row.cells["benchmark"] != "polling" or "few-messages" in row.flags:
        return True
    return row.has("bandwidth_mb_s") and (row.bandwidth_mb_s > 0 or row.size_bytes < 1024)


def a_helper_thread_ran(row):
    return row.cells["progress"] != "thread" or row.helper_cpu_us > 0 or "unassisted" in row.flags


def a_kernel_has_its_rate_and_speedup(row):
    """A matrix from a file may have no entries, and then no operations."""
    if not row.has("exchange"):
        return True
    lacks_baseline = row.has("ghosts") and not row.has("speedup") and not row.has("ideal_us")
    return (row.mops > 0 or row.has("matrix")) and (lacks_baseline or 0 < row.speedup < math.inf)


INVARIANTS = [
    no_time_is_negative,
    intervals_hold_their_values,
    exposed_time_follows_from_the_times,
    overlap_follows_from_the_times,
    a_speedup_follows_from_the_blocking_call,
    an_impossible_overlap_is_flagged,
    a_missing_overlap_is_flagged,
    the_work_is_as_asked,
    a_stream_has_a_bandwidth,
    a_helper_thread_ran,
    a_kernel_has_its_rate_and_speedup,
]


def violations(rows):
    """The name of each invariant that a row breaks, with the cells that the row has."""
    return [
        (invariant.__name__, {name: cell for name, cell in cells.items() if cell})
        for cells in rows
        if cells["status"] == "ok"
        for invariant in INVARIANTS
        if not invariant(Row(cells))
    ]
