"""Where a program's time goes: in all, and at each call site."""

import re
from collections import defaultdict

from headway_plot import labels, tables
from headway_plot.labels import percent
from headway_plot.replays import choices
from headway_plot.replays.profile import Profile, Site
from headway_plot.replays.programs import Program
from headway_plot.replays.words import NOTABLE, WHOLE_RUN, duration
from headway_plot.report.findings import doubts, naming
from headway_plot.report.findings.finding import NOTHING_TO_WIN, Finding, Statement
from headway_plot.tables import Cell, Table
from headway_results import comparisons, counted, units
from headway_results.traces import Trace

MOST_SENTENCES = 3
#: A stretch is unlike its run if their shares of time in MPI differ by this much.
UNLIKE = 0.1
WAITS = re.compile(r"MPI_Wait")
#: Their calls include those that found nothing, so the work before a wait is not known per call.
TESTS = re.compile(r"MPI_(Test|Parrived|Request_get_status)")
POSTS = re.compile(r"MPI_(I(?!m?probe|nter)|Start|Pready|R?([Pp]ut|[Gg]et|[Aa]ccumulate))")
HAS_NO_OTHER_FORM = re.compile(r"MPI_(Win|Comm|Cart|File|Finalize|Fetch|Compare|I?[Mm]?[Pp]robe)")
METHOD = (
    "The replay takes turns between the recorded messages and messages of one element. What a call "
    "takes with one element is waiting for other ranks; the rest is exposed transfer, which "
    "includes copying and waiting for a late receiver. A negative share means that the recorded "
    "sizes move the waiting to another call. Numbers are means over the ranks."
)


def in_all(program: Program) -> Finding:
    if program.choices:
        statements = _replayed(program)
    else:
        assert program.trace
        statements = _recorded(program, program.trace)
    return Finding(program.named("time"), f"Where does the time of {program.name} go?", statements)


def _recorded(program: Program, trace: Trace) -> list[Statement]:
    found = []
    if not trace.description["whole"]:
        found.append(
            Statement(
                "The trace ends before MPI_Finalize: the program was stopped, or a file is cut "
                "short. It lacks the call that was under way, so it cannot show where a program "
                "hung. These numbers are of the part that was written."
            )
        )
    if not program.profile:
        return [*found, Statement("The trace holds no call.")]
    share = _mpi_share(trace)
    text = (
        f"The program ran on {counted(trace.ranks, 'rank')} under {trace.description['library']} "
        f"for {duration(trace.run_us)}. A rank computed for {percent(1 - share)} of its time, and "
        f"spent {percent(share)} in MPI."
    )
    found.append(Statement(text, figure=program.named("timeline")))
    if share < comparisons.TOLERANCE and trace.description["whole"]:
        text = (
            f"There is nothing to win where it was recorded: even free MPI calls would save only "
            f"{percent(share)}. A slower network, or more ranks, may change that."
        )
        found.append(Statement(text, NOTHING_TO_WIN))
    return found + [Statement(text) for text in _imbalance(trace)]


def _mpi_share(trace: Trace) -> float:
    ranks = trace.description["ranks"]
    mpi_us, work_us = (sum(rank[name] for rank in ranks) for name in ("mpi_us", "work_us"))
    return float(mpi_us / (mpi_us + work_us))


def _imbalance(trace: Trace) -> list[str]:
    works_us = [rank["work_us"] for rank in trace.description["ranks"]]
    most_us, mean_us = max(works_us), sum(works_us) / len(works_us)
    if most_us - mean_us < NOTABLE * trace.run_us:
        return []
    return [
        f"Over the whole recording, rank {works_us.index(most_us)} computed longest: "
        f"{percent(most_us / mean_us - 1)} more than the mean of the ranks."
    ]


def _replayed(program: Program) -> list[Statement]:
    baseline = program.choices[0]
    row, split = baseline.row, baseline.split
    computing, waiting, transfer = (
        part / row["total_us"]
        for part in (split.computation_us, split.waiting_us, split.transfer_us)
    )
    text = (
        f"Under {baseline.name}, with {naming.point(row, ['ranks'])} on "
        f"{naming.point(row, ['nodes'])}, {'a' if program.profile else 'the slowest'} rank spends "
        f"{percent(computing)} of its time computing, {percent(waiting)} waiting for other ranks "
        f"and {percent(transfer)} on exposed transfer."
    )
    if exclusion := choices.exclusion(row):
        text += f" These shares are in doubt, because {doubts.reason(exclusion)}."
    sites = program.profile.sites if program.profile else []
    if (gaps := sum(site.gap_us for site in sites) / row["total_us"]) >= NOTABLE:
        text += (
            f" The computation includes {percent(gaps)} of the time in calls that are not "
            f"replayed, chiefly {max(sites, key=lambda site: site.gap_us).name}."
        )
    found = [Statement(text, figure=program.named("split"))]
    if waiting >= comparisons.TOLERANCE:
        text = "Overlap cannot remove the waiting, which comes from uneven work and from latency."
        found.append(
            Statement(" ".join([text, *(_imbalance(program.trace) if program.trace else [])]))
        )
    found.append(Statement(" ".join(_coverage(program)), figure=program.named("timeline")))
    return found


def _coverage(program: Program) -> list[str]:
    """How far the replay stands for the program."""
    baseline, trace = program.choices[0], program.trace
    row = baseline.row
    is_part = row["recorded_share"] < WHOLE_RUN
    part = f"{percent(row['recorded_share'])} of the" if is_part else "the whole"
    found = [
        f"The replay covers {part} recorded run. That took {duration(row['recorded_us'])} in the "
        f"program, and {duration(row['total_us'])} here"
        + f", with the computation scaled by {row['work_scale']:g}" * bool(row["work_scale"] != 1)
        + "."
    ]
    if not trace:
        found.append(f"There is no timeline, as {program.path} is gone, or was recorded again.")
        return found
    recorded_with, replayed_with = trace.description["library"], baseline.context.get("library")
    if replayed_with and replayed_with != recorded_with:
        found.append(
            f"The recording was under {recorded_with}, and {baseline.name} is {replayed_with}."
        )
    if is_part and program.profile:
        within = sum(site.recorded_us for site in program.profile.sites) / row["recorded_us"]
        if abs(within - _mpi_share(trace)) > UNLIKE:
            found.append(
                f"This part is not typical: {percent(within)} of it was in MPI, against "
                f"{percent(_mpi_share(trace))} of the whole run. Raise `stretch`, or mark the part "
                "that matters with MPI_Pcontrol."
            )
    return found


def by_site(program: Program) -> Finding | None:
    name, question = program.named("sites"), f"At which calls does {program.name} lose time?"
    profile = program.profile
    if not profile:
        text = "The call sites are not known: NAME.sites.csv must lie beside NAME.csv."
        return Finding(name, question, [Statement(text)]) if program.choices else None
    costly = [site for site in profile.sites if site.cost_us >= NOTABLE * profile.whole_us]
    texts = [_sentence(site, program, profile) for site in costly[:MOST_SENTENCES]]
    if not costly:
        texts = [f"No call site takes {NOTABLE:.0%} of the time."]
    if rest := costly[MOST_SENTENCES:]:
        share = sum(site.time_us for site in rest) / profile.whole_us
        texts.append(
            f"The table has {counted(len(rest), 'more site')} of {NOTABLE:.0%} or more, with "
            f"{percent(share)} in all."
        )
    texts += _small_sites(profile)
    statements = [Statement(texts[0], figure=name), *map(Statement, texts[1:] + profile.notes)]
    table = site_table(name, profile)
    return Finding(name, question, statements, [table], METHOD * profile.is_replayed)


def _small_sites(profile: Profile) -> list[str]:
    """In a large program, sites that are too small for a sentence can hold most of the time."""
    small = [site for site in profile.sites if site.cost_us < NOTABLE * profile.whole_us]
    shares: dict[str, float] = defaultdict(float)
    for site in small:
        shares[site.function] += site.time_us / profile.whole_us
    if (whole := sum(shares.values())) < comparisons.TOLERANCE:
        return []
    largest = sorted(shares, key=lambda function: -shares[function])[:MOST_SENTENCES]
    parts = labels.listing([f"{percent(shares[function])} in {function}" for function in largest])
    return [
        f"Together, the {len(small):,} sites of under {NOTABLE:.0%} take {percent(whole)}, "
        f"with {parts}."
    ]


def includes_waiting(site: Site, program: Program, profile: Profile) -> bool:
    """Whether its exposed transfer exceeds the whole program's, so that a part is waiting."""
    return site.transfer_us > program.choices[0].split.transfer_us + 2 * NOTABLE * profile.whole_us


def _sentence(site: Site, program: Program, profile: Profile) -> str:
    def share(time_us: float) -> str:
        return percent(time_us / profile.whole_us)

    caller = f", {site.place.caller}," * site.place.caller.startswith("near")
    opening = f"{site.name}{caller} takes {share(site.time_us)} of the time"
    if not profile.is_replayed:
        each = duration(site.time_us / site.calls)
        return (
            f"{opening}: {each} a call, after {duration(site.work_before_us / site.calls)} of work."
        )
    if site.transfer_us < -NOTABLE * profile.whole_us:
        return (
            f"{opening}. With every transfer hidden, the ranks would wait for each other here, "
            f"for {share(site.waiting_us)} of the time."
        )
    if includes_waiting(site, program, profile):
        in_all_us = program.choices[0].split.transfer_us
        return (
            f"{opening}. Hiding its transfer would save at most {share(in_all_us)}: the rest is "
            f"waiting for other ranks, which would move to another call. {_cause(site)}"
        ).strip()
    parts = {
        "exposed transfer": max(site.transfer_us, 0),
        "waiting for other ranks": min(site.waiting_us, site.time_us),
    }
    (larger, larger_us), (smaller, smaller_us) = sorted(parts.items(), key=lambda part: -part[1])
    if smaller_us < 0.1 * larger_us:
        text = f"{opening}, nearly all of it {larger}."
    else:
        text = f"{opening}: {share(larger_us)} is {larger}, and {share(smaller_us)} is {smaller}."
    is_worth_hiding = site.transfer_us >= NOTABLE * profile.whole_us
    return f"{text} {_cause(site)}".strip() if is_worth_hiding else text


def _cause(site: Site) -> str:
    """Why the transfer is exposed, as far as the site's own numbers say."""
    window, alone = (duration(max(us, 0) / site.calls) for us in (site.window_us, site.alone_us))
    if POSTS.match(site.function):
        return "The library does that work inside the call that starts the transfer."
    if TESTS.match(site.function):
        return ""
    if site.alone_us < site.transfer_us / 2:
        return (
            f"With no work between the calls its transfer takes only {alone}, so it mostly waits "
            "for a rank that is computing, or that another transfer has delayed."
        )
    if site.window_us >= site.alone_us / 2:
        progress = "little" if site.transfer_us > 0.75 * site.alone_us else "only a part"
        return (
            f"Between post and wait lie {window} of work, and the transfer alone takes {alone}, "
            f"but {progress} of it moves during that work."
        )
    if site.window_us or WAITS.match(site.function):
        return (
            f"Only {window} of work lie between post and wait, and the transfer takes {alone}: "
            "post earlier, or move independent work before the wait."
        )
    if HAS_NO_OTHER_FORM.match(site.function):
        return ""
    return (
        "The call blocks, so no work can hide it: use its nonblocking form, with independent work "
        "before the wait."
    )


def _window(site: Site, profile: Profile) -> str:
    if site.window_us and TESTS.match(site.function):
        return f"{percent(site.window_us / profile.whole_us)} of the time"
    is_wait = bool(site.window_us or WAITS.match(site.function))
    return duration(site.window_us / site.calls) * is_wait


def site_table(name: str, profile: Profile) -> Table:
    header = ["Call", "Where", "Calls", "Time per call", "Share of the time"]
    if profile.is_replayed:
        header += ["Waiting for other ranks", "Exposed transfer", "Work between post and wait"]
    rows = []
    for site in profile.sites:
        cells = [
            Cell(site.function),
            Cell(site.where, detail=site.place.caller),
            Cell(units.number(site.calls)),
            Cell(duration(site.time_us / site.calls)),
            Cell(percent(site.time_us / profile.whole_us)),
        ]
        if profile.is_replayed:
            cells += [
                Cell(percent(us / profile.whole_us)) for us in (site.waiting_us, site.transfer_us)
            ]
            cells.append(Cell(_window(site, profile)))
        rows.append(tables.row(*cells, duration(site.work_before_us / site.calls)))
    title = "The call sites, the costliest first. Calls are per rank, and work is per call."
    return Table(name, title, [*header, "Work before the call"], rows)
