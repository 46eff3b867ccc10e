"""What the report says of a recorded program: on invented replays with known answers."""

import json
import shlex
import shutil
import time
from dataclasses import asdict
from statistics import median

import pytest

from headway_plot import actions, replays
from headway_plot.replays import sources, timeline
from headway_results import HeadwayError
from headway_results.traces import Trace
from support.answers import DRIFTS, records, said, verdicts, write_run
from support.invented import headway, options, point, write
from support.mpi import require_program
from support.process import run

LIBRARIES = {"mpich": "MPICH 4", "ompi": "Open MPI 4"}
POLL = {"progress": "poll", "poll_interval_us": 20}
THREAD = {"progress": "thread", "helper_core": "auto", "helper_wait": "backoff"}
STEP = [("MPI_Isend", 1, 0, 1), ("MPI_Waitall", 2, 51, 90), ("MPI_Allreduce", 3, 90, 100)]


def replay(total_us, library="mpich", **cells):
    """Of a program whose time is 600 µs if its messages are minimal."""
    usual = {"trace": "/gone/app.trace", "stretch_us": 1e3, "work_scale": 1, "progress": "none"}
    times = {"total_us": total_us, "ideal_us": 600, "work_us": 590, "comm_us": 400, "floor_us": 1}
    times |= {"recorded_us": 1000, "recorded_share": 0.5, "setting": library.partition("+")[2]}
    return point("replay", library, **usual | times | cells)


def site(function, offset, total_us, ideal_us=0, **cells):
    numbers = {"calls": 10, "recorded_us": total_us, "work_before_us": 100, "window_us": 0}
    numbers |= {"total_us": total_us, "ideal_us": ideal_us, "comm_us": total_us, "floor_us": 0}
    numbers["gap_us"] = 0
    numbers = {k: v * median(DRIFTS) if k.endswith("_us") else v for k, v in numbers.items()}
    where = {"function": function, "module": "/gone/app", "offset": offset}
    return {"library": "mpich", "progress": "none"} | where | numbers | cells


def trace(library="MPICH 4", steps=10):
    calls = [
        {"function": name, "module": "/gone/app", "offset": offset}
        | {"start_us": 1000 + 100 * step + start, "end_us": 1000 + 100 * step + end}
        for step in range(steps)
        for name, offset, start, end in STEP
    ]
    ranks = [{"work_us": 1000, "mpi_us": 1000, "timeline": calls}] * 2
    sites = [site(name, offset, 300) for name, offset, *_ in STEP]
    sites = [{k: v for k, v in each.items() if k != "total_us"} for each in sites]
    described = {"ranks": ranks, "sites": sites, "library": library, "whole": True}
    return Trace("/gone/app.trace", 0, described | {"obstacle": None})


def write_replays(directory, rows, sites=(), recorded_with="MPICH 4"):
    write_run(directory, rows)
    if sites:
        write(directory / "results.sites.csv", sites)
    for folder in ("traces", "contexts"):
        (directory / folder).mkdir()
    (directory / "traces" / "a.json").write_text(json.dumps(asdict(trace(recorded_with))))
    for at, label in enumerate({row["library"] for row in rows}):
        mpi = label.partition("+")[0]
        context = {"label": label, "library": LIBRARIES[mpi], "command": [f"/old/{mpi}/bench"]}
        context |= {"nodes": 1, "ranks": 2, "cores_per_rank": 1, "launch_line": f"run {label}"}
        (directory / "contexts" / f"{at}.context.json").write_text(json.dumps(context))
    return directory


def answers(*paths):
    programs = actions._read(options(*paths, command="report")).programs
    found = replays.answers(programs) + replays.launch_lines(programs)
    return {finding.name.removeprefix("replay-"): finding for finding in found}


def launch_line(found):
    return found["fastest"].statements[-1].command


def test_the_time_is_split_and_each_site_gets_its_cause(tmp_path):
    sites = [
        site("MPI_Waitall", 1, 200, window_us=300),
        site("MPI_Wait", 2, 120, window_us=5),
        site("MPI_Allreduce", 3, 100, 100),
        site("MPI_Bcast", 4, 80),
        site("MPI_File_write", 5, 0, gap_us=240),
    ]
    found = answers(write_replays(tmp_path, [replay(1000)], sites))
    assert "50% of its time computing, 10% waiting for other ranks and 40% on" in said(
        found["time"]
    )
    assert "20% of the time in calls that are not replayed" in said(found["time"])
    first, second, third, *_ = (statement.text for statement in found["sites"].statements)
    assert "MPI_Waitall at app+0x1 takes 20%" in first
    assert "30 µs of work, and the transfer alone takes 24 µs, but little" in first
    assert "post earlier" in second
    assert "10% of the time, nearly all of it waiting for other ranks" in third
    assert "/gone/app, which is not there now" in said(found["sites"])
    shares = [(row["Call"], row["Exposed transfer"]) for row in records(found["sites"])]
    assert shares[2:4] == [("MPI_Allreduce", "0%"), ("MPI_Bcast", "8.0%")]


@pytest.mark.slow
def test_waiting_that_would_only_move_is_not_called_a_saving(tmp_path):
    sites = [site("MPI_Waitall", 1, 600, window_us=300), site("MPI_Allreduce", 2, 0, 200)]
    text = said(answers(write_replays(tmp_path, [replay(1000)], sites))["sites"])
    assert "takes 60% of the time. Hiding its transfer would save at most 40%" in text
    assert "the ranks would wait for each other here, for 20%" in text
    sheets = replays.sheets(actions._read(options(tmp_path)).programs)
    (caption,) = (sheet.caption for sheet in sheets if sheet.name == "replay-sites")
    assert "Hiding every transfer would save at most 40%" in caption


def test_many_small_sites_are_summed_by_function(tmp_path):
    sites = [site("MPI_Send" if at % 4 else "MPI_Wait", at, 10) for at in range(40)]
    assert (
        "Together, the 40 sites of under 2% take 40%, with 30% in MPI_Send and 10% in MPI_Wait."
    ) in said(answers(write_replays(tmp_path, [replay(1000)], sites))["sites"])


@pytest.mark.parametrize("short", [{"ideal_us": 500}, {"work_us": 300}], ids=str)
def test_an_inconclusive_choice_that_has_no_sentence_is_named(tmp_path, short):
    unsure = replay(900, "ompi", flags="wrong-work", **short, **POLL)
    text = said(answers(write_replays(tmp_path, [replay(1000), unsure]))["choices"])
    assert "settle the result for ompi with polling every 20 µs" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "words"),
    [
        (replay(1000), "Perfect overlap would cut the time by 40%"),
        (replay(1000, comm_us=800), "Perfect overlap would cut the time by 20%"),
        (replay(612), "There is nothing to win"),
        (replay(9000, comm_us=8900), "There is nothing to win"),
        (replay(1000, flags="shared-core"), "This run cannot tell"),
    ],
)
def test_overlap_can_win_no_more_than_the_work_or_the_transfer(tmp_path, row, words):
    assert said(answers(write_replays(tmp_path, [row]))["choices"]).startswith(words)


def test_polling_is_advice_and_the_thread_is_a_launch_line(tmp_path):
    directory = tmp_path / "it's a run"
    (directory / "build" / "mpich").mkdir(parents=True)
    program = directory / "build" / "mpich" / "headway-exec"
    program.touch(0o755)
    rows = [replay(1000), replay(620, **POLL), replay(700, **THREAD), replay(1010, "ompi")]
    found = answers(write_replays(directory, rows))
    assert verdicts(found["choices"]) == ["gain", "gain", "no difference"]
    assert "Polling every 20 µs cuts the time by 38%" in said(found["choices"])
    assert "fastest is mpich with Headway's thread. It cuts the time by 30%" in said(
        found["fastest"]
    )
    assert "Changing the program would gain more" in said(found["fastest"])
    words = ["run", "mpich", str(program), "--progress", "thread", "./PROGRAM", "ARGUMENTS"]
    assert shlex.split(launch_line(found)) == words


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "label", "words"),
    [
        ([replay(700, "mpich+eager"), replay(800, "ompi")], "mpich+eager", "by 30%"),
        ([replay(700, "mpich+eager"), replay(600, "ompi")], "ompi", "build the program with Open"),
        ([replay(700, "mpich+eager"), replay(690, "ompi")], "mpich+eager", "takes less to change"),
        ([replay(980, "mpich+eager"), replay(1200, "ompi")], "mpich+a", "No setting is measurably"),
        ([replay(500, "mpich+async", flags="shared-core")], "mpich+a", "mpich+async, is left out"),
        ([replay(700, "ompi", launches_failed=1, reason="hung")], "mpich+a", "run: ompi (hung)"),
        ([replay(1, "ompi", status="skipped", reason="no")], "mpich+a", "Not measured: ompi (no)"),
        (
            [replay(700, "ompi"), replay(9, "ompi", work_scale=2, status="failed")],
            "mpich+a",
            "Never",
        ),
        ([replay(700, "mpich+a", **THREAD | {"helper_wait": "spin"})], "mpich+a", "no other way"),
        ([replay(600, "mpich+a", **POLL)], "mpich+a", "There is no other way to launch"),
        (
            [replay(900, "ompi", ideal_us=500, flags="wrong-work")],
            "mpich+a",
            "ompi, is inconclusive",
        ),
    ],
)
def test_the_launch_line_is_of_a_setting_that_is_shown_to_be_faster(tmp_path, others, label, words):
    found = answers(write_replays(tmp_path, [replay(1000, "mpich+a"), *others]))
    assert launch_line(found) == f"run {label} ./PROGRAM ARGUMENTS"
    assert words in said(found["fastest"])


@pytest.mark.slow
def test_the_baseline_is_the_library_of_the_recording(tmp_path):
    rows = [replay(1000), replay(800, "ompi")]
    found = answers(write_replays(tmp_path, rows, recorded_with="Open MPI 4"))
    assert [row["Answer"] for row in records(found["choices"])] == ["baseline", "loss"]
    assert launch_line(found).startswith("run ompi ")


def test_one_launch_shows_what_it_saw_but_gives_no_verdict(tmp_path):
    found = answers(write(tmp_path / "bare.csv", [replay(1000), replay(620, **POLL)]))
    assert verdicts(found["choices"]) == ["inconclusive"]
    assert "was 38% less (95% interval over its rounds: 40% less to 36%" in said(found["choices"])
    assert "--trace /gone/app.trace" in found["choices"].statements[-1].command
    assert "There is no timeline" in said(found["time"])
    assert "fastest" not in found


@pytest.mark.slow
def test_a_rank_that_ends_early_is_waiting(tmp_path):
    sites = [site("MPI_Send", 1, 0, work_before_us=450 * median(DRIFTS))]
    found = answers(write_replays(tmp_path, [replay(600)], sites))
    assert "75% of its time computing, 25% waiting" in said(found["time"])


@pytest.mark.slow
@pytest.mark.parametrize("other", [{"recorded_us": 1001}, {"recorded_from_us": 7}], ids=str)
def test_two_recordings_with_one_path_are_two_programs(tmp_path, other):
    first = write(tmp_path / "a.csv", [replay(1000)])
    second = write(tmp_path / "b.csv", [replay(100, "ompi", **other)])
    tables = [finding.tables for name, finding in answers(first, second).items() if "choi" in name]
    assert [len(table.rows) for (table,) in tables] == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "message"),
    [({"calls": 0}, "line 2: a number is missing"), ({"total_us": "x"}, "total_us 'x' is not a")],
)
def test_damaged_call_sites_are_refused(tmp_path, cells, message):
    write_replays(tmp_path, [replay(1000)], [site("MPI_Wait", 1, 5) | cells])
    with pytest.raises(HeadwayError, match=message):
        answers(tmp_path)


def test_a_timeline_holds_whole_steps():
    steps = timeline.steps_of(trace())
    assert steps.ends_us == [400, 400]
    assert sum(call.address[0] == "MPI_Waitall" for call in steps.calls) == 2 * 4
    assert len(timeline.steps_of(trace(steps=1)).calls) == 2 * 3
    assert timeline.steps_of(trace(steps=0)) is None


@pytest.mark.slow
def test_both_renderers_draw_a_replay_with_the_users_words(tmp_path):
    require_program("gnuplot")
    write_replays(tmp_path, [replay(1000), replay(700, **THREAD)], [site("MPI_Wait", 1, 400)])
    headway("plot", tmp_path, "--renderer=both", "--format=svg", "--label=mpich=As it is")
    for folder in ("figures", "gnuplot"):
        drawn = {file.stem for file in (tmp_path / folder).glob("*.svg")}
        assert drawn == {f"replay-{kind}" for kind in ("split", "gain", "sites", "timeline")}
    assert "As it is" in (tmp_path / "gnuplot" / "replay-split.svg").read_text()


def test_a_line_is_given_only_where_it_is_right(tmp_path):
    source, module = tmp_path / "a b.c", tmp_path / "a b"
    source.write_text("\n\nint main(void) { return 0; }\n")
    run(["cc", "-g", source, "-o", module])
    (offset,) = (
        int(s.split()[0], 16)
        for s in run(["nm", module]).stdout.splitlines()
        if s.endswith(" main")
    )

    def located(recorded_s):
        (place,), note = sources.locate(str(module), [offset], recorded_s)
        return place.short, note

    now_s, bare = time.time(), f"a b+{offset:#x}"
    assert located(now_s) == ("a b.c:3", "")
    assert located(now_s - 60)[0] == bare
    assert "has changed since the recording" in located(now_s - 60)[1]
    for spoil, words in (
        (lambda: run(["strip", "-g", module]), "has no debug information"),
        (lambda: shutil.copy(source, module), "addr2line could not read"),
        (module.unlink, "is not there now"),
    ):
        spoil()
        short, note = located(time.time())
        assert short == bare
        assert words in note
