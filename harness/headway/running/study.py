"""Checks, before anything is launched, that a sweep measures what its study asks about."""

from pathlib import Path

import pandas as pd

from headway.config.study import Question, Study
from headway.running.plan import Group
from headway.system.bench import Bench
from headway_results import HeadwayError, designs, schema, suggestion


def check(study: Study, path: Path, bench: Bench, groups: list[Group]) -> None:
    points = _planned(bench, groups)
    for number, question in enumerate(study.question, start=1):
        try:
            _check_question(question, points)
        except HeadwayError as error:
            raise HeadwayError(f"{path}: study.question {number}: {error}") from error


def _planned(bench: Bench, groups: list[Group]) -> pd.DataFrame:
    rows = [
        bench.cells(case) | {axis: str(getattr(group.layout, axis)) for axis in schema.LAYOUT_AXES}
        for group in groups
        for case in group.cases.values()
    ]
    return pd.DataFrame(rows, columns=list(schema.AXES), dtype=object).fillna("")


def _check_question(question: Question, points: pd.DataFrame) -> None:
    if question.needs.offload and not (points["benchmark"] == "pww").any():
        raise HeadwayError(
            "needs: offload is judged by the sweep's pww points, and it has none; add an "
            'experiment with benchmark = "pww", size = "1M" and progress = ["none", "poll"]'
        )
    name, own = question.benchmark, points[points["benchmark"] == question.benchmark]
    if own.empty:
        hint = suggestion(name, points["benchmark"].unique())
        raise HeadwayError(f"benchmark: no experiment runs '{name}'; {hint}")
    _check_metric(question, is_kernel=bool(own[schema.KERNEL_AXIS].iloc[0]))
    _check_values(own, question.vary, [question.baseline, question.design])
    for option, values in question.where.items():
        _check_values(own, option, values)
    where = {designs.COLUMNS[option]: values for option, values in question.where.items()}
    axis = designs.COLUMNS[question.vary]
    if designs.chosen_pairs(own, where, axis, question.baseline, question.design)[0].empty:
        raise HeadwayError(_why_no_pair(question, own))


def _check_metric(question: Question, is_kernel: bool) -> None:
    lacking = {"target_cpu_us"} if question.benchmark != "strided" else set()
    if is_kernel or question.benchmark in ("busy-target", "polling"):
        lacking |= {"post_us", "wait_us"}
    if question.benchmark == "busy-target":
        lacking.add("exposed_us")
    if is_kernel:
        lacking |= {"comm_us", "comm_mean_us"}
    if question.metric in lacking:
        raise HeadwayError(f"metric: {question.benchmark} does not measure {question.metric}")


def _check_values(points: pd.DataFrame, option: str, values: list[str]) -> None:
    axis, benchmark = designs.COLUMNS[option], points["benchmark"].iloc[0]
    for value in values:
        if not designs.has(points, axis, [value]).any():
            planned = ", ".join(filter(None, points[axis].unique())) or "none"
            raise HeadwayError(
                f"no point of {benchmark} has {option} = {value}; its points have: {planned}"
            )


def _why_no_pair(question: Question, points: pd.DataFrame) -> str:
    """Names what else differs between the nearest two points of the two sides."""
    axis, sides = designs.COLUMNS[question.vary], f"{question.baseline} and {question.design}"
    a, b = (points[designs.has(points, axis, [v])] for v in (question.baseline, question.design))
    if not designs.pairs(a, b, axis)[0].empty:
        return f"where: no pair of points with {question.vary} {sides} meets all the conditions"
    differs = b[designs.held(axis)] != a[designs.held(axis)].iloc[0]
    nearest = differs.iloc[int(differs.sum(axis="columns").argmin())]
    options = [option for option, column in designs.COLUMNS.items() if nearest.get(column)]
    return (
        f"the points with {question.vary} {sides} also differ in "
        f"{', '.join(options) or 'another design'}; a question changes one option, so measure "
        "both sides with the others equal"
    )
