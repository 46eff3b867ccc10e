"""What would make a program faster, by how much, and the line that launches it so."""

import os
import shlex
from collections import Counter
from pathlib import Path

from headway_plot import labels, tables
from headway_plot.replays import choices
from headway_plot.replays.choices import Choice
from headway_plot.replays.programs import Program
from headway_plot.replays.words import amount, duration, percent, replay_command
from headway_plot.report.findings import doubts, finding, sentences
from headway_plot.report.findings.finding import Finding, Statement
from headway_plot.report.findings.sentences import TOLERANCE
from headway_plot.tables import Cell, Table
from headway_results import comparisons, counted
from headway_results.comparisons import Comparison

NOTHING, LEFT_OUT = "nothing to win", "left out"
MOST_SENTENCES = 8
EXEC, PROGRAM = "headway-exec", "./PROGRAM ARGUMENTS"
ROUNDS = "95% interval over its rounds"
METHOD = (
    "Each time is divided by the first row's within each round of launches, and the 95% interval "
    "is taken across the rounds. A gain or a loss must be significant, allowing for the number of "
    f"comparisons, and over {TOLERANCE}. “No difference” means that the whole interval lies within "
    f"{TOLERANCE}. Anything else is inconclusive, as is a single launch, whose interval is only "
    "that of its own rounds. The sentences are about the rows that change one thing."
)


def what_helps(program: Program) -> Finding:
    name, question = program.named("choices"), f"What would make {program.name} faster?"
    if not program.choices:
        return Finding(name, question, [_needs_a_replay(program)])
    baseline, *others = program.choices
    if baseline.objection:
        text = (
            f"This run cannot tell, because under {baseline.name} "
            f"{doubts.reason(baseline.objection)}."
        )
        statements = [Statement(text, finding.INCONCLUSIVE)]
    else:
        single = sorted((c for c in others if len(c.changes) == 1), key=_promise)
        ceiling = _ceiling(baseline)
        statements = [ceiling, *(_effect(c, program) for c in single[:MOST_SENTENCES])]
        if rest := single[MOST_SENTENCES:]:
            statements.append(Statement(f"Of {len(rest)} more changes, {_tally(rest)}."))
        statements += _next_steps(program, is_worth_it=ceiling.answer != NOTHING)
    return Finding(name, question, statements, [choice_table(name, program)], METHOD)


def _promise(choice: Choice) -> tuple[bool, bool, float]:
    return bool(choice.objection), choice.verdict != "faster", choice.change.effect


def _needs_a_replay(program: Program) -> Statement:
    assert program.trace
    if obstacle := program.trace.obstacle:
        mend = "" if program.trace.description["whole"] else " Record a run that ends by itself."
        return Statement(
            f"Only a replay could tell, and this trace cannot be replayed: {obstacle}.{mend}"
        )
    return Statement(
        "A trace shows the time in each call, but not its cause. Only a replay can tell waiting "
        "for other ranks from exposed transfer, and measure what polling, a helper thread or "
        "another library would gain. This tries them, on this host or in this allocation:",
        command=replay_command(program.path),
    )


def _ceiling(baseline: Choice) -> Statement:
    """What perfect overlap would save."""
    row = baseline.row
    change = choices.perfect_overlap(row)
    interval = ROUNDS if change.launches < 2 else "95% interval"
    lead = "In this launch, perfect" if change.launches < 2 else "Perfect"
    limit = (
        f" The transfers alone take {duration(row['comm_us'])}, and the rest of the program "
        f"{duration(row['ideal_us'])}: to save more takes less data, or a faster network."
    ) * bool(row["comm_us"] > row["ideal_us"])
    if change.low >= 1 - comparisons.TOLERANCE:
        return Statement(
            f"There is nothing to win from overlap. {lead} overlap would save "
            f"{percent(max(1 - change.value, 0))} of the time, and at most "
            f"{percent(max(1 - change.low, 0))} by the {interval}.{limit}",
            NOTHING,
        )
    if change.verdict == "faster":
        return Statement(
            f"{lead} overlap would cut the time by {amount(change, f'{interval}: ')}. No polling "
            f"or helper can win more.{limit}"
        )
    return Statement(
        f"This run cannot tell whether overlap could win {TOLERANCE}. If it were perfect, the time "
        f"would be {sentences.estimate(change, f'{interval}: ')}.{limit}",
        finding.INCONCLUSIVE,
    )


def _subject(choice: Choice, baseline: Choice) -> str:
    """The one thing that it changes."""
    row = choice.row
    return {
        "setting": f"the setting “{row['setting']}” of {row['mpi']}",
        "progress": choices.assistance(row) or "no polling or helper",
        "cores": f"the use of {choices.cores(row)}",
        "library": f"the library {row['mpi']} in place of {baseline.row['mpi']}",
    }[choice.changes[0]]


def _effect(choice: Choice, program: Program) -> Statement:
    subject, change = _subject(choice, program.choices[0]), choice.change
    if choice.objection:
        text = (
            f"{subject} gets no verdict, because {doubts.reason(choice.objection)}. Its time was "
            f"{duration(choice.row['total_us'])}, against "
            f"{duration(program.choices[0].row['total_us'])}."
        )
        return Statement(labels.capitalised(text), LEFT_OUT)
    if verb := sentences.DECIDED.get(change.verdict):
        text = f"{subject} {verb} the time by {amount(change)}."
    elif change.verdict == "same":
        text = (
            f"{subject} changes the time by under {TOLERANCE}: it is {sentences.estimate(change)}."
        )
    elif change.launches < 2:
        estimate = sentences.estimate(choice.seen, f"{ROUNDS}: ")
        text = f"with {subject}, the time of one launch was {estimate}."
    else:
        text = f"with {subject}, the time is {sentences.estimate(change)}, which is inconclusive."
    if choice.row["progress"] == "poll" and choice.seen.verdict == "faster":
        text += (
            " That takes a change to the program: call MPI_Test on its requests about that often "
            "during the work."
        )
    text = " ".join([labels.capitalised(text), *_caveats(choice)])
    return Statement(text, sentences.ANSWERS[change.verdict], figure=program.named("gain"))


def _caveats(choice: Choice) -> list[str]:
    if "background-load" not in choice.row["flags"].split():
        return []
    return ["A thread of the library took CPU time from the work."]


def _tally(some: list[Choice]) -> str:
    counts = Counter(choice.verdict for choice in some)
    parts = [sentences.tally(choice.verdict for choice in some)] * (counts[""] < len(some))
    parts += [f"{counts['']} {'is' if counts[''] == 1 else 'are'} left out"] * bool(counts[""])
    return "; ".join(parts)


def _next_steps(program: Program, is_worth_it: bool) -> list[Statement]:
    baseline, *others = program.choices
    found = []
    if "fixed-order" in baseline.row["flags"].split():
        found.append(
            Statement(
                "The program may synchronise through the contents of a window. A replay repeats "
                "those calls as they were recorded, so it may miss a gain."
            )
        )
    is_cramped = all(choice.row["cores_per_rank"] == 1 for choice in program.choices)
    helps = any(choice.seen.verdict == "faster" and not choice.objection for choice in others)
    if is_worth_it and others and not helps and is_cramped and baseline.row["nodes"] == 1:
        found.append(
            Statement(
                "Within a node, a transfer is a copy by the ranks' own cores, so only a spare core "
                "can hide it: try `cores_per_rank = 2` in a sweep. Across nodes, the answers may "
                "differ."
            )
        )
    unsettled = [choice.change for choice in others if choice.verdict == "inconclusive"]
    if not _is_of_a_run(baseline):
        text = (
            "One launch cannot show how launches differ, so it gives no verdict on a change. This "
            "repeats them, with every library, and ends in the fastest launch line:"
        )
        found.append(Statement(text, command=replay_command(program.path)))
    elif unsettled and is_worth_it:
        which = "half of the inconclusive cases" if unsettled[1:] else "the inconclusive case"
        found.append(Statement(sentences.remedy(unsettled, which)))
    return found


def _is_of_a_run(choice: Choice) -> bool:
    return bool(choice.row["launches_ok"] >= 1)


def choice_table(name: str, program: Program) -> Table:
    header = ["Choice", "Time", "Computation", "Waiting for other ranks", "Exposed transfer"]
    rows = []
    for choice in program.choices:
        split, answer = choice.split, sentences.ANSWERS.get(choice.verdict, LEFT_OUT)
        times_us = choice.row["total_us"], split.computation_us, split.waiting_us, split.transfer_us
        judged = [
            Cell(sentences.ratio(choice.seen)),
            Cell(answer, tone=finding.TONES.get(answer, ""), detail=choice.objection),
        ]
        if choice is program.choices[0]:
            judged = [Cell("1"), Cell("baseline", detail=choice.objection)]
        rows.append(tables.row(choice.name, *map(duration, times_us), *judged))
    title = (
        "Each way in which the program was replayed, and its time over the first's (95% interval)."
    )
    return Table(name, title, [*header, "Time ratio", "Answer"], rows)


def fastest(program: Program) -> Finding | None:
    """Among the choices that need no change to the program. None unless a run launched them."""
    if not (program.choices and _is_of_a_run(program.choices[0])):
        return None
    baseline = program.choices[0]
    usable = [c for c in program.choices[1:] if c.row["library"] not in program.failing]
    rivals = [choice for choice in usable if choice.can_be_launched]
    if not baseline.can_be_launched:
        return None
    faster = sorted((choice for choice in rivals if choice.verdict == "faster"), key=_promise)
    if faster:
        chosen, texts = _best_of(faster, baseline)
    else:
        chosen, texts = baseline, [_none_is_faster(rivals, baseline)]
    polled = [c for c in usable if c.row["progress"] == "poll" and c.verdict == "faster"]
    for polling in sorted(polled, key=_promise)[:1]:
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


def _none_is_faster(rivals: list[Choice], baseline: Choice) -> str:
    if not rivals:
        return (
            f"There is no other way to launch the program to set beside {baseline.name}. "
            "`headway run --try-settings` adds each library's own settings."
        )
    unsettled = [choice.change for choice in rivals if choice.verdict == "inconclusive"]
    is_open = any(change.low < 1 - comparisons.TOLERANCE for change in unsettled)
    return (
        f"No setting is measurably faster than {baseline.name}. Of "
        f"{counted(len(rivals), 'other way')} to launch the program, {_tally(rivals)}."
        + " More launches might still show a gain."
        * is_open
    )


def _best_of(faster: list[Choice], baseline: Choice) -> tuple[Choice, list[str]]:
    """The shortest time, unless one that is less trouble comes as near as makes no difference."""
    best, *rest = faster
    leads = comparisons.corrected([choices.compare(each.row, best.row) for each in rest])
    close = [pair for pair in zip(rest, leads, strict=True) if pair[1].verdict != "faster"]
    chosen = min([best, *(each for each, lead in close if _is_slight(lead))], key=_trouble)
    gain = f"It cuts the time by {amount(chosen.change)}, compared with {baseline.name}."
    if not close:
        return chosen, [f"The fastest is {chosen.name}.", gain, *_caveats(chosen)]
    others = [each.name for each in (best, *(each for each, _ in close)) if each is not chosen]
    why = "had the shortest time" if chosen is best else "takes less to change than the fastest"
    tie = f"It {why}, but this run cannot rank it against {labels.listing(others, 'or', most=4)}."
    return chosen, [f"The best choice is {chosen.name}.", gain, tie, *_caveats(chosen)]


def _is_slight(lead: Comparison) -> bool:
    return abs(lead.effect) <= lead.tolerance


def _trouble(choice: Choice) -> list[int]:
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
    texts.append(f"Launch it so, with your program in place of {PROGRAM}:")
    command = " ".join(filter(None, [str(line), shlex.join(words), PROGRAM]))
    return [Statement(" ".join(texts), command=command)]


def _kept_exec(choice: Choice) -> str:
    """The one beside the run's own headway-bench, wherever the run is now; "" if there is none."""
    program, *_ = choice.context.get("command") or [""]
    path = Path(choice.row["file"]).parent / "build" / Path(program).parent.name / EXEC
    return os.path.abspath(path) if os.access(path, os.X_OK) else ""
