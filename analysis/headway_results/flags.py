"""The flags of a merged row. Each describes the numbers that the row prints."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from headway_results import schema, stats, units

Row = Mapping[str, float]

#: A row is `noisy` if the half-width of its interval is over this: in a fraction, or as
#: a share of a time or a speedup. Launches differ by more than the rounds within one, so this is
#: a multiple of the `precision` at which a launch stops.
WIDEST = 0.05
WIDEST_OVER_PRECISION = 2.5
#: The smallest gap between two modes that is worth a flag: in a fraction, and as a share of a time.
FRACTION_GAP, TIME_GAP = 0.1, 0.2


def widest(settings: Mapping[str, str]) -> float:
    """For launches with these options of headway-bench."""
    if "precision" not in settings:
        return WIDEST
    return WIDEST_OVER_PRECISION * (units.parse(settings["precision"], "number") or 0)


def _transfer_us(row: Row) -> float:
    return row.get("comm_us", row.get("total_us", 0))


def is_replay(row: Row) -> bool:
    return "floor_us" in row


def is_too_short(row: Row) -> bool:
    return min(_transfer_us(row), row.get("work_us", 1)) < 1


def _has_tail(row: Row) -> bool:
    pairs = (("total_mean_us", "total_us"), ("comm_mean_us", "comm_us"))
    return any(row.get(mean, 0) > 1.2 * row.get(typical, 0) for mean, typical in pairs)


#: Flags that can be read off a row, by the limits of benchmarks/measure/summary.c.
SHOWN_BY: dict[str, Callable[[Row], bool]] = {
    "too-short": is_too_short,
    "heavy-tail": _has_tail,
    "biased": lambda row: (
        abs(row.get("control_overlap", 0)) > 0.03 or row.get("overlap_lo", 0) > 1.03
    ),
    "skewed": lambda row: row.get("skew_us", 0) > max(_transfer_us(row), 1) / 2,
}


def merged(raised: Sequence[str], row: Row, leading: Sequence[float], widest: float) -> list[str]:
    """From each launch's flags, the merged row, and the sorted values of its leading metric.

    A doubt that fewer than half of the launches had does not bear on their median.
    """
    votes = Counter(" ".join(raised).split())
    kept = [
        flag
        for flag, count in votes.items()
        if flag != "noisy" and 2 * count >= len(raised)
        if flag not in SHOWN_BY or SHOWN_BY[flag](row)
    ]
    metric = leading_metric(row)
    gap = FRACTION_GAP if metric in schema.FRACTIONS else TIME_GAP * min(leading, default=0)
    bimodal = gap > 0 and stats.is_bimodal(leading, gap)
    noisy = margin(row, metric) > widest if _interval(row, metric) else "noisy" in votes
    return ["noisy"] * noisy + kept + ["bimodal"] * bimodal


def leading_metric(row: Row) -> str:
    """What the row is read for. A kernel's baseline has a speedup of exactly 1.

    A replay's overlap divides by a small difference of times, so it is seldom narrow.
    """
    if is_replay(row):
        return "total_us"
    present = [*schema.FRACTIONS, *["speedup"] * (margin(row, "speedup") > 0), "total_us"]
    return next((name for name in present if name in row), "comm_us")


def margin(row: Row, metric: str) -> float:
    """Half the interval's width, in the terms of WIDEST; 0 if there is none."""
    low, high = _interval(row, metric) or (0, 0)
    half = (high - low) / 2
    return round(half / (1 if metric in schema.FRACTIONS else row.get(metric) or 1), 6)


def _interval(row: Row, metric: str) -> tuple[float, float] | None:
    low, high = schema.interval(metric) or ("", "")
    return (row[low], row[high]) if {metric, low, high} <= row.keys() else None
