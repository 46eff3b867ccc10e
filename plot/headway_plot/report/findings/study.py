"""Answers the questions of a sweep's study: a gain, a loss, or why this machine cannot show it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from headway_plot import labels, tables
from headway_plot.report.findings import contrasts, doubts, finding, naming, sentences
from headway_plot.report.findings.contrasts import Contrast
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.tables import Cell, Table
from headway_results import counted, designs, schema, units
from headway_results.runs import Record

#: A network moves data beside the CPU if it hides at least this share of some transfer.
OFFLOADED = 0.25
#: Shorter transfers are all latency, and say nothing of who moves their bytes.
LEAST_BYTES = 64 * 1024
NEEDS = {"nodes": ("node", ""), "ranks": ("rank", ""), "ranks_per_node": ("rank", " on a node")}
OFFLOAD_UNKNOWN = (
    "The question needs a network that moves data while the CPU does something else. For some "
    "library, the run has no sound pww point of 64 KiB or more between nodes to show that."
)
CANNOT_SHOW, DOES_NOT_SHOW = "this machine cannot show it", "this run does not show it"


def answers(rows: pd.DataFrame, study: Record, first_number: int) -> list[Finding]:
    """`study` is the record that `headway run` checked, and wrote into the run's manifest."""
    numbered = enumerate(study["question"], start=first_number)
    return [_answer(rows, question, f"question-{number}") for number, question in numbered]


def _answer(rows: pd.DataFrame, question: Record, name: str) -> Finding:
    axis = designs.COLUMNS[question["vary"]]
    where = {designs.COLUMNS[option]: values for option, values in question["where"].items()}
    own = rows[rows["benchmark"] == question["benchmark"]]
    a, b = designs.chosen_pairs(own, where, axis, question["baseline"], question["design"])
    if a.empty:
        text = f"{DOES_NOT_SHOW}, because its points are not among these results.".capitalize()
        return Finding(name, question["ask"], [Statement(text, finding.CANNOT_SHOW)])

    metric, needs = question["metric"] or contrasts.usual_metric(b), question["needs"]
    best = {name: _best_overlap(rows[rows["library"] == name]) for name in b["library"].unique()}
    found: list[Contrast] = []
    obstacles: dict[str, list[str]] = {}
    for library, places in b.groupby("library").indices.items():
        result = _contrast(a.iloc[places], b.iloc[places], axis, metric, needs, best[library])
        if isinstance(result, str):
            obstacles.setdefault(result, []).append(str(library))
        else:
            found.append(result)
    found = contrasts.corrected(found)
    statements = [_statement(contrast, b) for contrast in found]
    for obstacle, names in obstacles.items():
        whole = not found and len(obstacles) == 1
        text = obstacle if whole else f"With {labels.listing(names)}, {obstacle}"
        statements.append(Statement(labels.capitalised(f"{text}."), finding.CANNOT_SHOW))
    if found and needs["offload"] and np.isnan(list(best.values())).any():
        statements.append(Statement(OFFLOAD_UNKNOWN))
    evidence = [_table(name, found)] if found else []
    return Finding(name, question["ask"], statements, evidence, sentences.METHOD)


def _contrast(
    a: pd.DataFrame, b: pd.DataFrame, axis: str, metric: str, needs: Record, best_overlap: float
) -> Contrast | str:
    """One library's answer, from the pairs on layouts that meet the needs; or why it has none."""
    per_node = np.ceil(b["ranks"] / b["nodes"])
    counts = {"nodes": b["nodes"], "ranks": b["ranks"], "ranks_per_node": per_node}
    enough = np.all([count >= needs[key] for key, count in counts.items()], axis=0)
    if not enough.any():
        return f"{CANNOT_SHOW}, because {_shortage(counts, needs)}"
    a, b = a[enough], b[enough]
    measured = (a["status"] == "ok").to_numpy() & (b["status"] == "ok").to_numpy()
    if not measured.any():
        return _why_unmeasured(pd.concat([b, a]))
    if needs["offload"] and best_overlap < OFFLOADED:
        return (
            f"{CANNOT_SHOW}, because the question needs a network that moves data while the CPU "
            "does something else, and here the best overlap of a large transfer between nodes was "
            + units.number(round(best_overlap, 2))
        )
    a, b = a[measured], b[measured]
    if contrast := contrasts.contrast(a, b, axis, metric):
        return contrast
    for flag, _ in Counter(filter(None, contrasts.exclusions(a, b, metric))).most_common(1):
        verdict = CANNOT_SHOW if flag == "shared-core" else DOES_NOT_SHOW
        return f"{verdict}, because {doubts.reason(flag)}"
    return f"{DOES_NOT_SHOW}, because its points have no {metric} on one side or both"


def _shortage(counts: dict[str, "pd.Series[float]"], needs: Record) -> str:
    def said(key: str, count: float) -> str:
        noun, where = NEEDS[key]
        return counted(int(count), noun) + where

    short = [key for key, count in counts.items() if count.min() < needs[key]]
    largest = int(np.argmax(counts["ranks"].to_numpy()))
    needed = labels.listing([said(key, needs[key]) for key in short])
    had = labels.listing([said(key, counts[key].iloc[largest]) for key in short])
    return f"the question needs at least {needed}, and its points had {had}"


def _why_unmeasured(rows: pd.DataFrame) -> str:
    row = rows[rows["status"] != "ok"].iloc[0]
    if row["status"] == "skipped":
        return f"{CANNOT_SHOW}, because its points were skipped: {row['reason']}"
    if row["status"] == "missing":
        return f"{DOES_NOT_SHOW}, because it was interrupted before these points"
    outcome = "timed out" if row["status"] == "timeout" else "failed"
    return f"{DOES_NOT_SHOW}, because its points {outcome}: {row['reason']}"


def _best_overlap(rows: pd.DataFrame) -> float:
    """Of a large transfer between nodes; NaN if the run has no sound one."""
    large = (rows["benchmark"] == "pww") & (rows["size_bytes"] >= LEAST_BYTES)
    probes = rows[large & (rows["nodes"] > 1)]
    return float(probes.loc[doubts.exclusions(probes, "overlap") == "", "overlap"].max())


def _statement(contrast: Contrast, asked: pd.DataFrame) -> Statement:
    first, second, axis = contrast.baseline.iloc[0], contrast.design.iloc[0], contrast.axis
    library = second["library"]
    names = _side(contrast.design, first, axis), _side(contrast.baseline, second, axis)
    relayed = all((rows["rma"] == "relay").all() for rows in (contrast.baseline, contrast.design))
    lead = f"With Headway's relay over {library}" if relayed else f"With {library}"
    found = sentences.statement(contrast, lead, *names)
    parts = [found.text, found.more, *sentences.left_out(contrast.left_out)]
    unused = (asked["library"] == library).sum() - len(contrast.points) - contrast.left_out.total()
    if unused:
        pairs = counted(int(unused), "more pair")
        parts.append(f"{pairs} of points had no result, or too few nodes or ranks.")
    if found.answer == finding.INCONCLUSIVE:
        parts.append(sentences.remedy([contrast.typical], "it"))
    return replace(found, text=" ".join(filter(None, parts)), more="")


def _side(rows: pd.DataFrame, other: naming.Row, axis: str) -> str:
    """A side's name. It tells of a poll interval or a back end only if all its points share it."""
    if axis == "progress" and rows["poll_interval_us"].nunique() > 1:
        return "polling"
    dependents = [each for each in ("rma", "progress") if each in designs.DEPENDENTS.get(axis, ())]
    shared = [each for each in dependents if rows[each].nunique() == 1 and not other[each]]
    return naming.design(rows.iloc[0], axis, shared)


def _table(name: str, found: list[Contrast]) -> Table:
    time = naming.time(found[0].design.iloc[0], found[0].metric)
    if found[0].source == "speedup":
        time = "speed-up over blocking"
    header = ["Library", "Point", "Baseline", "Design", "Time ratio", "Answer", "Flags"]
    title = f"The {time} of the baseline and the design, and their time ratio (95% interval)."
    rows = [row for contrast in found for row in _rows(contrast)]
    return Table(name, title, header, rows, found[0].metric)


def _rows(contrast: Contrast) -> Iterator[list[list[Cell]]]:
    library = contrast.design["library"].iloc[0]
    axes = naming.telling_apart(contrast.design, list(schema.AXES))
    shown = units.factor if contrast.source == "speedup" else units.duration
    sides = (rows.to_dict("records") for rows in (contrast.baseline, contrast.design))
    for row, change, a, b in zip(contrast.design.index, contrast.points, *sides, strict=True):
        answer = sentences.ANSWERS[change.verdict]
        yield tables.row(
            library,
            naming.point(b, axes) or naming.subject(b) + naming.extent(contrast.design),
            *(shown(side[contrast.source]) for side in (a, b)),
            sentences.ratio(change),
            finding.cell(answer, int(row)),
            " ".join(sorted({*a["flags"].split(), *b["flags"].split()})),
        )
    if len(contrast.points) > 1:
        verdict = finding.cell(sentences.answer(contrast))
        yield tables.row(library, "typical", "", "", sentences.ratio(contrast.typical), verdict, "")
