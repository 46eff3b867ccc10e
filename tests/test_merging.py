"""Merging one point's launches, on numbers whose result is known."""

import math
import random

import pytest

from headway_results import flags, merging, needs, schema


def columns_of(launches):
    """Each metric that has an interval gets one of no width, unless the launch gives it."""
    full = [
        {end: value for name, value in launch.items() for end in schema.interval(name) or ()}
        | launch
        for launch in launches
    ]
    return {name: [each[name] for each in full] for name in full[0]}


def merged(*launches, raised=None):
    texts = [(flag, "true", "on-node", "", "single") for flag in raised or [""] * len(launches)]
    cells = merging.merged_cells(texts, columns_of(launches))
    return {
        name: cell if name in schema.LAUNCH_TEXTS else float(cell) for name, cell in cells.items()
    }


def of(name, values, raised=None):
    return merged(*({name: value} for value in values), raised=raised)


def overlapped(comm_us, work_us, total_us, **more):
    return {
        "comm_us": comm_us,
        "work_us": work_us,
        "total_us": total_us,
        "exposed_us": max(total_us - work_us, 0),
        "overlap": (comm_us + work_us - total_us) / min(comm_us, work_us),
        "availability": work_us / total_us,
        "bandwidth_mb_s": 1000 / comm_us,
    } | more


def test_times_get_students_interval_on_a_log_scale():
    row, reach = of("comm_us", [16, 1, 4]), 4 ** (4.302653 / math.sqrt(3))
    assert row["comm_us"] == 4
    assert [row["comm_lo_us"], row["comm_hi_us"]] == pytest.approx([4 / reach, 4 * reach], abs=1e-4)


def test_overlap_gets_it_on_a_linear_scale():
    row = of("overlap", [0.1, 0.3])
    assert (row["overlap_lo"], row["overlap_hi"]) == (-1.0706, 1.4706)


def test_launches_that_agree_by_luck_are_no_surer_than_their_own_intervals():
    row = merged(*[{"overlap": 0.5, "overlap_lo": 0.304, "overlap_hi": 0.696}] * 3)
    assert row["overlap_hi"] == pytest.approx(0.5 + 4.302653 * 0.1 / math.sqrt(3), abs=1e-4)


def test_a_number_needs_half_of_the_launches_and_one_keeps_its_own_interval():
    lone = {"overlap": 0.3, "overlap_lo": 0.2, "overlap_hi": 0.5}
    empty = dict.fromkeys(lone, math.nan)
    assert lone.items() <= merged(lone, empty).items()
    assert not lone.keys() & merged(lone, empty, empty).keys()


def test_a_change_of_speed_between_launches_leaves_the_overlap_alone():
    """The medians of the three times, 20, 22 and 30, would give 0.6."""
    row = merged(overlapped(10, 22, 30), overlapped(20, 11, 28.8), overlapped(40, 44, 76))
    assert (row["comm_us"], row["work_us"], row["total_us"], row["overlap"]) == (20, 22, 38, 0.2)
    assert (row["exposed_us"], row["availability"], row["bandwidth_mb_s"]) == (16, 0.5789, 50)


def test_every_row_agrees_with_itself():
    draw = random.Random(1)
    for _ in range(500):
        scale, launches = 10 ** draw.uniform(-1, 4), []
        for _ in range(draw.randint(1, 12)):
            comm_us, work_us = (scale * draw.lognormvariate(0, 1) for _ in "cw")
            total_us = comm_us + work_us - draw.uniform(-2, 1.2) * min(comm_us, work_us)
            launches.append(overlapped(comm_us, work_us, total_us))
        row = merged(*launches)
        derived = overlapped(row["comm_us"], row["work_us"], row["total_us"])
        assert {name: row[name] for name in derived} == pytest.approx(derived, 1e-6, 1e-4)
        for name in derived.keys() - {"work_us", "bandwidth_mb_s"}:
            low, high = (row[end] for end in schema.interval(name))
            assert low <= row[name] <= high
            assert low >= 0 or name == "overlap"


def test_a_kernels_rate_and_exposed_time_follow_from_its_total():
    times = [(100, 90), (300, 150), (200, 180), (400, 360)]
    row = merged(
        *({"total_us": t, "work_us": w, "exposed_us": t - w, "mops": 1e4 / t} for t, w in times)
    )
    assert (row["total_us"], row["work_us"], row["exposed_us"], row["mops"]) == (250, 225, 25, 40)


def test_noisy_describes_the_printed_interval():
    assert of("overlap", [0, 0.002, -0.002], ["noisy"] * 3)["flags"] == ""
    assert of("overlap", [0, 0.02, 0.3], [""] * 3)["flags"] == "noisy"
    assert of("total_us", [100, 101, 102])["flags"] == ""
    assert of("total_us", [100, 110, 120])["flags"] == "noisy"
    assert flags.widest({"precision": "10%"}) == flags.widest({"precision": "0.1"}) == 0.25


def test_a_flag_needs_half_of_the_launches():
    raised = ["shared-core", "shared-core unassisted", "", ""]
    assert of("overlap", [0.1] * 4, raised)["flags"] == "shared-core"


@pytest.mark.parametrize(
    ("flag", "name", "absent", "present"),
    [
        ("biased", "control_overlap", [0.1, -0.1], [0.1, 0.1]),
        ("skewed", "skew_us", [6, 1], [6, 7]),
        ("heavy-tail", "total_mean_us", [26, 20], [30, 30]),
    ],
)
def test_a_flag_must_show_in_the_row(flag, name, absent, present):
    for values, expected in ((absent, ""), (present, flag)):
        launches = [overlapped(10, 11, 20, **{name: value}) for value in values]
        assert merged(*launches, raised=[flag] * 2)["flags"] == expected


@pytest.mark.parametrize("name", ["overlap", "comm_us", "total_us"])
def test_launches_in_two_groups_are_flagged(name):
    assert "bimodal" in of(name, [0.5, 0.9, 0.501, 0.901, 0.502])["flags"]
    assert "bimodal" not in of(name, [0.5, 0.53, 0.501, 0.531, 0.502])["flags"]
    assert "bimodal" not in of(name, [0.5, 0.9, 0.501, 0.503, 0.502])["flags"]


def test_two_speeds_that_give_one_overlap_raise_no_flag():
    assert merged(*(overlapped(s, s, 1.5 * s) for s in (10, 30, 10, 30)))["flags"] == ""


def test_a_kernels_ideal_speedup_is_the_median_of_its_launches():
    """The launches' are 1.5, 1.6 and 2. The medians of the three columns would give 1.2."""
    launches = [(10, 1.2, 8), (20, 1.6, 20), (40, 1, 20)]
    row = merged(*({"total_us": t, "speedup": s, "ideal_us": i} for t, s, i in launches))
    assert row["speedup"] * row["total_us"] / row["ideal_us"] == pytest.approx(1.6)


def test_a_replays_overlap_comes_from_its_times_above_the_floor():
    times = {"comm_us": 50, "work_us": 70, "ideal_us": 90, "floor_us": 10, "overlap": 0.25}
    row = merged(*(times | {"total_us": total_us} for total_us in (110, 120, 125)))
    assert (row["total_us"], row["overlap"]) == (120, 0.25)


def test_a_replay_is_noisy_and_relaunched_only_for_its_total():
    def replays(totals_us):
        same = {"work_us": 990, "ideal_us": 995, "floor_us": 1}
        return [
            same | {"comm_us": 10 + at, "total_us": total_us, "overlap": at / 2}
            for at, total_us in enumerate(totals_us)
        ]

    for step_us, wide in ((1, False), (50, True)):
        launches = replays(range(1000, 1000 + 6 * step_us, step_us))
        assert ("noisy" in merged(*launches)["flags"]) == wide
        need = needs.need(columns_of(launches), 6, flags.WIDEST)
        assert (need.worth > 0, need.for_time) == (wide, wide)


def test_an_interval_is_given_only_where_one_was_measured():
    bare = {"total_us": 5, "total_lo_us": math.nan, "total_hi_us": math.nan}
    row = merged(bare, raised=["noisy"])
    assert (row["total_us"], row["flags"], "total_lo_us" in row) == (5, "noisy", False)
    at_floor = {"comm_us": 10, "work_us": 70, "ideal_us": 90, "floor_us": 10, "total_us": 95}
    assert not {"overlap", "overlap_lo"} & merged(*[at_floor | {"overlap": 0.2}] * 2).keys()
