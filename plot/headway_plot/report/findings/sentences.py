"""Puts a contrast into words: the typical effect, then how its points differ."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median_high

from headway_plot import labels
from headway_plot.labels import percent
from headway_plot.report.findings import doubts, finding, naming
from headway_plot.report.findings.contrasts import Contrast
from headway_plot.report.findings.finding import Statement
from headway_results import comparisons, counted, schema, units
from headway_results.comparisons import Comparison

ANSWERS = {
    "faster": finding.GAIN,
    "slower": finding.LOSS,
    "same": finding.SAME,
    "inconclusive": finding.INCONCLUSIVE,
}
DECIDED = {"faster": "cuts", "slower": "raises"}
IN_PART = {
    ("faster",): finding.SOME_GAIN,
    ("slower",): finding.SOME_LOSS,
    ("faster", "slower"): finding.MIXED,
}
TOLERANCE = f"{comparisons.TOLERANCE:.0%}"
#: How each verdict reads after "is". A comparison that a flag keeps out has none.
VERDICTS = {
    "faster": "faster",
    "slower": "slower",
    "same": f"the same within {TOLERANCE}",
    "inconclusive": "inconclusive",
    "": finding.LEFT_OUT,
}
BACKGROUND_LOAD = "A thread of the library took CPU time from the work; it may need a spare core."
#: These designs need a singular before them to be the subject of "cuts".
PLURALS = ("ghost ranks", "separate operations")
#: From here on, a change reads better as a factor than as a percentage.
FACTOR_FROM = 2.0
#: A helper that uses less of a core than this costs nothing worth a mention.
NOTABLE_CPU = 0.05

METHOD = (
    "Each comparison is between points that differ in one choice. Where the run has kept its "
    "launches, times are divided within each round of them, and the 95% interval is taken across "
    "the rounds. The typical effect is the geometric mean over the points. A gain or a loss must "
    f"be significant, allowing for the number of comparisons, and over {TOLERANCE}. “No "
    f"difference” means that the whole interval lies within {TOLERANCE}. Anything else is "
    "inconclusive. An exposed time or a wait under a tenth of the communication time counts as "
    "that tenth, since it may be zero. Versions of a kernel are compared by their speed-ups over "
    "the blocking version. So a ratio need not be exactly that of two times in a table."
)


def answer(contrast: Contrast) -> str:
    """In a few words. Clear points count even where their typical effect is none, or unclear."""
    if contrast.typical.verdict in DECIDED:
        return ANSWERS[contrast.typical.verdict]
    decided = tuple(verdict for verdict in DECIDED if contrast.count(verdict))
    return IN_PART.get(decided) or ANSWERS[contrast.typical.verdict]


def amount(change: Comparison, label: str = "95% interval: ") -> str:
    """A gain or a loss, as in "38% (95% interval: 30% to 45%)"."""
    ratios = [change.value, change.low, change.high]
    if 1 / FACTOR_FROM < change.value < FACTOR_FROM:
        size, *ends = (abs(ratio - 1) for ratio in ratios)
        return f"{percent(size)} ({label}{' to '.join(map(percent, sorted(ends)))})"
    size, *ends = (ratio if change.value > 1 else 1 / ratio for ratio in ratios)
    narrow = max(ends) < 1.1 * min(ends) or min(ends) < 1.1
    middle, low, high = (units.number(each, 2 + narrow) for each in (size, *sorted(ends)))
    return f"a factor of {middle} ({label}{low} to {high})"


def _relative(ratio: float) -> str:
    if ratio >= FACTOR_FROM:
        return f"{units.number(ratio, 2)} times as much"
    return f"{percent(abs(ratio - 1))} {'less' if ratio < 1 else 'more'}"


def estimate(change: Comparison, label: str = "95% interval: ") -> str:
    """A change that may be none, as in "8% less (95% interval: 20% less to 5% more)"."""
    value, low, high = map(_relative, (change.value, change.low, change.high))
    return f"{value} ({label}{low} to {high})"


def ratio(change: Comparison) -> str:
    """For a table: the design's time over the baseline's."""
    value, low, high = (units.number(each) for each in (change.value, change.low, change.high))
    return f"{value} [{low}, {high}]"


def typical(contrast: Contrast, design: str, baseline: str) -> str:
    """The series as a whole. It starts in lower case, to follow "With mpich,"."""
    change, time = contrast.typical, naming.time(contrast.design.iloc[0], contrast.metric)
    usually = "typically " * (len(contrast.points) > 1)
    against = f"compared with {baseline}"
    design = "the use of " * design.startswith(PLURALS) + design
    if verb := DECIDED.get(change.verdict):
        return f"{design} {usually}{verb} the {time} by {amount(change)}, {against}."
    size = f"The {'typical ' * bool(usually)}time is {estimate(change)}"
    counts = {verb: n for verdict, verb in DECIDED.items() if (n := contrast.count(verdict))}
    if change.verdict == "inconclusive" and (counts or not change.low <= 1 <= change.high):
        size += _why_inconclusive(change)
    if counts:
        (verb, count), *rest = counts.items()
        others = "".join(f" and {verb} it at {count:,}" for verb, count in rest)
        return (
            f"{design} {verb} the {time} at {count:,} of {len(contrast.points):,} points{others}, "
            f"{against}. {size}."
        )
    if change.verdict == "same":
        return f"{design} {usually}changes the {time} by under {TOLERANCE}, {against}. {size}."
    if change.launches < 2:
        return f"one launch cannot tell whether {design} changes the {time}, {against}."
    gain, loss = change.low < 1 - comparisons.TOLERANCE, change.high > 1 + comparisons.TOLERANCE
    ruled_out = (
        f" The interval still rules out a {'loss' if gain else 'gain'} of more than {TOLERANCE}."
    )
    return (
        f"this run cannot tell whether {design} changes the {time} by more than {TOLERANCE}, "
        f"{against}. {size}.{ruled_out * (gain != loss)}"
    )


def _why_inconclusive(change: Comparison) -> str:
    if change.low <= 1 <= change.high:
        return ", which is inconclusive"
    if abs(change.effect) <= change.tolerance:
        return f", which may or may not be beyond {TOLERANCE}"
    return ", which may be chance, given the number of comparisons"


def tally(verdicts: Iterable[str]) -> str:
    """As in "3 are faster, 1 is the same within 5% and 2 are inconclusive"."""
    verbs = {verdict: (f"is {words}", f"are {words}") for verdict, words in VERDICTS.items()}
    return labels.tally(verdicts, verbs)


def spread(contrast: Contrast) -> tuple[list[str], list[str]]:
    """How the points of a series differ: what the typical effect hides, and further details."""
    count, verdict = len(contrast.points), contrast.typical.verdict
    verdicts = {point.verdict for point in contrast.points}
    if count == 1 or verdicts == {"inconclusive"}:
        return [], []
    surprises: list[str] = []
    details = [f"Of the {count:,} points, {tally(point.verdict for point in contrast.points)}."]
    if verdicts == {verdict}:
        details = [f"{f'All {count:,}' if count > 2 else 'Both'} points agree."]
    axes = naming.telling_apart(contrast.design, list(schema.AXES))
    for kind in DECIDED:
        if (at := contrast.extreme(kind)) is not None:
            where, change = naming.point(contrast.design.iloc[at], axes), contrast.points[at]
            text = f"The largest clear {ANSWERS[kind]} is {amount(change, '')}, for {where}."
            if verdict in DECIDED and kind != verdict:
                text = f"Not every point agrees: {labels.uncapitalised(text)}"
            (details if kind == verdict else surprises).append(text)
    return surprises, details


def conditions(contrast: Contrast) -> list[str]:
    """What a reader who quotes the effect must know: its cost, and the doubts about it."""
    found, design = [], contrast.design
    sides = design, contrast.baseline
    aside, before = (rows["cores_aside"].fillna(0).max() for rows in sides)
    helper = (design["helper_cpu_us"] / design["total_us"]).dropna().median()
    if aside > before:
        found.append(f"It sets aside {counted(round(aside), 'core')} of each node.")
    elif contrast.axis == "progress" and helper > NOTABLE_CPU and not aside:
        found.append(f"Its helper uses {helper:.0%} of a core.")
    if doubts.sleeps_on_shared_core(design).any():
        found.append("The target shared a core, and slept instead of computing.")
    if any(doubts.all_but_hidden(rows, contrast.metric).any() for rows in sides):
        found.append("Where nearly all is hidden, the true factor may be larger.")
    gains = contrast.source == "speedup" and contrast.typical.verdict == "faster"
    if gains and (best := design["speedup"].max()) < 1 - comparisons.TOLERANCE:
        found.append(
            f"Its speed-up over the blocking version is still below 1, at {units.number(best, 2)}"
            + " or less" * (len(design) > 1)
            + "."
        )
    flags = contrast.usual_caveats()
    if "background-load" in flags:
        flags.remove("background-load")
        found.append(BACKGROUND_LOAD)
    if flags:
        which = "Half or more of its points are" if len(design) > 1 else "This point is"
        found.append(f"{which} flagged {labels.listing(flags)}, so the amount is in doubt.")
    return found


def statement(contrast: Contrast, lead: str, design: str, baseline: str) -> Statement:
    """`lead` says what was measured, as in "With mpich"."""
    surprises, details = spread(contrast)
    opening = f"{lead}{naming.extent(contrast.design)}, {typical(contrast, design, baseline)}"
    text = " ".join([opening, *surprises, *conditions(contrast)])
    row = int(contrast.design.index[0])
    return Statement(text, answer(contrast), row, contrast.metric, " ".join(details))


def left_out(counts: Counter[str]) -> list[str]:
    return [
        f"{counted(count, 'pair')} of points {'is' if count == 1 else 'are'} left out, because "
        f"{doubts.reason(exclusion)}."
        for exclusion, count in counts.items()
    ]


def remedy(changes: Sequence[Comparison], only: str) -> str:
    """What would settle half of the inconclusive comparisons, or the `only` one."""
    which = "half of the inconclusive comparisons" if changes[1:] else only
    fewest, most = comparisons.FEWEST_LAUNCHES, comparisons.MOST_LAUNCHES
    needed = median_high(
        change.launches_needed or (fewest if change.launches < fewest else most + 1)
        for change in changes
    )
    if needed > most:
        return f"Even {most} launches may not settle {which}."
    command = f"headway run --resume --out DIR --launches {needed}"
    return f"More launches may settle {which}: try `{command}`."
