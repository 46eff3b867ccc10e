"""Numbers, verdicts and commands, as the findings about a program give them."""

import shlex

from headway_plot.labels import percent
from headway_plot.replays.choices import Choice
from headway_plot.report.findings import sentences
from headway_results import units
from headway_results.comparisons import Comparison

#: A share of the time under which a call, or waiting, is not worth a sentence.
NOTABLE = 0.02
#: A stretch with this share of its run, or more, counts as all of it.
WHOLE_RUN = 0.995


def amount(change: Comparison, label: str = "95% interval: ") -> str:
    """A gain is always a percentage, like the shares of the time that it is set beside."""
    if change.value > 1:
        return sentences.amount(change, label)
    value, low, high = (percent(1 - ratio) for ratio in (change.value, change.high, change.low))
    return f"{value} ({label}{low} to {high})"


def duration(time_us: float) -> str:
    return units.duration(round(time_us, 2))


def caveats(choice: Choice) -> list[str]:
    return [sentences.BACKGROUND_LOAD] * ("background-load" in choice.row["flags"].split())


def replay_command(path: str) -> str:
    trace = f"./{path}" if path.startswith("-") else path
    run = shlex.join(["headway", "run", "--trace", trace, "--out", "replayed"])
    return f"{run} && headway report replayed"
