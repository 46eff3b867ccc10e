"""The setting under which a program is fastest, and the line that launches it so."""

import os
import shlex
from pathlib import Path

from headway_plot import labels
from headway_plot.replays import choices
from headway_plot.replays.choices import Choice
from headway_plot.replays.programs import Program
from headway_plot.replays.words import amount, caveats
from headway_plot.report.findings import finding, sentences
from headway_plot.report.findings.finding import Finding, Statement
from headway_results import comparisons
from headway_results.comparisons import Comparison

EXEC, PROGRAM = "headway-exec", "./PROGRAM ARGUMENTS"


def fastest(program: Program) -> Finding | None:
    """Among the choices that need no change to the program. None unless a run launched them."""
    if not (program.choices and program.choices[0].is_of_a_run):
        return None
    baseline = program.choices[0]
    usable = [c for c in program.choices[1:] if c.row["library"] not in program.failing]
    alternatives = [choice for choice in usable if choice.can_be_launched]
    if not baseline.can_be_launched:
        return None
    faster = sorted(
        (c for c in alternatives if c.verdict == "faster"), key=choices.largest_gain_first
    )
    if faster:
        chosen, texts = _best_of(faster, baseline)
        texts += _unsettled(alternatives, chosen)
    else:
        chosen, texts = baseline, [_none_is_faster(alternatives, baseline)]
    polled = [c for c in usable if c.row["progress"] == "poll" and c.verdict == "faster"]
    for polling in sorted(polled, key=choices.largest_gain_first)[:1]:
        lead = choices.compare(chosen.row, polling.row)
        if lead.verdict == "faster":
            texts.append(
                f"Changing the program would gain more: {polling.name} cuts this time by "
                f"{amount(lead)}."
            )
    answer = finding.GAIN if faster else ""
    statements = [Statement(" ".join(texts), answer, figure=program.named("gain"))]
    for lead_in, reasons in (
        ("Not measured", program.unmeasured),
        ("Never chosen over the baseline, having failed in this run", program.failing),
    ):
        if listed := [f"{name} ({reason})" for name, reason in reasons.items()]:
            statements.append(Statement(f"{lead_in}: {labels.listing(listed, most=6)}."))
    statements += _launch(chosen, program)
    question = f"Which setting is fastest for {program.name}?"
    return Finding(program.named("fastest"), question, statements)


def _none_is_faster(alternatives: list[Choice], baseline: Choice) -> str:
    if not alternatives:
        return (
            f"There is no other way to launch the program to compare with {baseline.name}. "
            "`headway run --try-settings` adds each library's own settings."
        )
    unsettled = [choice.change for choice in alternatives if choice.verdict == "inconclusive"]
    is_open = any(change.low < 1 - comparisons.TOLERANCE for change in unsettled)
    text = f"No setting is measurably faster than {baseline.name}. "
    if alternatives[1:]:
        tally = sentences.tally(choice.verdict for choice in alternatives)
        text += f"Of {len(alternatives):,} other ways to launch the program, {tally}."
    else:
        verdict = sentences.VERDICTS[alternatives[0].verdict]
        text += f"The only other way to launch the program, {alternatives[0].name}, is {verdict}."
    return text + " More launches might still show a gain." * is_open


def _best_of(faster: list[Choice], baseline: Choice) -> tuple[Choice, list[str]]:
    """The shortest time, unless one that is less trouble comes as near as makes no difference."""
    best, *rest = faster
    leads = comparisons.corrected([choices.compare(each.row, best.row) for each in rest])
    close = [pair for pair in zip(rest, leads, strict=True) if pair[1].verdict != "faster"]
    chosen = min([best, *(each for each, lead in close if _is_within_tolerance(lead))], key=_effort)
    gain = f"It cuts the time by {amount(chosen.change)}, compared with {baseline.name}."
    if not close:
        return chosen, [f"The fastest is {chosen.name}.", gain, *caveats(chosen)]
    others = [each.name for each in (best, *(each for each, _ in close)) if each is not chosen]
    why = "had the shortest time" if chosen is best else "takes less to change than the fastest"
    tie = f"It {why}, but this run cannot rank it against {labels.listing(others, 'or', most=4)}."
    return chosen, [f"The best choice is {chosen.name}.", gain, tie, *caveats(chosen)]


def _unsettled(alternatives: list[Choice], chosen: Choice) -> list[str]:
    """Those that were not shown to beat the baseline, and yet may beat the chosen one."""
    names = [
        other.name
        for other in alternatives
        if other.verdict == "inconclusive" and other.change.low < chosen.change.value
    ]
    if not names:
        return []
    return [f"More launches might show {labels.listing(names, 'or', most=4)} to be faster still."]


def _is_within_tolerance(lead: Comparison) -> bool:
    return abs(lead.effect) <= lead.tolerance


def _effort(choice: Choice) -> list[int]:
    return sorted(map(choices.CHANGES.index, choice.changes), reverse=True)


def _launch(choice: Choice, program: Program) -> list[Statement]:
    line, library = choice.context.get("launch_line"), choice.context.get("library")
    if not line:
        return [Statement("There is no launch line, as the run's contexts/ are missing.")]
    texts, words = [], []
    if program.trace and library != program.trace.description["library"]:
        texts.append(f"First build the program with {library}.")
    elif "library" in choice.changes:
        texts.append(f"The program must be built with {library}.")
    if choice.row["progress"] == "thread":
        kept = _kept_exec(choice)
        texts += [f"{EXEC} must be built with {library}."] * (not kept)
        words = [kept or EXEC, "--progress", "thread"]
    if choice.row["cores_per_rank"] > 1:
        texts.append(f"The line gives it {choices.cores(choice.row)}.")
    texts.append(
        f"Use this line in the run's own environment, with your program in place of {PROGRAM}:"
    )
    command = " ".join(filter(None, [str(line), shlex.join(words), PROGRAM]))
    return [Statement(" ".join(texts), command=command)]


def _kept_exec(choice: Choice) -> str:
    """The one beside the run's own headway-bench, wherever the run is now; "" if there is none."""
    program, *_ = choice.context.get("command") or [""]
    path = Path(choice.row["file"]).parent / "build" / Path(program).parent.name / EXEC
    return os.path.abspath(path) if os.access(path, os.X_OK) else ""
