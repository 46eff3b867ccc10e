"""Studies: the questions of a sweep file, their mistakes, and their answers."""

import json
import re

import pytest

from headway.config import files
from headway.config.sweep import Sweep
from support.answers import found, records, said, verdicts, write_run
from support.invented import MIB, overlapped, point
from support.process import ROOT

pytest_plugins = ["support.harness"]

STEALING = {
    "ask": "Does stealing help?", "benchmark": "busy-target", "vary": "progress",
    "baseline": "none", "design": "steal",
}  # fmt: skip
OPS = {"ask": "Is b faster?", "benchmark": "pww", "vary": "op", "baseline": "a", "design": "b"}
STUDIES = ("comb", "aggregation", "fence", "host-assisted", "scheduling", "stealing")


def busy(ranks=3, nodes=2, **cells):
    """Stealing is 58 times as fast as the relay without it, and twice that of the library."""
    usual = {"op": "put", "sync": "lock", "load": "flops", "work_spec": "1ms", "size_bytes": 65536}
    times = {("mpi", "none"): 11600, ("relay", "none"): 5800, ("relay", "steal"): 100}
    return [
        point("busy-target", rma=rma, progress=name, total_us=us, ranks=ranks, nodes=nodes, **usual)
        | cells
        for (rma, name), us in times.items()
    ]


@pytest.fixture
def answer(tmp_path):
    def first(rows, **question):
        study = {"title": "T", "question": [STEALING | question]}
        answers = found(write_run(tmp_path, rows, study))
        assert "assistance" not in answers
        return answers["question-1"]

    return first


def test_the_answer_is_the_gain_over_the_baseline_alone(answer):
    finding = answer(busy(), where={"size": "64K"}, needs={"nodes": 2, "ranks_per_node": 2})
    assert (finding.question, verdicts(finding)) == ("Does stealing help?", ["gain"])
    assert said(finding) == (
        "With Headway's relay over A (64 KiB), stealing cuts the completion time "
        "by a factor of 58 (95% interval: 57.7 to 58.3), compared with no polling or helper."
    )


def test_a_kernel_s_designs_are_shown_by_their_speed_ups(answer):
    relay = {"exchange": "one-sided", "rma": "relay", "total_us": 100}
    rows = [
        point("bspmm", progress=name, speedup=speedup, **relay)
        for name, speedup in (("none", 0.8), ("steal", 1.0))
    ]
    (row,) = records(answer(rows, benchmark="bspmm"))
    assert (row["Baseline"][:3], row["Time ratio"][:4], row["Answer"]) == ("0.8", "0.8 ", "gain")


def test_a_gain_that_leaves_a_kernel_behind_its_blocking_version_says_so(answer):
    rows = [
        point("bspmm", exchange="one-sided", progress=name, speedup=speedup, total_us=100 / speedup)
        for name, speedup in (("none", 0.02), ("steal", 0.7))
    ]
    assert "over the blocking version is still below 1, at 0.7." in said(
        answer(rows, benchmark="bspmm")
    )


def test_a_sleeping_target_may_share_its_core(answer):
    finding = answer(busy(flags="shared-core", load="sleep"))
    assert verdicts(finding) == ["gain"]
    assert "slept instead of computing" in said(finding)


@pytest.mark.parametrize(
    ("rows", "needs", "reason"),
    [
        (busy(nodes=1), {"nodes": 2}, "needs at least 2 nodes, and its points had 1 node."),
        (busy(ranks=2), {"ranks_per_node": 2}, "2 ranks on a node, and its points had 1 rank on a"),
        (busy(flags="shared-core"), {}, "did not have a core to itself"),
        (busy(status="skipped", reason="needs a ghost"), {}, "were skipped: needs a ghost."),
        ([*busy(), overlapped(0.03, nodes=2, size_bytes=MIB)], {"offload": True}, "was 0.03."),
    ],
)
def test_a_machine_that_cannot_show_it_says_why(answer, rows, needs, reason):
    finding = answer(rows, needs=needs)
    assert verdicts(finding) == ["cannot show"]
    assert said(finding).startswith("This machine cannot show it, because ")
    assert reason in said(finding)


@pytest.mark.parametrize(
    ("status", "reason"), [("missing", "interrupted"), ("failed", "failed: x")]
)
def test_the_machine_is_not_blamed_for_the_run(answer, status, reason):
    text = said(answer(busy(status=status, reason="x")))
    assert text.startswith("This run does not show it, because ")
    assert reason in text


def test_each_library_is_answered_from_the_layouts_that_meet_the_needs(answer):
    probes = [overlapped(s, library=n, nodes=2, size_bytes=MIB) for n, s in (("A", 0.8), ("B", 0))]
    rows = [*busy(), *busy(nodes=1, total_us=7), *busy(library="B"), *probes]
    finding = answer(rows, needs={"nodes": 2, "offload": True})
    assert verdicts(finding) == ["gain", "cannot show"]
    assert [row["Time ratio"].split()[0] for row in records(finding)] == ["0.0172"]
    assert "With B, this machine cannot show it" in said(finding)


def test_an_answer_says_if_a_need_could_not_be_checked(answer):
    assert "no sound pww point" in said(answer(busy(), needs={"offload": True}))


def test_the_manual_s_example_is_a_study(tmp_path):
    (example,) = re.findall("```toml(.*?)```", (ROOT / "docs" / "studies.md").read_text(), re.S)
    (tmp_path / "mine.toml").write_text(example)
    study = files.load(Sweep, tmp_path / "mine.toml").study.model_dump()
    rows = [
        overlapped(share, op="iallreduce", nodes=2, size_bytes=size, **more)
        for size in (MIB // 4, MIB)
        for share, more in ((0.0, {}), (0.3, {"progress": "poll", "poll_interval_us": 20}))
    ]
    text = said(found(write_run(tmp_path, rows, study))["question-1"])
    assert text.startswith("With A (1 MiB), polling every 20 µs cuts the exposed time by 30%")


@pytest.mark.parametrize("name", STUDIES)
def test_a_shipped_study_names_its_source_and_its_hardware(name):
    study = files.load(Sweep, ROOT / "configs" / f"{name}.toml").study
    assert study.source and study.hardware
    assert f"`{name}`" in (ROOT / "docs" / "studies.md").read_text()


def test_a_run_keeps_its_study_and_a_resume_takes_new_questions(space):
    for ask, more in (("First?", ()), ("Second?", ("--resume",))):
        space.sweep("1", {"op": ["a", "b"]}, study={"title": "T", "question": [OPS | {"ask": ask}]})
        assert space.run(*more).status == 0
        study = json.loads((space.out / "run.json").read_text())["study"]
        assert [question["ask"] for question in study["question"]] == [ask]
    assert len(space.launched()) == 1
    assert next(iter(found(space.out).values())).question == "Second?"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"vary": "progres"}, "vary: unknown option 'progres'; did you mean 'progress'?"),
        ({"design": "A"}, "baseline and design are the same"),
        ({"design": ["b", "c"]}, "design: should be one value"),
        ({"design": "z"}, "no point of pww has op = z; its points have: a, b, c"),
        ({"benchmark": "pw"}, "no experiment runs 'pw'; did you mean 'pww'?"),
        ({"metric": "comm"}, "did you mean 'comm_us'?"),
        ({"metric": "target_cpu_us"}, "pww does not measure target_cpu_us"),
        ({"where": {"size": 7}}, "no point of pww has size = 7"),
        ({"where": {"size": "1..4"}}, "is a range"),
        ({"where": {"size": 9}}, "no pair of points with op a and b meets all the conditions"),
        ({"where": {"op": "a"}}, "op is the option that varies"),
        ({"needs": {"node": 2}}, "unknown key 'node'; did you mean 'nodes'?"),
        ({"design": "c"}, "the points with op a and c also differ in size"),
    ],
)
def test_a_bad_question_is_refused_before_any_launch(space, mistake, message):
    experiments = [
        {"benchmark": "pww", "op": ["a", "b"], "size": 1},
        {"benchmark": "pww", "op": "c", "size": 9},
    ]
    study = {"title": "T", "question": [OPS, OPS | mistake]}
    space.write("sweep.toml", {"study": study, "experiment": experiments})
    result = space.run()
    assert result.status == 2
    assert result.err.startswith("headway: sweep.toml: study.question 2: ")
    assert message in result.err
    assert not space.launched() and not space.out.exists()
