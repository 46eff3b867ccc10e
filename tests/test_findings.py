"""The report's findings, on data whose answer is known."""

import pytest

from headway_plot.report import findings
from support.invented import KIB, MIB, overlapped, point, points_of

POLL = {"progress": "poll", "poll_interval_us": 10}


@pytest.fixture
def find(tmp_path):
    def finding(name, rows):
        return next(f for f in findings.find(points_of(tmp_path, rows)) if f.name == name)

    return finding


def said(finding):
    return " ".join(f"{statement.subject}: {statement.text}" for statement in finding.statements)


def records(finding):
    header, *rows = finding.tables[0].texts()
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_progress_changes_at_the_right_size(find):
    rows = []
    for size in (KIB, 8 * KIB, 16 * KIB, MIB):
        shares = {"eager": (0.9 if size <= 8 * KIB else 0.0, 0.9), "stuck": (0.0, 0.05)}
        for library, (alone, polled) in shares.items():
            rows.append(overlapped(alone, library=library, size_bytes=size))
            rows.append(overlapped(polled, library=library, size_bytes=size, **POLL))
    finding = find("progress", rows)
    assert records(finding) == [
        {
            "Operation": "isend",
            "eager": "by itself: 1 KiB to 8 KiB; only when polled: 16 KiB to 1 MiB",
            "stuck": "not at all: 1 KiB to 1 MiB",
        }
    ]
    assert "isend at 1 KiB to 8 KiB. Only when polled: isend from 16 KiB" in said(finding)


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([overlapped(0.0)], "not by itself"),
        ([overlapped(0.0), overlapped(0.3, margin=0.4, **POLL)], "not by itself"),
        ([overlapped(0.0), overlapped(0.0, **POLL | {"poll_interval_us": 99})], "not by itself"),
        ([overlapped(0.0), overlapped(0.0, wait_us=1, **POLL)], "when polled, at no gain"),
        ([overlapped(0.4), overlapped(0.4, **POLL)], "partly"),
        ([overlapped(0.7, margin=0.4)], "unclear"),
        ([overlapped(0.9, margin=None)], "unclear"),
        ([overlapped(0.9, flags="noisy biased")], "unclear"),
        ([overlapped(0.9, flags="shared-core")], "unclear"),
        ([overlapped(0.0), overlapped(0.9, progress="thread")], "not by itself"),
        ([overlapped(0.0), overlapped(0.9, work_spec="0.1x", work_us=10)], "not by itself"),
    ],
)
def test_progress_claims_only_what_the_data_shows(find, rows, verdict):
    assert records(find("progress", rows))[0]["A"] == f"{verdict}: 1 KiB"


def test_the_relay_earns_a_library_no_credit(find):
    busy = {"op": "put", "comm_us": 10, "work_us": 1000, "work_spec": "1ms", "size_bytes": 8}
    rows = [
        point("busy-target", rma="mpi", progress="none", total_us=1005, **busy),
        point("busy-target", rma="mpi", total_us=25, **POLL, **busy),
        point("busy-target", rma="relay", progress="none", total_us=10, **busy),
    ]
    assert records(find("progress", rows)) == [
        {"Operation": "put on a busy target", "A": "only when polled: 8 B"}
    ]


def test_exposed_time_ranks_and_not_overlap_or_total_time(find):
    rows = [
        overlapped(0.0, comm_us=10, library="little total"),
        overlapped(0.9, comm_us=1000, library="most overlap"),
        overlapped(0.75, comm_us=20, library="least exposed"),
    ]
    (row,) = records(find("fastest-library", rows))
    assert (row["Fastest"], row["Exposed time"]) == ("least exposed", "5 µs")
    assert row["Gain on the slowest"] == "20\N{MULTIPLICATION SIGN} (most overlap)"


def test_the_fastest_design_comes_with_its_gain_and_cost(find):
    rows = [
        point("mg", exchange="blocking", total_us=300, exposed_us=1),
        point("mg", exchange="nonblocking", total_us=200, exposed_us=2),
        point("mg", exchange="one-sided", progress="ghost", total_us=100, cores_aside=1),
    ]
    finding = find("fastest-design", rows)
    assert "less total time with “one-sided” than with “blocking” (cores: 1 per" in said(finding)
    (row,) = records(finding)
    assert row == {
        "Fastest": "one-sided",
        "Total time": "100 µs",
        "Gain on the next": "2\N{MULTIPLICATION SIGN}",
        "Gain on the plainest": "3\N{MULTIPLICATION SIGN} (blocking)",
        "Cores": "1 per node set aside",
    }


def test_a_kernel_that_only_the_program_knows_is_ranked_by_total_time(find):
    rows = [
        point("lu", exchange="blocking", total_us=300, exposed_us=10),
        point("lu", exchange="nonblocking", total_us=200, exposed_us=50),
    ]
    (row,) = records(find("fastest-design", rows))
    assert (row["Fastest"], row["Total time"]) == ("nonblocking", "200 µs")


@pytest.mark.parametrize("margin", [0.1, None])
def test_overlapping_or_missing_intervals_are_a_tie(find, margin):
    times = {"blocking": 110, "nonblocking": 100}
    rows = [point("mg", margin=margin, exchange=name, total_us=us) for name, us in times.items()]
    finding = find("fastest-design", rows)
    assert said(finding) == "mg: a tie."
    assert records(finding)[0]["Fastest"] == "tie: blocking / nonblocking"


def test_no_ratio_is_taken_of_a_time_that_may_be_zero(find):
    hidden = overlapped(0.99, progress="thread", exposed_lo_us=-1.0, exposed_hi_us=3.0)
    (row,) = records(find("fastest-design", [overlapped(0.0), hidden]))
    assert row["Gain on the plainest"] == "99 µs (unaided)"


def test_designs_meet_only_at_the_same_workload(find):
    rows = [
        overlapped(0.0, work_spec="1ms"),
        overlapped(0.9, work_spec="2ms", **POLL),
        overlapped(0.0, benchmark="strided", strided="packed"),
        overlapped(0.9, benchmark="strided", strided="contiguous"),
    ]
    assert "No workload was run with two designs" in said(find("fastest-design", rows))


def test_the_best_poll_interval(find):
    shares = {1: 0.5, 10: 0.8, 100: 0.3}
    rows = [overlapped(share, progress="poll", poll_interval_us=us) for us, share in shares.items()]
    (row,) = records(find("poll-interval", [overlapped(0.0), *rows]))
    assert row["Fastest"] == "polled every 10 µs"
    assert row["Gain on the plainest"] == "5\N{MULTIPLICATION SIGN} (unaided)"


def test_failures_are_grouped_with_advice(find):
    rows = [
        point(size_bytes=1, status="failed", reason="wrong data at byte 3"),
        point(size_bytes=2, status="failed", reason="wrong data at byte 17"),
        point(size_bytes=3, status="skipped", reason="needs MPI 4"),
        overlapped(0.5, flags="noisy", launches_failed=1, reason="killed"),
    ]
    finding = find("doubts", rows)
    assert [(row["Status"], row["Points"]) for row in records(finding)] == [
        ("failed", "2"),
        ("failed in some launches", "1"),
        ("skipped", "1"),
    ]
    assert "--budget" in finding.tables[1].texts()[1][-1]


def test_data_that_supports_no_finding(tmp_path):
    points = points_of(tmp_path, [point(status="skipped", reason="needs two nodes")])
    *answers, doubts = findings.find(points)
    assert all(not finding.tables and said(finding).startswith(": No") for finding in answers)
    assert said(doubts) == "1 point: 1 skipped."
