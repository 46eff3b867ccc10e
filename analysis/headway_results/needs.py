"""How much a point stands to gain from one more launch."""

from dataclasses import dataclass

from headway_results import flags, merging, schema, stats

#: No point is relaunched beyond this.
MOST_LAUNCHES = 100
#: What a launch is worth where the leading metric is already narrow, beside one where it is wide.
SECONDARY_WEIGHT = 0.2


@dataclass(frozen=True)
class Need:
    #: 0 if the point is settled. It falls with each launch, so that no point takes all the time.
    worth: float = 0
    #: Whether it is wanted for a time, which says little unless the other designs are launched too.
    for_time: bool = False


def need(columns: merging.Columns, launches: int, widest: float) -> Need:
    """From the good launches of a point so far.

    A few launches can agree by luck, so no point is settled before its interval is one that
    assumes nothing. Below a microsecond, no number of launches gives a narrow one.
    """
    if launches >= MOST_LAUNCHES:
        return Need()
    row = merging.merged_numbers(columns)
    leading = flags.leading_metric(row)
    if _cautious_margin(columns, row, leading) > widest and not flags.is_too_short(row):
        return Need(1 / launches, for_time=leading in ("total_us", "comm_us"))
    times = () if flags.is_replay(row) else ("comm_us", "total_us")
    if any(flags.margin(row, time) > widest for time in times):
        return Need(SECONDARY_WEIGHT / launches, for_time=True)
    return Need(SECONDARY_WEIGHT / launches) if launches < stats.ENOUGH_LAUNCHES else Need()


def _cautious_margin(columns: merging.Columns, row: flags.Row, metric: str) -> float:
    """Stopping as soon as the printed interval is narrow would favour those that miss the truth."""
    values = merging.known(columns[metric])
    ends = zip(schema.interval(metric) or (), stats.cautious_interval(values), strict=True)
    return max(flags.margin(row, metric), flags.margin({**row, **dict(ends)}, metric))
