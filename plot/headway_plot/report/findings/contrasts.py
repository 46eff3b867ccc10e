"""A design against its baseline, over the pairs of points that differ in nothing else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from headway_plot.points import Mask
from headway_plot.report.findings import doubts
from headway_results import comparisons, schema
from headway_results.comparisons import Comparison


@dataclass(frozen=True)
class Contrast:
    """Row i of `design` differs from row i of `baseline` in `axis`. Ratios are of their times."""

    baseline: pd.DataFrame
    design: pd.DataFrame
    axis: str
    metric: str
    #: The column that the ratios come from: `metric`, or for versions of a kernel, `speedup`.
    source: str
    typical: Comparison
    points: list[Comparison]
    #: How many more pairs were measured, by what keeps them out.
    left_out: Counter[str]

    def count(self, verdict: str) -> int:
        return sum(point.verdict == verdict for point in self.points)

    def caveats(self) -> dict[str, Mask]:
        """For each flag, the pairs of which it qualifies either side."""
        first, second = (doubts.caveats(rows, self.metric) for rows in (self.baseline, self.design))
        return {flag: first[flag] | second[flag] for flag in first}

    def usual_caveats(self) -> list[str]:
        """The flags that qualify half of the pairs or more."""
        return [flag for flag, pairs in self.caveats().items() if pairs.mean() >= 0.5]

    def extreme(self, verdict: str) -> int | None:
        """The pair with the largest effect among those with this verdict and no caveat.

        None if the typical effect is larger, as it can be when the largest pairs have caveats.
        """
        doubted = np.any(list(self.caveats().values()), axis=0)
        clear = [at for at, p in enumerate(self.points) if p.verdict == verdict and not doubted[at]]
        least = abs(self.typical.effect) * (verdict == self.typical.verdict)
        clear = [at for at in clear if abs(self.points[at].effect) >= least - 1e-9]
        return max(clear, key=lambda at: abs(self.points[at].effect), default=None)


def usual_metric(rows: pd.DataFrame) -> str:
    """What compares one benchmark's points.

    Overlap flatters slow communication, and relative work gives a slow design more work, so it is
    the exposed time. Total time serves where it is the whole answer and the work is the same.
    """
    first = rows.iloc[0]
    whole = first[schema.KERNEL_AXIS] or first["benchmark"] == "busy-target"
    return "total_us" if whole and not rows["work_spec"].str.endswith("x").any() else "exposed_us"


def exclusions(baseline: pd.DataFrame, design: pd.DataFrame, metric: str) -> list[str]:
    """For each pair, what keeps it out, or ""."""
    first, second = (doubts.exclusions(rows, metric) for rows in (baseline, design))
    hidden = doubts.all_but_hidden(baseline, metric) & doubts.all_but_hidden(design, metric)
    pairs = zip(first, second, hidden, strict=True)
    return [str(a or b) or doubts.BOTH_HIDDEN * bool(both) for a, b, both in pairs]


def contrast(
    baseline: pd.DataFrame, design: pd.DataFrame, axis: str, metric: str
) -> Contrast | None:
    """None if no pair has both times and can bear a conclusion."""
    excluded = exclusions(baseline, design, metric)
    timed = baseline[metric].notna().to_numpy() & design[metric].notna().to_numpy()
    sound = timed & (np.array(excluded) == "")
    if not sound.any():
        return None
    a, b = baseline[sound], design[sound]
    # A kernel takes turns with its blocking version, so its speed-up is free of drift.
    by_speedup = metric == "total_us" and axis in schema.DESIGN_AXES and a[schema.KERNEL_AXIS].all()
    by_speedup = by_speedup and bool(a["speedup"].notna().all() and b["speedup"].notna().all())
    compared = "speedup" if by_speedup else metric
    found = [comparisons.ratio(a, b, compared), *comparisons.ratios(a, b, compared)]
    if (a["file"].to_numpy() != b["file"].to_numpy()).any():  # the machine may have drifted
        found = [each.with_drift(comparisons.MOST_DRIFT) for each in found]
    if by_speedup:
        found = [replace(each, effect=-each.effect, higher_is_faster=False) for each in found]
    return Contrast(
        a, b, axis, metric, compared, found[0], found[1:], Counter(filter(None, excluded))
    )


def corrected(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Judged together, since of many comparisons some stand out by chance."""
    typical = comparisons.corrected([each.typical for each in contrasts])
    points = iter(comparisons.corrected([point for each in contrasts for point in each.points]))
    judged = [
        replace(each, typical=verdict, points=list(islice(points, len(each.points))))
        for each, verdict in zip(contrasts, typical, strict=True)
    ]
    # A lone point is its own series, and has one verdict.
    return [replace(c, points=[c.typical]) if len(c.points) == 1 else c for c in judged]
