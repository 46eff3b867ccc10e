"""Intervals across launches, on data whose truth is known."""

import random

import pytest

from headway_results import stats

#: Each has its median at 1.
LAUNCHES = {
    "normal": lambda draw: draw.gauss(1, 0.05),
    "skewed": lambda draw: draw.lognormvariate(0, 0.5),
    "outliers": lambda draw: 1 + draw.gauss(0, 0.5 if draw.random() < 0.1 else 0.02),
    "two modes": lambda draw: draw.choice([0.9, 1.1]) + draw.gauss(0, 0.01),
}


@pytest.mark.parametrize("kind", LAUNCHES)
@pytest.mark.parametrize("launches", [5, 6, 12])
def test_intervals_cover_the_median(kind, launches):
    draw = random.Random(1)
    samples = [sorted(LAUNCHES[kind](draw) for _ in range(launches)) for _ in range(2000)]
    intervals = [stats.interval(values, logarithmic=True) for values in samples]
    # The two modes are the worst case, where five launches can give no more than 93.75%.
    least = 0.925 if (kind, launches) == ("two modes", 5) else 0.94
    assert least <= sum(low <= 1 <= high for low, high in intervals) / 2000 <= 0.99


@pytest.mark.parametrize("launches", [2, 3, 4])
def test_intervals_of_few_launches_cover_the_median(launches):
    draw = random.Random(2)
    samples = [sorted(draw.gauss(0, 1) for _ in range(launches)) for _ in range(2000)]
    intervals = [stats.interval(values, logarithmic=False) for values in samples]
    assert 0.93 <= sum(low <= 0 <= high for low, high in intervals) / 2000 <= 0.98


def test_the_ends_lie_between_order_statistics():
    """Of seven values the extremes cover 98.44% and the next 87.5%, so 95% is 0.7333 of the way."""
    assert stats.interval(range(7), logarithmic=False) == pytest.approx((0.7333, 5.2667), abs=1e-4)


def test_bimodal():
    assert stats.is_bimodal([0.01, 0.01, 0.02, 0.16, 0.17], 0.1)
    assert not stats.is_bimodal([0.01, 0.01, 0.01, 0.04, 0.04], 0.1)
    draw = random.Random(3)
    wide = [sorted(draw.gauss(0, 1) for _ in range(5)) for _ in range(1000)]
    assert sum(stats.is_bimodal(values, 0.1) for values in wide) < 50
