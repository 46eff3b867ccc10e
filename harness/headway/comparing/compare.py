"""`headway compare`: two runs, or two libraries, point by point."""

import argparse
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from headway.comparing.pairing import METRICS, Pairing, pair, times
from headway_results import HeadwayError, counted, schema, suggestion
from headway_results.ratios import Times, ratios

LINES_SHOWN = 40


def main(options: argparse.Namespace) -> int:
    if options.metric and options.metric not in METRICS:
        hint = suggestion(options.metric, METRICS)
        raise HeadwayError(f"--metric: unknown value '{options.metric}'; {hint}")
    if options.csv and options.csv.exists():
        raise HeadwayError(f"{options.csv} exists: name a new file")
    pairing = pair(options.a, options.b, options.libraries)
    table = comparisons(pairing, options.metric, options.tolerance)
    if table.empty:
        raise HeadwayError(f"no point has {options.metric or 'a time'} on both sides")
    if options.csv:
        _write_csv(table, pairing.keys, options.csv)
    print("A: {}\nB: {}".format(*pairing.titles))
    _print_table(table, pairing.keys, options.all)
    _print_summary(table, pairing, options.tolerance)
    return int(table["verdict"].isin(["slower", "broken"]).any())


def comparisons(pairing: Pairing, metric: str | None, tolerance: float) -> pd.DataFrame:
    """A row for each point and metric, and for each point that works only in A.

    The index numbers the points.
    """
    table, rows, keys = times(pairing, metric), pairing.rows, pairing.keys
    if len(table):
        fields = ("", "_lo", "_hi", "_launches")
        a, b = (Times(*(table[side + f].to_numpy(dtype=float) for f in fields)) for side in "ab")
        ratio = ratios(a, b)
        table = table.assign(ratio=ratio.value, ratio_lo=ratio.low, ratio_hi=ratio.high)
        slower = (ratio.low > 1) & (ratio.value > 1 + tolerance)
        faster = (ratio.high < 1) & (ratio.value < 1 / (1 + tolerance))
        table["verdict"] = np.select([slower, faster], ["slower", "faster"], "same")
    broken = rows[(rows["status_a"] == "ok") & rows["status_b"].isin(["failed", "timeout"])]
    table = pd.concat([table, broken[keys].assign(metric="", verdict="broken")])
    columns = [*keys, "metric", "a", "b", "ratio", "ratio_lo", "ratio_hi", "verdict"]
    return table.reindex(columns=columns).sort_index(kind="stable")


def _write_csv(table: pd.DataFrame, keys: list[str], path: Path) -> None:
    texts = {
        name: table[name].map(schema.guarded) for name in keys if name not in schema.NUMERIC_AXES
    }
    table.assign(**texts).to_csv(path, index=False, float_format="%.12g")


def _print_table(table: pd.DataFrame, keys: list[str], everything: bool) -> None:
    rows = table if everything else table[table["verdict"] != "same"]
    hidden = 0 if everything else max(0, len(rows) - LINES_SHOWN)
    if hidden:
        rows = rows.sort_values("ratio", ascending=False, na_position="first")[:LINES_SHOWN]
    if rows.empty:
        return
    varying = {
        benchmark: [key for key in keys if points[key][points[key] != ""].nunique() > 1]
        for benchmark, points in table.groupby("benchmark")
    }
    print(f"\n{'':8}{'metric':<11}{'A':>12}{'B':>12}{'B/A':>7}  {'95% interval':<15} point")
    for row in rows.to_dict("records"):
        print(f"{row['verdict']:<8}{_numbers(row):<59} {_point(row, varying[row['benchmark']])}")
    if hidden:
        print(f"... and {hidden:,} more: see --all and --csv")


def _numbers(row: Mapping[Hashable, Any]) -> str:
    if not row["metric"]:
        return "ok in A, but failed or timed out in B"
    measured = f"{row['metric']:<11}{row['a']:>12.3f}{row['b']:>12.3f}{row['ratio']:>7.2f}"
    return f"{measured}  {row['ratio_lo']:.3g} to {row['ratio_hi']:.3g}"


def _point(row: Mapping[Hashable, Any], axes: list[str]) -> str:
    words = [
        f"{name}={row[name]:.15g}" if name in schema.NUMERIC_AXES else f"{name}={row[name]}"
        for name in axes
        if pd.notna(row[name]) and row[name] != ""
    ]
    return " ".join([row["benchmark"], *words])


def _print_summary(table: pd.DataFrame, pairing: Pairing, tolerance: float) -> None:
    def points(*verdicts: str) -> int:
        return table.index[table["verdict"].isin(verdicts)].nunique()

    total = table.index.nunique()
    print(
        f"\nOf {counted(total, 'point')}, B is slower at {points('slower'):,}, faster at "
        f"{points('faster'):,} and broken at {points('broken'):,}; "
        f"{total - points('slower', 'faster', 'broken'):,} show no difference "
        f"over {tolerance * 100:g}%."
    )
    for metric, rows in table[table["metric"] != ""].groupby("metric"):
        mean = np.exp(np.log(rows["ratio"]).mean())
        reach = np.sqrt(rows["ratio_hi"] / rows["ratio_lo"]).median() - 1
        print(
            f"{metric}: the geometric mean of B/A is {mean:.3f}; "
            f"a typical point needs a change of {reach:.0%} to show."
        )
    if any(pairing.alone):
        only_a, only_b = pairing.alone
        print(f"Not compared: {counted(only_a, 'point')} measured only in A, {only_b:,} only in B.")
    launches = pairing.rows.loc[table.index.unique(), ["launches_ok_a", "launches_ok_b"]]
    if (launches.to_numpy() == 1).any():
        print("Some points have one launch, so how their launches differ is only estimated.")
