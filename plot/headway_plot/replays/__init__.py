"""What a report says and draws of a user's recorded program."""

from collections.abc import Sequence

from headway_plot.figures.sheet import Sheet
from headway_plot.replays import advice, figures, launch_line, time_spent
from headway_plot.replays.programs import Program, gather
from headway_plot.report.findings import Finding

__all__ = ["Program", "answers", "gather", "launch_lines", "sheets"]


def answers(programs: Sequence[Program]) -> list[Finding]:
    questions = (time_spent.in_all, time_spent.by_site, advice.what_helps)
    return [found for program in programs for ask in questions if (found := ask(program))]


def launch_lines(programs: Sequence[Program]) -> list[Finding]:
    """The findings with which a report ends."""
    return list(filter(None, map(launch_line.fastest, programs)))


def sheets(programs: Sequence[Program]) -> list[Sheet]:
    return [sheet for program in programs for sheet in figures.of_program(program)]
