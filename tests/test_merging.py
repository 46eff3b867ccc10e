"""Merging one point's launches, on numbers whose result is known."""

import math

import pytest

from headway_results import merging, schema


def merged(name, values, flags=None):
    metrics = (name, *schema.interval(name))
    texts = [(flag, "true", "on-node", "", "single") for flag in flags or [""] * len(values)]
    return merging.merged_cells(texts, [(value, -7, 7) for value in values], metrics)


def test_times_get_students_interval_on_a_log_scale():
    cells = merged("comm_us", [16, 1, 4])
    assert cells["comm_us"] == "4"
    reach = 4 ** (4.302653 / math.sqrt(3))
    ends = [float(cells["comm_lo_us"]), float(cells["comm_hi_us"])]
    assert ends == pytest.approx([4 / reach, 4 * reach], abs=1e-4)


def test_overlap_gets_it_on_a_linear_scale():
    cells = merged("overlap", [0.1, 0.3])
    assert (cells["overlap_lo"], cells["overlap_hi"]) == ("-1.0706", "1.4706")


def test_an_empty_cell_is_no_value_and_one_value_keeps_its_own_interval():
    cells = merged("overlap", [math.nan, 0.3])
    assert (cells["overlap"], cells["overlap_lo"], cells["overlap_hi"]) == ("0.3", "-7", "7")


def test_a_flag_needs_half_of_the_launches():
    assert merged("overlap", [0.1] * 4, ["noisy", "noisy biased", "", ""])["flags"] == "noisy"


@pytest.mark.parametrize("name", ["overlap", "comm_us", "total_us"])
def test_launches_in_two_groups_are_flagged(name):
    assert merged(name, [0.5, 0.9, 0.501, 0.901, 0.502])["flags"] == "bimodal"
    assert merged(name, [0.5, 0.53, 0.501, 0.531, 0.502])["flags"] == ""
