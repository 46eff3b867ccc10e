"""The figures of a recorded program: its time, its choices, its call sites and a timeline."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial

import numpy as np

from headway_plot import labels, tables
from headway_plot.figures import scales
from headway_plot.figures.charts import DOUBTED, PHASES
from headway_plot.figures.figure import INK, Bars, Curve, Figure, Key, Layer, Mark, Panel, Scale
from headway_plot.figures.marks import COLOURS
from headway_plot.figures.sheet import Sheet
from headway_plot.points import Floats
from headway_plot.replays import advice, time_spent, timeline
from headway_plot.replays.profile import Profile
from headway_plot.replays.programs import Program, recorded_profile
from headway_plot.replays.words import duration
from headway_plot.report.findings import naming
from headway_plot.tables import Table
from headway_results import counted, units
from headway_results.traces import Trace

COMPUTATION, WAITING, TRANSFER = "computation", "waiting for other ranks", "exposed transfer"
IN_MPI, OTHER_CALLS = "in the call", "other calls"
FILLS = {
    COMPUTATION: PHASES["work"],
    WAITING: PHASES["polls"],
    TRANSFER: PHASES["post"],
    IN_MPI: PHASES["post"],
    OTHER_CALLS: INK,
}
#: As many as fit a page.
MOST_CHOICES, MOST_SITES = 20, 10
#: A site with a smaller share of the time would get a bar that cannot be seen.
LEAST_SHARE = 0.001


def of_program(program: Program) -> list[Sheet]:
    found = []
    if program.choices:
        found.append(_split(program))
    if program.choices[1:]:
        found.append(_gain(program))
    if program.profile:
        found.append(_sites(program, program.profile))
    if program.trace and (steps := timeline.steps_of(program.trace)):
        found.append(_timeline(program, program.trace, steps))
    return found


def _sheet(
    program: Program, kind: str, title: str, caption: str, figure: Figure, table: Table
) -> Sheet:
    name = program.named(kind)
    rows = [int(str(choice.row.name)) for choice in program.choices] * (kind == "split")
    title = f"{program.name}: {title}"
    table = replace(table, name=name)
    return Sheet(name, f"The program {program.name}", title, caption, figure, table, rows)


def _figure(x: Scale, names: Sequence[str], layers: list[Layer], legend: list[Key]) -> Figure:
    y = scales.of_categories(names, "")
    return Figure(x, y, [Panel("", layers)], legend, horizontal=True, is_wide=True)


def _stacked(parts: dict[str, Floats]) -> tuple[list[Layer], list[Key]]:
    ends = np.cumsum(list(parts.values()), axis=0)
    places = np.arange(ends.shape[1], dtype=float)
    bars: list[Layer] = [
        Bars(label, FILLS[label], places, end - part, end)
        for (label, part), end in zip(parts.items(), ends, strict=True)
    ]
    return bars, [Key(label, Mark(FILLS[label])) for label in parts]


def _times(label: str, high_us: float) -> Scale:
    return Scale(label, 0, high_us, partial(scales.tick_text, "total_us"))


def _share_text(share: float) -> str:
    return f"{units.number(100 * share, 6)}%"


def _shown(program: Program) -> tuple[Program, str]:
    """With the choices that fit, in their order, and a sentence on the conditions."""
    baseline, *others = program.choices
    kept = {c.name for c in sorted(others, key=lambda c: c.change.effect)[: MOST_CHOICES - 1]}
    shown = [baseline, *(choice for choice in others if choice.name in kept)]
    row = baseline.row
    text = (
        f"{duration(row['recorded_us'])} of the recording were replayed by "
        f"{naming.point(row, ['ranks'])} on {naming.point(row, ['nodes'])}."
    )
    if slower := len(program.choices) - len(shown):
        text += f" The table has {counted(slower, 'slower choice')} more."
    return replace(program, choices=shown), text


def _split(program: Program) -> Sheet:
    shown, conditions = _shown(program)
    parts = np.array([astuple(choice.split) for choice in shown.choices]).T
    layers, legend = _stacked(dict(zip((COMPUTATION, WAITING, TRANSFER), parts, strict=True)))
    total, low, high = (
        np.array([choice.row[name] for choice in shown.choices], dtype=float)
        for name in ("total_us", "total_lo_us", "total_hi_us")
    )
    scale = _times("Time of a rank", 1.03 * min(np.fmax(high, total).max(), 1.25 * total.max()))
    doubted = np.array([bool(choice.exclusion) for choice in shown.choices])
    mark, places = Mark(INK, "circle", scale=0.8), np.arange(len(total), dtype=float)
    layers.append(Curve("total", mark, total, places, doubted, (low, high.clip(max=scale.high))))
    figure = _figure(
        scale,
        [choice.name for choice in shown.choices],
        layers,
        legend + [DOUBTED] * bool(doubted.any()),
    )
    caption = (
        f"{conditions} Exposed transfer includes what polls or a helper cost. The line through "
        "each total is its 95% interval."
    )
    return _sheet(
        program, "split", "where the time goes", caption, figure, advice.choice_table("", program)
    )


def _gain(program: Program) -> Sheet:
    shown, conditions = _shown(program)
    baseline, *others = shown.choices
    value, low, high = np.array(
        [(c.observed.value, c.observed.low, c.observed.high) for c in others]
    ).T
    scale = scales.of_values("speedup", value, np.append(low, high), scales.ScaleOptions())
    scale = replace(scale, label=f"Time over that of {baseline.name} (below 1 is faster)")
    places, doubted = (
        np.arange(len(others), dtype=float),
        np.array([bool(c.exclusion) for c in others]),
    )
    ends = low.clip(min=scale.low), high.clip(max=scale.high)
    curve = Curve("time ratio", Mark(COLOURS[0], "circle"), value, places, doubted, ends)
    figure = _figure(scale, [c.name for c in others], [curve], [DOUBTED] * bool(doubted.any()))
    is_lone = any(choice.change.launches < 2 for choice in others)
    caption = f"{conditions} Bars are 95% intervals " + (
        "over the rounds of one launch, which cannot show how launches differ."
        if is_lone
        else "across launches."
    )
    figure, table = replace(figure, guides=(1.0,)), advice.choice_table("", program)
    return _sheet(program, "gain", "the time under each choice", caption, figure, table)


def _sites(program: Program, profile: Profile) -> Sheet:
    first, *rest = profile.sites[:MOST_SITES]
    sites = [first, *(site for site in rest if site.time_us >= LEAST_SHARE * profile.whole_us)]
    shares, waiting = np.array([(s.time_us, s.waiting_us) for s in sites]).T / profile.whole_us
    waiting = np.minimum(waiting, shares)
    if profile.is_replayed:
        layers, legend = _stacked({WAITING: waiting, TRANSFER: shares - waiting})
        baseline = program.choices[0]
        caption = f"As replayed under {baseline.name}."
        if any(time_spent.includes_waiting(site, program, profile) for site in sites):
            caption += (
                " Hiding every transfer would save at most "
                f"{labels.percent(baseline.split.transfer_us / profile.whole_us)} of the time: the "
                "rest of the exposed transfer is waiting, which would move to another call."
            )
    else:
        (layers, _), legend = _stacked({IN_MPI: shares}), []
        caption = "As recorded. Only a replay can tell waiting from transfer."
    scale = Scale("Share of a rank's time", 0, 1.05 * max(shares.max(), LEAST_SHARE), _share_text)
    if smaller := len(profile.sites) - len(sites):
        caption += f" The table has {counted(smaller, 'smaller site')} more."
    figure = _figure(scale, [site.name for site in sites], layers, legend)
    table = time_spent.site_table("", profile)
    return _sheet(program, "sites", "the time at each call site", caption, figure, table)


def _timeline(program: Program, trace: Trace, steps: timeline.Steps) -> Sheet:
    profile = recorded_profile(trace) if program.choices else program.profile
    names = profile.names if profile else {}
    calls = [(names.get(call.address, call.address[0]), call) for call in steps.calls]
    spent = dict.fromkeys((name for name, _ in calls), 0.0)
    for name, call in calls:
        spent[name] += call.end_us - call.start_us
    longest = sorted(spent, key=lambda name: -spent[name])[:5]
    visible = [name for name in longest if spent[name] >= LEAST_SHARE * sum(steps.ends_us)]
    fills = dict(zip(visible, COLOURS, strict=False))
    fills |= {OTHER_CALLS: FILLS[OTHER_CALLS]} if len(spent) > len(fills) else {}
    layers, legend = _stacked({COMPUTATION: np.array(steps.ends_us)})
    for label, colour in reversed(fills.items()):
        own = [call for name, call in calls if (name if name in fills else OTHER_CALLS) == label]
        layers.append(
            Bars(label, colour, *np.array([(c.rank, c.start_us, c.end_us) for c in own]).T)
        )
    legend += [Key(label, Mark(colour)) for label, colour in fills.items()]
    scale = _times(f"Time, from {duration(steps.from_us)} after MPI_Init", max(steps.ends_us))
    ranks = [f"rank {rank}" for rank in range(len(steps.ends_us))]
    caption = (
        f"As recorded under {trace.description['library']}, from the middle of the run"
        + f", on the first {len(ranks)} of {trace.ranks:,} ranks" * (len(ranks) < trace.ranks)
        + ". Each rank's clock starts at its own MPI_Init."
    )
    rows = [
        tables.row(str(call.rank), name, *(f"{us:.1f}" for us in (call.start_us, call.end_us)))
        for name, call in calls
    ]
    table = Table(
        "", "The calls of the timeline.", ["Rank", "Call", "Start (µs)", "End (µs)"], rows
    )
    figure = _figure(scale, ranks, layers, legend)
    return _sheet(program, "timeline", "a few steps", caption, figure, table)
