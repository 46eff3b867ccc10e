"""`headway compare`: two runs, or two libraries, series by series and point by point."""

import argparse
from pathlib import Path

import pandas as pd

from headway.comparing import printing
from headway.comparing.judging import METRICS, Verdicts, exit_status, judge
from headway.comparing.pairing import Pairing, pair
from headway_results import HeadwayError, schema, suggestion


def main(options: argparse.Namespace) -> int:
    if options.metric and options.metric not in METRICS:
        hint = suggestion(options.metric, METRICS)
        raise HeadwayError(f"--metric: unknown value '{options.metric}'; {hint}")
    if options.csv and options.csv.exists():
        raise HeadwayError(f"{options.csv} exists: name a new file")
    pairing = pair(options.a, options.b, options.libraries)
    verdicts = judge(pairing, options.metric, options.tolerance)
    if verdicts.points.empty and pairing.others.empty:
        raise HeadwayError(f"no point has {options.metric or 'a time'} on both sides")
    if options.csv:
        _write_csv(verdicts, pairing, options.csv)
    printing.print_all(verdicts, pairing, options.tolerance, options.all)
    return exit_status(verdicts, pairing)


def _write_csv(verdicts: Verdicts, pairing: Pairing, path: Path) -> None:
    """A row for each point and metric, which repeats the verdict of its series."""
    points = verdicts.points
    of_series = _cells(verdicts.series).add_prefix("series_")
    table = pd.concat(
        [points[[*pairing.keys, "metric", "a", "b", "series"]], _cells(points)], axis=1
    )
    table = table.join(of_series, on="series").drop(columns="series")
    table = pd.concat([table, pairing.others]).sort_index(kind="stable")
    words = [name for name in (*pairing.keys, "cause") if name not in schema.NUMERIC_AXES]
    texts = {name: table[name].map(schema.guarded, na_action="ignore") for name in words}
    table.assign(**texts).to_csv(path, index=False, float_format="%.12g")


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    rows = [(c.value, c.low, c.high, c.verdict, c.remedy) for c in table["comparison"]]
    return pd.DataFrame(rows, table.index, ["ratio", "ratio_lo", "ratio_hi", "verdict", "needs"])
