"""Which choices save time: polling and helpers, ways of moving data, settings and libraries."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from headway_plot import labels, tables
from headway_plot.report.findings import contrasts, finding, naming, sentences
from headway_plot.report.findings.contrasts import Contrast
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.tables import Table
from headway_results import designs, schema

#: The polling method trades bandwidth for CPU time, and selftest measures no library.
#: Replays have findings of their own.
UNCOMPARED = ("polling", "selftest", schema.REPLAY)
#: Of the gains, and of the other answers. The table has them all.
MOST_STATEMENTS = 4
#: In the order in which they are told, with the words for one comparison and for several.
ANSWERS = {
    finding.GAIN: ("shows a gain", "show a gain"),
    finding.SOME_GAIN: ("shows a gain at some points", "show a gain at some points"),
    finding.MIXED: ("shows both gains and losses", "show both gains and losses"),
    finding.LOSS: ("shows a loss", "show a loss"),
    finding.SOME_LOSS: ("shows a loss at some points", "show a loss at some points"),
    finding.SAME: ("shows no difference", "show no difference"),
    finding.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
}
GAINS = (finding.GAIN, finding.SOME_GAIN)

#: Baselines and designs, side by side, and the axis in which they differ.
Pairs = tuple[pd.DataFrame, pd.DataFrame, str]


@dataclass(frozen=True)
class NamedContrast:
    """A contrast, and what a sentence calls its parts."""

    contrast: Contrast
    subject: str
    library: str
    design: str
    baseline: str


def progress(rows: pd.DataFrame) -> Finding | None:
    rows = _comparable(rows)
    assisted = _against_first_value(rows, "progress")
    # Poll intervals and the like are compared only among points that have no baseline yet.
    rest = rows.drop(assisted[1].index.unique())
    pairs = [assisted, *(_against_first_value(rest, axis) for axis in schema.PROGRESS_AXES[1:])]
    return _finding("assistance", "Does polling or a helper save time?", pairs)


def transfers(rows: pd.DataFrame) -> Finding | None:
    """Without polls or helpers where the run allows. Every version of a kernel counts."""
    rows = _comparable(rows)
    unaided = _preferring(rows, rows["progress"].isin(["none", ""]))
    pairs = [
        _against_first_value(rows if axis == schema.KERNEL_AXIS else unaided, axis)
        for axis in schema.TRANSFER_AXES
    ]
    return _finding("designs", "Which ways of moving data save time?", pairs)


def settings(rows: pd.DataFrame) -> Finding | None:
    """On a library's own calls where the run allows."""
    rows = _preferring(_comparable(rows), _is_own(_comparable(rows)))
    rows = rows.assign(library=rows["mpi"])
    first = _has_first_setting(rows)
    pairs = (*designs.pairs(rows[first], rows[~first], "setting"), "setting")
    return _finding("settings", "Does a setting help its library?", [pairs])


def libraries(rows: pd.DataFrame) -> Finding | None:
    """On their own calls and under their first settings, against the first library."""
    rows = _comparable(rows[_has_first_setting(rows)])
    pairs = _against_first_value(rows[_is_own(rows)], "library")
    return _finding("libraries", "Is one library faster than another?", [pairs])


def _comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """A contiguous transfer is a reference for the strided ones, and cannot replace them."""
    return rows[~rows["benchmark"].isin(UNCOMPARED) & (rows["strided"] != "contiguous")]


def _preferring(rows: pd.DataFrame, preferred: "pd.Series[bool]") -> pd.DataFrame:
    """Those rows, and all rows of each benchmark that has none such."""
    return rows[preferred | ~preferred.groupby(rows["benchmark"]).transform("any")]


def _is_own(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows["progress"].isin(["none", ""]) & (rows["rma"] != "relay")


def _has_first_setting(rows: pd.DataFrame) -> "pd.Series[bool]":
    """A run lists its points in the order of the site file's settings."""
    first = rows.sort_values("line", kind="stable").groupby("mpi")["setting"].first()
    return rows["setting"] == rows["mpi"].map(first)


def _against_first_value(rows: pd.DataFrame, axis: str) -> Pairs:
    """Each point against the one like it that has the first value of `axis`."""
    rows = rows[~designs.is_empty(rows[axis])]
    if rows[axis].nunique() < 2:
        return rows[:0], rows[:0], axis
    choices = schema.CHOICES.get(axis, [])
    values = sorted(
        rows[axis].unique(), key=lambda v: (v not in choices, [*choices, v].index(v), v)
    )
    place = rows[axis].map({value: at for at, value in enumerate(values)})
    alike = place.groupby([rows[each] for each in designs.held(axis)], dropna=False)
    is_first = place == alike.transform("min")
    return *designs.pairs(rows[is_first], rows[~is_first], axis), axis


def _finding(name: str, question: str, pairs: Sequence[Pairs]) -> Finding | None:
    """None if the run made no such comparison."""
    named = [each for some in pairs for each in _series(*some)]
    left_out = Counter[str]()
    for baseline, design, _ in pairs:
        for places in design.groupby("benchmark").indices.values():
            a, b = baseline.iloc[places], design.iloc[places]
            left_out.update(filter(None, contrasts.exclusions(a, b, contrasts.usual_metric(b))))
    if not named and not left_out:
        return None
    judged = contrasts.corrected([each.contrast for each in named])
    named = [replace(each, contrast=c) for each, c in zip(named, judged, strict=True)]
    evidence = [_table(name, question, named)] if named else []
    return Finding(name, question, _statements(named, left_out), evidence, sentences.METHOD)


def _series(baseline: pd.DataFrame, design: pd.DataFrame, axis: str) -> Iterator[NamedContrast]:
    """A series for each operation, library and design; it runs over sizes and other workloads."""
    dependents = designs.DEPENDENTS.get(axis, ())
    held = [each for each in schema.DESIGN_AXES if each not in (axis, *dependents)]
    kinds = design[["benchmark", "op"]].assign(relative=design["work_spec"].str.endswith("x"))
    kinds["relative"] &= kinds["benchmark"] == "busy-target"
    for places in kinds.groupby(list(kinds)).indices.values():
        a, b = baseline.iloc[places], design.iloc[places]
        of_subject, of_design = _named_axes(b, held), _named_axes(b, dependents)
        if axis == "progress":
            of_design = [each for each in of_design if each != "poll_interval_us"]
        keys = list(dict.fromkeys(["library", axis, *schema.DESIGN_AXES]))
        both = b[keys].assign(against=a[axis].to_numpy())
        metric = contrasts.usual_metric(b)
        for series in both.groupby(list(both), dropna=False, sort=False).indices.values():
            if found := contrasts.contrast(a.iloc[series], b.iloc[series], axis, metric):
                first, second = found.baseline.iloc[0], found.design.iloc[0]
                library = "" if axis == "library" else second["library"]
                names = naming.design(second, axis, of_design), naming.design(first, axis)
                yield NamedContrast(found, naming.subject(second, of_subject), library, *names)


def _named_axes(rows: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """Those that tell the rows apart, and those that no reader would assume."""
    unusual = {axis: schema.CHOICES[axis][1:] for axis in ("exchange", "rma", "progress")}
    named = {axis for axis, values in unusual.items() if rows[axis].isin(values).any()}
    named.update(naming.telling_apart(rows, axes) if axes else ())
    return [axis for axis in axes if axis in named]


def _statements(named: list[NamedContrast], left_out: Counter[str]) -> list[Statement]:
    """The count of each answer; the gains; the other clear answers; what is still open."""
    alternatives: dict[tuple[str, str, str], list[NamedContrast]] = {}
    for each in sorted(named, key=_report_order):
        alternatives.setdefault((each.subject, each.library, each.baseline), []).append(each)
    decided = [some for some in alternatives.values() if _shows_effect(some[0]) or len(named) == 1]
    gains = [some for some in decided if sentences.answer(some[0].contrast) in GAINS]
    shown = gains[:MOST_STATEMENTS] + decided[len(gains) :][:MOST_STATEMENTS]
    found = [_statement(some) for some in shown]
    if len(named) > 1:
        baselines = {each.baseline for each in named}
        against = f" with {named[0].baseline} as the baseline" * (len(baselines) == 1)
        text = f"Of {len(named):,} comparisons{against}, {_tally(named)}."
        found.insert(
            0, Statement(text + " The largest effects follow." * (len(shown) < len(decided)))
        )
    unsettled = [n.contrast.typical for n in named if n.contrast.typical.verdict == "inconclusive"]
    notes = [sentences.remedy(unsettled, "the inconclusive comparison")] if unsettled else []
    if not named:
        notes.append("This run cannot tell.")
    notes += sentences.left_out(left_out)
    return found + [Statement(" ".join(notes))] * bool(notes)


def _tally(named: list[NamedContrast]) -> str:
    return labels.tally((sentences.answer(each.contrast) for each in named), ANSWERS)


def _shows_effect(named: NamedContrast) -> bool:
    return sentences.answer(named.contrast) not in (finding.SAME, finding.INCONCLUSIVE)


def _report_order(named: NamedContrast) -> tuple[int, bool, float]:
    contrast = named.contrast
    answer = list(ANSWERS).index(sentences.answer(contrast))
    return answer, bool(contrast.usual_caveats()), -abs(contrast.typical.effect)


def _statement(alternatives: list[NamedContrast]) -> Statement:
    """The first of the designs that share a baseline, and a word on the others."""
    first, *rest = alternatives
    lead = f"For {first.subject}" + f" under {first.library}" * bool(first.library)
    found = sentences.statement(first.contrast, lead, first.design, first.baseline)
    if not rest:
        return found
    more = f"{found.more} Of the other choices against that baseline, {_tally(rest)}."
    return replace(found, more=more.strip())


def _table(name: str, question: str, named: list[NamedContrast]) -> Table:
    header = ["Measured", "Library", "Choice", "Baseline", "Points", "Time ratio", "Answer"]
    rows, libraries = [], {each.library for each in named}
    for each in sorted(named, key=lambda each: (each.subject, each.library)):
        contrast, answer = each.contrast, sentences.answer(each.contrast)
        points = f"{len(contrast.points):,}{naming.extent(contrast.design)}"
        rows.append(
            tables.row(
                each.subject, each.library * (len(libraries) > 1), each.design, each.baseline,
                points, sentences.ratio(contrast.typical),
                finding.cell(answer, int(contrast.design.index[0])),
            )
        )  # fmt: skip
    used = [at for at in range(len(header)) if any(row[at][0].text for row in rows)]
    under = f" under {named[0].library}" * (len(libraries) == 1 and libraries != {""})
    title = f"{question} Each choice's typical time over its baseline's{under} (95% interval)."
    cells = [[row[at] for at in used] for row in rows]
    return Table(name, title, [header[at] for at in used], cells, "exposed_us", grouped=0 in used)
