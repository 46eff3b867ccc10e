"""A guess at how long points take, for time limits. Pace scales it by what launches took."""

from collections.abc import Mapping

from headway_results import schema, units

LAUNCH_S = 0.5
BYTES_PER_S = 4e9
OPERATION_S = 1e-7
#: About as many rounds as a point takes at the least, warm-up included.
LEAST_ROUNDS = 12
#: One core's time for a kernel of each class, with its baseline and repeats.
CLASS_S = {"S": 0.1, "W": 0.6, "A": 4.0, "B": 25.0, "C": 100.0, "D": 2000.0, "E": 30000.0}


def point_s(cells: Mapping[str, str], budget_s: float, rounds: int, ranks: int) -> float:
    if schema.KERNEL_AXIS in cells:
        return budget_s + CLASS_S.get(cells.get("class", "B"), 1.0) / ranks
    if "stretch_us" in cells:
        work_s = float(cells["stretch_us"]) * 1e-6 * float(cells["work_scale"])
        return max(budget_s, max(rounds, LEAST_ROUNDS) * 2 * work_s)
    count = float(cells.get("count", 1)) * float(cells.get("in_flight", 1))
    moved = float(cells.get("size_bytes", 0)) * count + float(cells.get("on_node_size", 0))
    comm_s = moved / BYTES_PER_S + count * OPERATION_S + float(cells.get("late_us", 0)) * 1e-6
    # Relative work, such as 1.5x, is no duration.
    work_s = units.seconds(cells.get("work_spec", "")) or comm_s
    # A round times both alone, together, and one after the other.
    return max(0.7 * budget_s, max(rounds, LEAST_ROUNDS) * 3 * (comm_s + work_s))
