"""Findings and figures about the forms of an operation, on data whose answer is known."""

import pytest

from headway_plot.figures import arrange
from headway_plot.figures.recipes import Recipe
from headway_plot.paper import Paper
from headway_results import merging
from support.answers import found, records, said, write_run
from support.invented import KIB, MIB, against_blocking, overlapped, point, points_of


@pytest.fixture
def find(tmp_path):
    return lambda rows: found(write_run(tmp_path, rows))


def test_full_overlap_loses_to_a_much_faster_blocking_call(find):
    polls = {"progress": "poll", "poll_interval_us": 10}
    rows = [
        against_blocking(25, overlap=1, work_us=40, op="iallreduce", size_bytes=KIB),
        against_blocking(100, overlap=0, op="iallreduce", size_bytes=MIB),
        against_blocking(100, overlap=0.9, op="iallreduce", size_bytes=MIB, **polls),
        against_blocking(100, overlap=1),
        against_blocking(10, overlap=1, size_bytes=8, flags="too-short"),
    ]
    finding = find(rows)["nonblocking"]
    assert said(finding).replace("\N{NO-BREAK SPACE}", " ") == (
        "Under A, against the blocking call followed by the work, nonblocking is faster for isend "
        "(1 KiB). It is slower for iallreduce (1 KiB). It makes no difference at 1 point. It "
        "cannot be judged at 1 point. With polling or a helper, it is faster for iallreduce "
        "(1 MiB). By itself, iallreduce of 1 KiB takes 4 times as long as the blocking call, "
        "so even full overlap loses with less than 90 µs of work."
    )  # The median launch is 1.2 times as slow as these rows.
    assert records(finding)[0]["Unaided"] == "no difference: 1 MiB; loss: 1 KiB"


def test_a_case_is_named_only_by_its_unusual_forms(find):
    usual = {"op": "iallreduce", "in_place": "off", "in_flight": 1, "overlap": 1}
    rows = [
        against_blocking(100, **usual | form) for form in ({}, {"in_place": "on"}, {"in_flight": 8})
    ]
    names = {record["Operation"] for record in records(find(rows)["nonblocking"])}
    assert names == {"iallreduce", "iallreduce (in place)", "iallreduce (8 in flight)"}


def test_rows_without_the_blocking_call_ask_nothing_about_it(find):
    assert not {"nonblocking", "first"} & find([overlapped(0.5)]).keys()


def test_a_first_message_that_waits_for_its_sender_is_named(find):
    usual = {"op": "isend", "progress": "none", "work_us": 2e5, "comm_us": 20, "total_us": 25}
    firsts = {"A": 2.01e5, "B": 900}
    rows = [point("busy-target", name, first_us=us, **usual) for name, us in firsts.items()]
    held, arrived = find(rows)["first"].statements
    assert (held.answer, arrived.answer) == ("no", "yes")
    assert held.text.startswith("Under A, the first isend was held up")


def test_short_work_cannot_tell_a_held_up_message_from_a_slow_connection(find):
    row = point("busy-target", "A", op="isend", work_us=1e3, comm_us=20, total_us=25, first_us=3e3)
    assert find([row])["first"].statements[0].answer == "inconclusive"


def test_long_work_does_not_make_a_slow_nonblocking_call_a_tie(find):
    finding = find([against_blocking(30, overlap=0, comm_us=100, work_us=1e4)])["nonblocking"]
    assert "cannot be judged" in said(finding)


def test_partitions_that_are_ready_only_after_the_work_say_nothing_of_progress(find):
    usual = {"op": "partitioned", "side": "sender", "threads": 4}
    assert "progress" not in find([overlapped(0, count=4, **usual)])


def test_a_merged_speedup_follows_from_the_rows_times():
    launches = [
        against_blocking(b, overlap=0.5, comm_us=c) for b, c in [(50, 100), (90, 300), (80, 200)]
    ]
    names = ["blocking_us", "comm_us", "work_us", "total_us", "overlap", "speedup"]
    row = merging.merged_numbers({name: [each[name] for each in launches] for name in names})
    assert row["blocking_us"] == pytest.approx(0.4 * 200)
    assert row["speedup"] == pytest.approx((80 + row["work_us"]) / row["total_us"], abs=1e-4)


def test_defaults_that_only_some_operations_have_do_not_set_them_apart(tmp_path):
    operations = ("iallreduce", "ibcast", "ialltoall")
    rows = [overlapped(0.5, op=op, size_bytes=size) for op in operations for size in (KIB, MIB)]
    recipe = Recipe("ops", "", (), "overlap", series=(("op",),))
    (plan,) = arrange.plans_of(points_of(tmp_path, rows), recipe, Paper("ieee", "column"))
    assert (plan.series_columns, plan.panel_columns) == (["op"], [])
