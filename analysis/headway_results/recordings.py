"""Names each replay's trace after its recording, which its path does not identify.

A trace may be copied to another machine, or recorded again in its old place. What tells is when
the replayed stretch began in the program and how long it took, which every replay of one recording
repeats to the nanosecond. The length alone would not do, as it is always near the one asked for.
"""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd

#: A spreadsheet may have rounded the times.
ROUNDING = 1e-6
RECORDED_TIMES = ["recorded_us", "recorded_from_us"]


@dataclass(frozen=True)
class _Replayed:
    """One path in one run."""

    run: str
    path: str
    #: By the length of stretch that was asked for.
    recorded_us: dict[float, list[float]]

    def is_like(self, other: "_Replayed") -> bool:
        agree = [
            math.isclose(a, b, rel_tol=ROUNDING)
            for stretch in self.recorded_us.keys() & other.recorded_us.keys()
            for a, b in zip(self.recorded_us[stretch], other.recorded_us[stretch], strict=True)
        ]
        return self.run != other.run and (all(agree) if agree else self.path == other.path)


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """With a short name in `trace`, equal only for one recording, and the path in `trace_path`.

    The rows need a column `run`.
    """
    replays = rows[rows["trace"] != ""]
    recordings: list[list[_Replayed]] = []
    for (run, path), some in replays.groupby(["run", "trace"], sort=False):
        timed = some.dropna(subset=["stretch_us", "recorded_us"])
        times = timed[["stretch_us", *RECORDED_TIMES]].fillna(0).to_numpy().tolist()
        new = _Replayed(str(run), str(path), {stretch: own for stretch, *own in times})
        known = next((each for each in recordings if all(map(new.is_like, each))), None)
        if known is None:
            recordings.append(known := [])
        known.append(new)
    choices = [_names(first) for first, *_ in recordings]
    uses = Counter(name for some in choices for name in set(some))
    names = {
        (each.run, each.path): next(name for name in some if uses[name] == 1)
        for recording, some in zip(recordings, choices, strict=True)
        for each in recording
    }
    cells = [names.get(key, "") for key in zip(rows["run"], rows["trace"], strict=True)]
    return rows.assign(trace=cells, trace_path=rows["trace"])


def _names(replayed: _Replayed) -> list[str]:
    """The shortest first. No other recording has the last."""
    paths = [PurePosixPath(replayed.path).name or replayed.path, replayed.path]
    return [*paths, *(f"{path} as recorded for {replayed.run}" for path in paths)]
