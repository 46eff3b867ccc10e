"""The report's findings, on data whose answer is known."""

import re
import shlex

import pytest

from headway import cli
from headway.config import files
from headway.config.sweep import Sweep
from headway_plot.report import methods
from headway_plot.report.findings import glossary, problems, progress
from headway_results import reading
from headway_results.runs import Run
from support.answers import found, records, said, verdicts, write_run
from support.invented import KIB, MIB, overlapped, point, write
from support.process import ROOT

POLL = {"progress": "poll", "poll_interval_us": 10}
SIZES = (KIB, 8 * KIB, 64 * KIB, MIB)
WILD = (0.3, 3.0, 0.5, 2.0, 1.0)
RELAY = {"op": "put", "rma": "relay", "sync": "fused"}
LIBRARY = {"op": "put", "rma": "mpi", "sync": "plain", "window": "allocated"}


@pytest.fixture
def find(tmp_path):
    return lambda rows, **more: found(write_run(tmp_path, rows, **more))


def polled(shares, **cells):
    """Each size hides nothing by itself, and its share when polled."""
    return [
        row
        for size, share in zip(SIZES, shares, strict=False)
        for row in (
            overlapped(0.0, size_bytes=size),
            overlapped(share, size_bytes=size, **POLL | cells),
        )
    ]


def test_progress_changes_at_the_right_size(find):
    rows = polled([0.9] * 4)
    rows[0], rows[2] = (overlapped(0.9, size_bytes=size) for size in SIZES[:2])
    finding = find(rows)["progress"]
    assert records(finding) == [
        {
            "Operation": "isend",
            "Library": "A",
            "Hidden without polling": "half or more: 1 KiB to 8 KiB; "
            "under a quarter: 64 KiB to 1 MiB",
            "Hidden with polling": "half or more: 1 KiB to 1 MiB",
        }
    ]
    assert "With polling, it hides half or more of isend (64 KiB to 1 MiB)." in said(finding)


def test_what_only_polling_hides_is_no_background_progress(find):
    assert said(find(polled([0.38]))["progress"]).startswith(
        "Without polling, A hides less than a quarter of isend (1 KiB). "
        "With polling, it hides a part of isend (1 KiB)."
    )


def test_a_range_of_sizes_skips_an_inconclusive_one(find):
    rows = [overlapped(0.9, size_bytes=s, margin=0.9 if s == 8 * KIB else 0.02) for s in SIZES]
    assert "isend (1 KiB, 64 KiB to 1 MiB). The result is inconclusive at 1 more point" in said(
        find(rows)["progress"]
    )


@pytest.mark.parametrize(
    ("rows", "alone", "with_polls"),
    [
        ([overlapped(0.4)], "a part", None),
        ([overlapped(0.0), overlapped(0.3, margin=0.4, **POLL)], "under a quarter", "inconclusive"),
        (polled([0.0], poll_interval_us=99), "under a quarter", None),
        ([overlapped(0.7, margin=0.4)], "inconclusive", None),
        ([overlapped(0.9, margin=None)], "inconclusive", None),
        ([overlapped(0.9, flags="noisy biased")], "inconclusive", None),
        ([overlapped(0.9, flags="shared-core")], "inconclusive", None),
        ([overlapped(0.9, flags="wrong-work")], "inconclusive", None),
        ([overlapped(0.9, work_spec="0.1x", work_us=10)], "inconclusive", None),
        ([overlapped(0.0), overlapped(0.9, progress="thread")], "under a quarter", None),
        ([overlapped(0.0), overlapped(0.9, work_spec="0.1x", work_us=10)], "under a quarter", None),
    ],
)  # fmt: skip
def test_progress_claims_only_what_the_data_shows(find, rows, alone, with_polls):
    (row,) = records(find(rows)["progress"])
    assert row["Hidden without polling"] == f"{alone}: 1 KiB"
    assert row.get("Hidden with polling") == (with_polls and f"{with_polls}: 1 KiB")


@pytest.mark.parametrize(
    ("second", "answer"),
    [({"overlap": 0}, "mixed"), ({"overlap": 0.7, "margin": 0.4}, "inconclusive")],
)
def test_only_clear_results_make_progress_mixed(find, second, answer):
    rows = [overlapped(0.9), overlapped(size_bytes=MIB, **second)]
    assert verdicts(find(rows)["progress"]) == [answer]


def test_the_relay_earns_a_library_no_credit(find):
    busy = {"op": "put", "comm_us": 10, "work_us": 1000, "work_spec": "1ms", "size_bytes": 8}
    rows = [
        point("busy-target", rma="mpi", progress="none", total_us=1005, **busy),
        point("busy-target", rma="mpi", total_us=25, **POLL, **busy),
        point("busy-target", rma="relay", progress="none", total_us=10, **busy),
    ]
    text = said(find(rows)["progress"])
    assert text.startswith("Without polling, A delays put to a busy target (8 B) by most")
    assert "With polling, it completes put to a busy target (8 B) while the target" in text


def test_a_gain_in_every_launch_is_found_though_launches_differ_by_more(find):
    finding = find(polled([0.38] * 4))["assistance"]
    assert verdicts(finding) == ["gain"]
    assert said(finding).startswith(
        "For isend under A (1 KiB to 1 MiB), polling every 10 µs typically cuts the exposed time "
        "by 38% (95% interval: 38% to 38%), compared with no polling or helper."
    )


@pytest.mark.parametrize(
    ("shares", "scatter", "answer", "words"),
    [
        ([0.0] * 4, {}, "no difference", "by under 5%"),
        ([0.0] * 4, {"scatter": WILD}, "inconclusive", "cannot tell"),
        ([0.0], {"scatter": (1.01, 1.02, 1.04, 1.06, 1.07)}, "inconclusive", "rules out a gain"),
        ([-2.0] * 4, {}, "loss", "raises the exposed time by a factor of 3 "),
        ([0.5, -1.0], {}, "mixed", "at 1 of 2 points and raises it at 1"),
        ([0.0, 0.0, 0.0, 0.1], {}, "gain at some points", "at 1 of 4 points"),
    ],
)
def test_only_evidence_of_a_tie_is_a_tie(find, shares, scatter, answer, words):
    finding = find(polled(shares, **scatter))["assistance"]
    assert verdicts(finding) == [answer]
    assert words in said(finding)


def test_one_launch_settles_no_small_effect(tmp_path):
    write(tmp_path / "results.csv", polled([0.3] * 4))
    answers = found(tmp_path)
    assert verdicts(answers["assistance"]) == ["inconclusive"]
    assert "`headway run --resume --out DIR --launches 5`" in said(answers["assistance"])
    assert "Only one launch measured 8 points" in said(answers["doubts"])


def test_the_typical_effect_comes_first_and_the_extreme_is_a_clear_one(find):
    rows = polled([0.2, 0.5, 0.8, 0.85])
    rows[5]["flags"], rows[7]["scatter"] = "skewed", (0.01, 90.0, 0.02, 50.0, 1.0)
    rows += [
        overlapped(s, size_bytes=n, **more)
        for n in range(1, 30)
        for s, more in ((0, {}), (0.2, POLL))
    ]
    text = said(find(rows)["assistance"])
    assert re.search(
        r"typically cuts .* by 2\d% .* largest clear gain is a factor of 2 .* 8 KiB", text
    )


def test_the_largest_gain_is_never_less_than_the_typical_one(find):
    rows = polled([0.8, 0.2])
    rows[1]["flags"] = "skewed"
    text = said(find(rows)["assistance"])
    assert "largest" not in text
    assert "Half or more of its points are flagged skewed" in text


@pytest.mark.parametrize(
    ("cells", "flag"),
    [
        ({"flags": "unassisted"}, "unassisted"),
        ({"flags": "noisy wrong-work"}, "wrong-work"),
        ({"flags": "shared-core"}, "shared-core"),
        ({"poll_interval_us": 500}, "unassisted"),
    ],
)
def test_a_row_that_did_not_measure_its_options_carries_no_conclusion(find, cells, flag):
    finding = find(polled([0.9], **cells))["assistance"]
    assert verdicts(finding) == []
    assert f"(flag {flag})" in said(finding)


def test_a_design_gets_no_credit_for_its_back_end(find):
    rows = [
        overlapped(0.0, 530, benchmark="schedule", **LIBRARY),
        overlapped(0.0, 100, benchmark="schedule", schedule="issue-order", **RELAY),
        overlapped(0.0, 102, benchmark="schedule", schedule="interleaved", **RELAY),
    ]
    (row,) = records(find(rows)["designs"])
    assert (row["Baseline"], row["Answer"]) == ("the “issue-order” schedule", "no difference")


@pytest.mark.parametrize(
    "rows",
    [
        [overlapped(0.0, aggregate="off", **LIBRARY), overlapped(0.0, 9, aggregate="on", **RELAY)],
        [overlapped(0.0, work_spec="1ms"), overlapped(0.9, work_spec="2ms", **POLL)],
        [overlapped(0.0, strided="packed"), overlapped(0.9, strided="contiguous")],
        [
            point("mg", exchange="blocking", total_us=300, **{"class": "A"}),
            point("mg", exchange="nonblocking", total_us=100, grid=64),
        ],
    ],
)
def test_points_that_differ_in_more_than_one_thing_never_meet(find, rows):
    assert set(find(rows)) <= {"progress", "doubts"}


def test_exposed_time_compares_libraries_and_not_overlap_or_total_time(find):
    rows = [
        overlapped(0.0, comm_us=10, library="A"),
        overlapped(0.8, comm_us=1000, library="B"),
        overlapped(0.75, comm_us=20, library="C"),
    ]
    table = records(find(rows)["libraries"])
    assert {row["Choice"]: row["Time ratio"].split()[0] for row in table} == {"B": "20", "C": "0.5"}


def test_two_runs_may_differ_by_the_machine_s_drift(tmp_path, monkeypatch):
    monkeypatch.setattr("support.answers.DRIFTS", (1.0,) * 5)
    rows = {
        name: [overlapped(0.0, comm_us=comm_us, library=name)]
        for name, comm_us in (("A", 100), ("B", 130), ("C", 400))
    }
    for name in ("together", *rows):
        (tmp_path / name).mkdir()
    together = found(write_run(tmp_path / "together", rows["A"] + rows["B"]))
    a, b, c = (write_run(tmp_path / name, rows[name]) for name in rows)
    assert verdicts(together["libraries"]) == verdicts(found(a, c)["libraries"]) != []
    assert verdicts(found(a, b)["libraries"]) != verdicts(together["libraries"])


def test_times_that_are_all_but_hidden_give_no_exact_factor(find):
    hidden = overlapped(0.99, comm_us=50, library="B")
    finding = find([overlapped(0.99, comm_us=500), hidden])["libraries"]
    assert verdicts(finding) == []
    assert "both sides hide over nine tenths" in said(finding)
    assert "may be larger" in said(find([overlapped(0.0, comm_us=50), hidden])["libraries"])


def test_a_kernel_is_judged_by_its_speed_up_and_comes_with_its_cost(find):
    ghost = {"rma": "relay", "progress": "ghost", "cores_aside": 1}
    rows = [
        point("lu", exchange="blocking", total_us=300, speedup=1.0),
        point("lu", exchange="one-sided", total_us=330, speedup=1.25, **ghost),
    ]
    text = said(find(rows)["designs"])
    assert "the one-sided version on the relay with ghost ranks cuts the total time by 20%" in text
    assert "It sets aside 1 core of each node." in text


def test_a_setting_is_compared_with_its_own_library(find):
    shares = {("A", "plain"): 0.0, ("A", "async"): 0.5, ("B", "plain"): 0.8, ("B", "async"): 0.6}
    rows = [overlapped(s, library="+".join(key), setting=key[1]) for key, s in shares.items()]
    answers = find(rows)
    assert verdicts(answers["settings"]) == ["gain", "loss"]
    assert "under A (1 KiB), the setting “async” cuts the exposed time by a factor of 2 " in said(
        answers["settings"]
    )
    (row,) = records(answers["libraries"])
    assert (row["Choice"], row["Baseline"]) == ("B+plain", "A+plain")


def test_failures_are_grouped_and_come_first(find):
    rows = [
        point(size_bytes=1, status="failed", reason="wrong data at byte 3"),
        point(size_bytes=2, status="failed", reason="wrong data at byte 17"),
        point(size_bytes=3, status="skipped", reason="needs MPI 4"),
        overlapped(0.5, flags="noisy", launches_failed=1, reason="killed"),
    ]
    finding = next(iter(find(rows).values()))
    assert [(row["Status"], row["Points"]) for row in records(finding)] == [
        ("failed", "2"),
        ("failed in some launches", "1"),
        ("skipped", "1"),
    ]


def test_an_interrupted_run_opens_with_how_much_is_missing(find):
    rows = [overlapped(0.5), *(point(size_bytes=size, status="missing") for size in (1, 2))]
    assert said(next(iter(find(rows).values()))).startswith(
        "Of 3 points, 1 was measured and 2 are missing. The run was interrupted"
    )


def test_a_question_that_the_run_did_not_ask_is_left_out(find):
    assert list(find([overlapped(0.5)])) == ["progress", "doubts"]
    assert list(find([point(status="skipped", reason="needs two nodes")])) == ["doubts"]


def test_only_the_terms_that_the_answers_use_are_explained(find):
    rows = [overlapped(0.0, **LIBRARY), overlapped(0.5, **RELAY | {"sync": "plain"})]
    terms = glossary(list(find(rows).values()))
    assert "The relay is" in terms and "Exposed time is" in terms
    assert "Exposed transfer" not in terms


@pytest.mark.parametrize(("launches", "relaunched"), [((3, 3, 4), False), ((3, 4, 4), True)])
def test_two_runs_of_different_lengths_are_not_relaunching(tmp_path, launches, relaunched):
    rows = [overlapped(0.5, size_bytes=at, launches_ok=n) for at, n in enumerate(launches)]
    both = reading.load([write(tmp_path / "a.csv", rows[:2]), write(tmp_path / "b.csv", rows[2:])])
    run = Run("a", {"launches": None}, [], {})
    assert ("launched more often" in methods.paragraph(both.assign(label="A"), [run])) == relaunched


def test_headway_run_accepts_all_advice(find, tmp_path):
    """Code in advice is a `headway run` command or a line of a sweep. No option stands outside."""
    texts = [advice for _, advice in problems.OUTCOMES.values()] + list(problems.ADVICE.values())
    texts += [progress.TRY_A_CORE, progress.TRY_POLLING, progress.POLL_ADVICE]
    texts += [said(find(polled([0.1], scatter=(0.8, 1.2, 0.9, 1.1, 1.0)))["assistance"])]
    codes = [code for text in texts for code in re.findall("`(.*?)`", text)]
    assert any("--launches" in code for code in codes)
    assert not [text for text in texts if "--" in re.sub("`.*?`", "", text)]
    for code in codes:
        if code.startswith("headway run "):
            cli._parser().parse_args(shlex.split(code)[1:])
            continue
        code += " = 1" * ("=" not in code)
        (tmp_path / "sweep.toml").write_text(f'[[experiment]]\nbenchmark = "pww"\n{code}\n')
        (experiment,) = files.load(Sweep, tmp_path / "sweep.toml").experiment
        shipped = "".join(path.read_text() for path in ROOT.glob("configs/*.toml"))
        assert all(f"\n{option} = " in shipped for option in experiment.model_extra), code
