"""headway-bench replay."""

import shutil
from collections import Counter

import pytest

from support.mpi import read_rows
from support.rows import cells
from support.traces import record

ONCE = ("--rounds", 1, "--budget", 0)


def replay(mpi, trace, *arguments, **options):
    return mpi.bench("replay", "--trace", trace, *arguments, **options)


def verified(done):
    return cells(done.rows, "status", "verified", "reason") == {("ok", "true", "")}


def logged(path):
    return {"layer": "log_calls", "env": {"LOG_CALLS": path}}


def assert_same_calls(recorder, player, folder, seed, ranks, *more):
    """The layer sees the program, and then the replay, through PMPI."""
    trace, program, played = folder / "trace", folder / "program", folder / "played"
    record(recorder, trace, "random_program", seed, 80, *more, ranks=ranks, **logged(program))
    assert verified(replay(player, trace, *ONCE, "--stretch", "60s", ranks=ranks, **logged(played)))
    for rank in range(ranks):
        calls = (folder / f"program.{rank}").read_text()
        assert calls.count("\n") > 60
        assert calls in (folder / f"played.{rank}").read_text(), f"rank {rank}"


@pytest.mark.parametrize(
    "ranks", [3, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 5, 12))]
)
def test_a_random_program_is_replayed_call_for_call(any_mpi, tmp_path, ranks):
    assert_same_calls(any_mpi, any_mpi, tmp_path, 100 + ranks, ranks)


def test_the_calls_of_mpi_4_are_replayed(mpich, tmp_path):
    assert_same_calls(mpich, mpich, tmp_path, 7, 2, "mpi4")


@pytest.mark.slow
def test_a_trace_replays_on_another_library_and_between_any_cuts(mpich, openmpi, tmp_path):
    for recorder, player in [(mpich, openmpi), (openmpi, mpich)]:
        trace = tmp_path / recorder.name
        record(recorder, trace, "random_program", 5, 200)
        done = replay(player, trace, *ONCE, "--stretch", "50us,400us,3ms,60s")
        assert verified(done)
        assert float(done.rows[0]["recorded_share"]) < 1 == float(done.rows[-1]["recorded_share"])


@pytest.mark.slow
def test_recording_changes_no_result(any_mpi, tmp_path):
    plain = any_mpi.program("random_program", 9, 200, ranks=3).stdout
    assert record(any_mpi, tmp_path, "random_program", 9, 200, ranks=3).stdout == plain


def sites(mpi, trace, *arguments):
    table = trace / "out.csv"
    mpi.launch(mpi.build(), "replay", "--trace", trace, "--csv", table, *arguments)
    found = read_rows(trace / "out.sites.csv")
    return read_rows(table), {(int(row["point"]), row["function"]): row for row in found}


def test_marks_choose_the_stretch_across_posted_receives_and_a_lock(mpi, tmp_path):
    record(mpi, tmp_path, "recorded", "ahead", 30)
    rows, found = sites(mpi, tmp_path, *ONCE, "--progress", "none,poll,thread")
    assert cells(rows, "status", "verified") == {("ok", "true")}
    assert {float(found[point, "MPI_Put"]["calls"]) for point in range(3)} == {5}
    assert float(found[0, "MPI_Win_flush"]["polls_us"]) == 0
    assert float(found[1, "MPI_Win_flush"]["polls_us"]) > 0


@pytest.fixture(scope="module")
def flushing(any_mpi, tmp_path_factory):
    trace = tmp_path_factory.mktemp("flushing")
    record(any_mpi, trace, "recorded", "flushing", 10)
    return trace


def test_no_cut_parts_a_one_sided_call_from_its_completion(any_mpi, flushing):
    (row,), _ = sites(any_mpi, flushing, *ONCE)
    calls = Counter()
    for site in read_rows(flushing / "out.sites.csv"):
        calls[site["function"]] += float(site["calls"])
    assert calls["MPI_Put"] == calls["MPI_Win_flush_local"] == calls["MPI_Win_flush"] == 5
    assert calls["MPI_Rget"] == calls["MPI_Wait"] == 6
    assert "fixed-order" not in row["flags"]


@pytest.mark.parametrize("call", ["Put", "Rget"])
def test_a_lost_access_is_found_though_the_next_is_the_same(any_mpi, flushing, call):
    placement = {"layer": "short_transfer", "env": {"SHORTEN": call, "ONLY_CALL": 2}}
    (row,) = replay(any_mpi, flushing, *ONCE, check=False, **placement).rows
    assert (row["status"], "wrong data" in row["reason"]) == ("failed", True)
    assert f"MPI_{call}" in row["reason"]


def test_a_spin_on_gets_is_flagged_and_making_a_window_keeps_its_time(any_mpi, tmp_path):
    record(any_mpi, tmp_path, "recorded", "watching", 3)
    (row,), found = sites(any_mpi, tmp_path, *ONCE)
    assert "fixed-order" in row["flags"]
    making = found[0, "MPI_Win_allocate"]
    assert 0 < float(making["gap_us"]) <= float(making["recorded_us"])


@pytest.mark.slow
def test_failed_tests_are_repeated_unless_they_were_a_wait(any_mpi, tmp_path):
    def replayed_tests(case, ranks):
        trace = tmp_path / case
        made = record(any_mpi, trace, "recorded", case, 50000, ranks=ranks).stdout
        placement = logged(trace / "log")
        placement["env"]["LOG_TESTS"] = 1
        replay(any_mpi, trace, *ONCE, ranks=ranks, **placement)
        return made, (trace / "log.0").read_text().count("Test ")

    # A replay makes at least six passes.
    assert replayed_tests("spinning", 1)[1] > 6 * 50000
    made, replayed = replayed_tests("awaiting", 2)
    assert replayed < 6 * int(made) / 2


def test_a_message_that_nobody_received_is_left_out(any_mpi, tmp_path):
    record(any_mpi, tmp_path, "recorded", "unreceived")
    assert verified(replay(any_mpi, tmp_path, *ONCE))


def test_isendrecv_is_replayed_with_what_its_wildcards_matched(mpich, tmp_path):
    record(mpich, tmp_path, "recorded", "wildcards", 12)
    assert verified(replay(mpich, tmp_path, *ONCE))


@pytest.mark.slow
def test_a_replay_that_misses_its_recorded_time_says_so(mpich, openmpi, tmp_path):
    """The program is a few calls, and its time that of a layer which the replay lacks."""
    slowed = {"layer": "short_transfer", "env": {"DELAY_PUT_MS": 30}}
    record(openmpi, tmp_path, "recorded", "flushing", 10, **slowed)

    def flagged(mpi, *options, **placement):
        rows = replay(mpi, tmp_path, *ONCE, *options, **placement).rows
        return ["unlike-recording" in row["flags"] for row in rows]

    assert flagged(openmpi, "--work-scale", "1,0.5") == [True, False]
    assert flagged(mpich) == [False]
    assert flagged(openmpi, ranks=(1, 1)) == [False]


def test_no_cut_crosses_a_collective_in_flight(any_mpi, tmp_path):
    record(any_mpi, tmp_path, "recorded", "pipelined", 40)
    _, found = sites(any_mpi, tmp_path, *ONCE, "--stretch", "2ms")
    assert float(found[0, "MPI_Ibarrier"]["calls"]) == 40


@pytest.mark.slow
def test_waiting_for_a_late_rank_is_found_at_its_call_and_scales(any_mpi, tmp_path):
    record(any_mpi, tmp_path, "recorded", "late", 10)
    (whole, tenth), found = sites(
        any_mpi, tmp_path, "--work-scale", "1,0.1", "--budget", 0, "--rounds", 3
    )
    assert float(tenth["work_us"]) < float(whole["work_us"]) / 3
    assert float(whole["floor_us"]) < float(whole["ideal_us"]) / 3
    # One of two ranks waits for 2 ms in each of 10 steps.
    assert float(found[0, "MPI_Barrier"]["ideal_us"]) > 4000
    assert float(found[0, "MPI_Barrier"]["work_before_us"]) > 19900


@pytest.mark.parametrize(
    ("case", "ranks", "message"),
    [
        ("loop", 3, "is a trace of 2 ranks, and this launch has 3"),
        ("only_probed", 2, "from rank 0 to rank 1 do not match"),
    ],
)
def test_a_trace_is_refused_before_anything_runs(any_mpi, tmp_path, case, ranks, message):
    record(any_mpi, tmp_path, "recorded", case)
    done = replay(any_mpi, tmp_path, ranks=ranks, check=False)
    assert (done.returncode, done.rows, done.stderr.count(message)) == (2, [], 1)


@pytest.fixture(scope="module")
def stored(openmpi, tmp_path_factory):
    trace = tmp_path_factory.mktemp("stored")
    record(openmpi, trace, "recorded", "unsafe", 2000)
    return trace


def test_a_cut_trace_is_refused(openmpi, stored, tmp_path):
    file = shutil.copytree(stored, tmp_path / "cut") / "rank-1.trace"
    file.write_bytes(file.read_bytes()[:-1])
    done = replay(openmpi, file.parent, check=False)
    assert (done.returncode, "rank 1's trace ends before MPI_Finalize" in done.stderr) == (2, True)


def test_traces_of_two_runs_are_kept_apart(openmpi, stored, tmp_path):
    other = tmp_path / "other"
    record(openmpi, other, "recorded", "unreceived")
    rows = replay(openmpi, stored, "--trace", other, *ONCE, "--work-scale", "1,0.5").rows
    assert len(cells(rows, "trace", "recorded_us")) == len(cells(rows, "recorded_us")) == 2
    shutil.copy(stored / "rank-1.trace", other)
    done = replay(openmpi, other, check=False)
    assert (done.returncode, done.stderr.count("rank-1.trace is from another run")) == (2, 1)


def test_a_stall_names_the_call_of_each_rank(openmpi, stored):
    unbuffered = {"OMPI_MCA_btl_vader_eager_limit": 512, "OMPI_MCA_btl_sm_eager_limit": 512}
    done = replay(openmpi, stored, "--stall-limit", "200ms", env=unbuffered, check=False)
    assert done.returncode != 0
    for rank in (0, 1):
        assert f"rank {rank} has waited for 0.2 s in call 1, MPI_Send at recorded+" in done.stderr


def test_wrong_data_fails_the_row(any_mpi, tmp_path):
    record(any_mpi, tmp_path, "random_program", 5, 200)
    placement = {"layer": "short_transfer", "env": {"SHORTEN": "Allreduce"}}
    (row,) = replay(any_mpi, tmp_path, *ONCE, "--stretch", "60s", check=False, **placement).rows
    assert (row["status"], "wrong data" in row["reason"]) == ("failed", True)
    assert "MPI_Allreduce" in row["reason"]


def test_a_trace_must_be_named(any_mpi):
    done = any_mpi.direct("replay", check=False)
    assert (done.returncode, "replay needs --trace" in done.stderr) == (2, True)
