"""What `headway compare` prints: the series, the points, what was not compared, and the answer."""

import math
from collections.abc import Callable, Hashable, Mapping
from heapq import nsmallest
from statistics import median_low
from typing import Any

import pandas as pd

from headway.comparing.judging import REGRESSION, Verdicts, exit_status, is_inconclusive, suspects
from headway.comparing.pairing import Pairing
from headway_results import counted, schema, units
from headway_results.comparisons import ALPHA, Comparison

Row = Mapping[Hashable, Any]

LINES_SHOWN = 20
WORST_FIRST = ["broken", "slower", "faster", "missing", "inconclusive", "mended", "same"]


def print_all(verdicts: Verdicts, pairing: Pairing, tolerance: float, everything: bool) -> None:
    print("A: {}\nB: {}".format(*pairing.titles))
    if pairing.copied.any():
        shared = counted(int(pairing.copied.sum()), "point")
        print(f"Both hold the same launches at {shared}, so any difference there is exact.")
    name = _namer(pd.concat([pairing.a[pairing.keys], pairing.others[pairing.keys]]))

    def series(row: Row) -> str:
        return f"{row['metric']:<11}{row['points']:>6}{_ratio(row)} {name(row)}{_needs(row)}"

    def point(row: Row) -> str:
        times = f"{row['a']:>12.3f}{row['b']:>12.3f}"
        return f"{row['metric']:<11}{times}{_ratio(row)} {name(row)}{_needs(row)}"

    ratio = f"{'B/A':>7}  {'95% interval':<15}"
    differing = WORST_FIRST if everything else ["slower", "faster"]
    # Where nothing is decided, show the series that come nearest to a difference.
    doubtful = ["inconclusive"] * (not verdicts.series["verdict"].isin(differing).any())
    for title, heading, table, shown, line in (
        (
            "Series",
            f"{'metric':<11}{'points':>6}{ratio}",
            verdicts.series,
            differing + doubtful,
            series,
        ),
        ("Points", f"{'metric':<11}{'A':>12}{'B':>12}{ratio}", verdicts.points, differing, point),
        (
            "Not compared",
            "",
            pairing.others,
            WORST_FIRST,
            lambda row: f"{name(row)}: {row['cause']}",
        ),
    ):
        rows = table[table["verdict"].isin(shown)]
        _print_rows(f"{title:<13}{heading}", rows, line, everything)
    print("\n" + "\n".join(_summary(verdicts, pairing, tolerance, name)))


def _print_rows(
    heading: str, rows: pd.DataFrame, line: Callable[[Row], str], everything: bool
) -> None:
    if rows.empty:
        return
    shown = rows.to_dict("records") if everything else _worst(rows, LINES_SHOWN)
    print(f"\n{heading.rstrip()}")
    for row in shown:
        print(f"{row['verdict']:<13}{line(row)}")
    if len(rows) > len(shown):
        print(f"... and {len(rows) - len(shown):,} more: see --all and --csv")


def _worst(table: pd.DataFrame, count: int) -> list[Any]:
    """So many of its rows: the worst verdicts first, and of those the largest differences."""
    comparisons = table["comparison"] if "comparison" in table else [None] * len(table)
    keys = list(map(_severity, table["verdict"], comparisons))
    return table.iloc[nsmallest(count, range(len(keys)), keys.__getitem__)].to_dict("records")


def _severity(verdict: str, comparison: Comparison | None) -> tuple[int, float]:
    rank = WORST_FIRST.index(verdict)
    if comparison is None:
        return rank, 0
    return rank, comparison.p_value if verdict == "inconclusive" else -abs(comparison.effect)


def _ratio(row: Row) -> str:
    found = row["comparison"]
    return f"{found.value:>7.2f}  {f'{found.low:.3g} to {found.high:.3g}':<15}"


def _needs(row: Row) -> str:
    return f" (needs {remedy})" if (remedy := row["comparison"].remedy) else ""


def _namer(points: pd.DataFrame) -> Callable[[Row], str]:
    """Names a point or series by its operation, and the axes in which its benchmark's differ."""
    varying = {
        benchmark: [key for key in own if key == "op" or own[key][own[key] != ""].nunique() > 1]
        for benchmark, own in points.groupby("benchmark")
    }

    def name(row: Row) -> str:
        words = [
            f"{key}={row[key]:.15g}" if key in schema.NUMERIC_AXES else f"{key}={row[key]}"
            for key in varying[row["benchmark"]]
            if pd.notna(row.get(key)) and row[key] != ""
        ]
        return " ".join([row["benchmark"], *words])

    return name


def _tally(verdicts: pd.Series) -> str:
    """A point with two metrics counts once, by the worse."""
    worst = verdicts.map(WORST_FIRST.index).groupby(level=0).min().value_counts().sort_index()
    return ", ".join(f"{worst[rank]:,} {WORST_FIRST[rank]}" for rank in worst.index)


def _summary(
    verdicts: Verdicts, pairing: Pairing, tolerance: float, name: Callable[[Row], str]
) -> list[str]:
    series, others = verdicts.series, pairing.others
    points = pd.concat([verdicts.points["verdict"], others["verdict"]])
    lines = [f"Of {counted(points.index.nunique(), 'point')}: {_tally(points)}."]
    if len(series):
        lines.insert(0, f"Of {len(series):,} series: {_tally(series['verdict'])}.")
    slower = _slower(series) or _slower(verdicts.points)
    missing = int((others["verdict"] == "missing").sum())
    if slower:
        lines.append(f"B is slower, most of all in {_size(slower[0], name)}.")
        if "series" in slower[0]:
            whole = series["comparison"].to_numpy()[slower[0]["series"]]
            lines.append(f"Over that point's whole series, B/A is {whole.value:.2f}.")
    elif exit_status(verdicts, pairing) == REGRESSION:
        lines.append("B is broken at points that work in A.")
    elif is_inconclusive(verdicts):
        lines.append(
            f"Inconclusive at a tolerance of {tolerance * 100:g}%: {_remedy(verdicts, tolerance)}."
        )
        p_values = [each.p_value for each in series["comparison"]]
        (nearest,) = series.iloc[[p_values.index(min(p_values))]].to_dict("records")
        if nearest["verdict"] == "inconclusive" and nearest["comparison"].p_value < ALPHA:
            lines.append(f"The likeliest difference is in {_size(nearest, name)}{_needs(nearest)}.")
    elif doubted := _worst(suspects(verdicts), 1):
        lines.append(
            f"Inconclusive: B may be slower in {_size(doubted[0], name)}{_needs(doubted[0])}."
        )
    elif len(series):
        lines.append(
            f"Nothing that was compared is shown to be over {tolerance * 100:g}% slower in B."
        )
    if pairing.apart and (slower or verdicts.drift > tolerance):
        lines.append(
            "The sides were not measured together, so a slower machine would look the same. "
            "To tell, measure both as libraries or settings of one run."
        )
    if missing:
        lines.append(f"The comparison is incomplete: one side lacks {counted(missing, 'point')}.")
    return lines


def _slower(table: pd.DataFrame) -> list[Any]:
    return _worst(table[table["verdict"] == "slower"], 1)


def _size(row: Row, name: Callable[[Row], str]) -> str:
    return f"{name(row)}: {units.factor(row['comparison'].value)} in {row['metric']}"


def _remedy(verdicts: Verdicts, tolerance: float) -> str:
    series = verdicts.series
    undecided = series.loc[series["verdict"] == "inconclusive", "comparison"]
    if all(each.launches < 2 for each in undecided):
        return (
            "one launch cannot show how launches differ. Measure both sides with `headway run`, "
            "best as two libraries or settings of one run"
        )
    if verdicts.drift > tolerance:
        moved = math.expm1(median_low(abs(each.effect) for each in series["comparison"]))
        return f"the typical series differs by {moved:.0%}, which may be the machine's doing"
    needed = median_low(each.launches_needed or float("inf") for each in undecided)
    if needed == float("inf"):
        return "more launches would settle few series; use a quieter machine or a wider --tolerance"
    return (
        f"about {needed} launches (--launches {needed}) would settle half of the undecided series"
    )
