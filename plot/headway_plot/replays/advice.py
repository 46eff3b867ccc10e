"""What would make a program faster, and by how much."""

from headway_plot import labels, tables
from headway_plot.labels import percent
from headway_plot.replays import choices
from headway_plot.replays.choices import Choice
from headway_plot.replays.programs import Program
from headway_plot.replays.words import WHOLE_RUN, amount, caveats, duration, replay_command
from headway_plot.report.findings import doubts, finding, sentences
from headway_plot.report.findings.finding import LEFT_OUT, NOTHING_TO_WIN, Finding, Statement
from headway_plot.report.findings.sentences import TOLERANCE
from headway_plot.tables import Cell, Table
from headway_results import comparisons, counted

MOST_SENTENCES = 8
ROUNDS = "95% interval over its rounds"
METHOD = (
    "Each time is divided by the first row's within each round of launches, and the 95% interval "
    "is taken across the rounds. A gain or a loss must be significant, allowing for the number of "
    f"comparisons, and over {TOLERANCE}. “No difference” means that the whole interval lies within "
    f"{TOLERANCE}. Anything else is inconclusive, as is a single launch, whose interval is only "
    "that of its own rounds. A ratio need not be exactly that of two times, which are medians. The "
    "sentences are about the rows that change one thing."
)


def what_helps(program: Program) -> Finding:
    name, question = program.named("choices"), f"What would make {program.name} faster?"
    if not program.choices:
        return Finding(name, question, [_needs_a_replay(program)])
    baseline, *others = program.choices
    if baseline.exclusion:
        text = (
            f"This run cannot tell, because under {baseline.name} "
            f"{doubts.reason(baseline.exclusion)}."
        )
        statements = [Statement(text, finding.INCONCLUSIVE)]
    else:
        single = sorted((c for c in others if len(c.changes) == 1), key=choices.largest_gain_first)
        bound = _overlap_bound(baseline)
        statements = [bound, *(_effect(c, program) for c in single[:MOST_SENTENCES])]
        if rest := single[MOST_SENTENCES:]:
            tally = sentences.tally(choice.verdict for choice in rest)
            statements.append(Statement(f"Of {counted(len(rest), 'more change')}, {tally}."))
        statements += _next_steps(program, is_worth_it=bound.answer != NOTHING_TO_WIN)
    return Finding(name, question, statements, [choice_table(name, program)], METHOD)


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


def _overlap_bound(baseline: Choice) -> Statement:
    """What perfect overlap would save."""
    row = baseline.row
    change = choices.perfect_overlap(row)
    interval = ROUNDS if change.launches < 2 else "95% interval"
    lead = "In this launch, perfect" if change.launches < 2 else "Perfect"
    limit = (
        f" The transfers alone take {duration(row['comm_us'])}, and the rest of the program "
        f"{duration(row['ideal_us'])}: to save more takes less data, or a faster network, "
        "library or setting."
    ) * bool(row["comm_us"] > row["ideal_us"])
    if change.low >= 1 - comparisons.TOLERANCE:
        part = " in the part that was replayed" * bool(row["recorded_share"] < WHOLE_RUN)
        return Statement(
            f"There is nothing to win from overlap{part}. "
            f"{lead} overlap would save "
            f"{percent(max(1 - change.value, 0))} of the time, and at most "
            f"{percent(max(1 - change.low, 0))} by the {interval}.{limit}",
            NOTHING_TO_WIN,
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
    if choice.exclusion:
        text = (
            f"{subject} gets no verdict, because {doubts.reason(choice.exclusion)}. Its time was "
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
        estimate = sentences.estimate(choice.observed, f"{ROUNDS}: ")
        text = f"with {subject}, the time of one launch was {estimate}."
    else:
        text = f"with {subject}, the time is {sentences.estimate(change)}, which is inconclusive."
    if choice.row["progress"] == "poll" and choice.observed.verdict == "faster":
        text += (
            " That takes a change to the program: call MPI_Test on its requests about that often "
            "during the work."
        )
    text = " ".join([labels.capitalised(text), *caveats(choice)])
    return Statement(text, sentences.ANSWERS[change.verdict], figure=program.named("gain"))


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
    has_no_spare_core = all(choice.row["cores_per_rank"] == 1 for choice in program.choices)
    helps = any(choice.observed.verdict == "faster" and not choice.exclusion for choice in others)
    if is_worth_it and others and not helps and has_no_spare_core and baseline.row["nodes"] == 1:
        found.append(
            Statement(
                "Within a node, a transfer is a copy by the ranks' own cores, so only a spare core "
                "can hide it: try `cores_per_rank = 2` in a sweep. Across nodes, the answers may "
                "differ."
            )
        )
    unsettled = [choice for choice in others if choice.verdict == "inconclusive"]
    if not baseline.is_of_a_run:
        text = (
            "One launch cannot show how launches differ, so it gives no verdict on a change. This "
            "repeats them, with every library, and ends in the fastest launch line:"
        )
        found.append(Statement(text, command=replay_command(program.path)))
    elif unsettled and is_worth_it:
        only = f"the result for {unsettled[0].name}"
        found.append(Statement(sentences.remedy([choice.change for choice in unsettled], only)))
    return found


def choice_table(name: str, program: Program) -> Table:
    header = ["Choice", "Time", "Computation", "Waiting for other ranks", "Exposed transfer"]
    rows = []
    for choice in program.choices:
        split, answer = choice.split, sentences.ANSWERS.get(choice.verdict, LEFT_OUT)
        times_us = choice.row["total_us"], split.computation_us, split.waiting_us, split.transfer_us
        judged = [
            Cell(sentences.ratio(choice.observed)),
            finding.cell(answer, detail=choice.exclusion),
        ]
        if choice is program.choices[0]:
            judged = [Cell("1"), Cell("baseline", detail=choice.exclusion)]
        rows.append(tables.row(choice.name, *map(duration, times_us), *judged))
    title = (
        "Each way in which the program was replayed, and its time over the first's (95% interval)."
    )
    return Table(name, title, [*header, "Time ratio", "Answer"], rows)
