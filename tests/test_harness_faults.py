"""A crash or a hang costs only its point, and --resume runs exactly what is missing."""

import errno
import json
import shutil
import signal
import subprocess

import pytest

from headway.running import failure_limits, prepared
from headway.storage import directory
from headway.storage.results_file import write_results
from headway.system import build

pytest_plugins = ["support.harness"]

#: Hangs are found by waiting, so this is paid for each. The fake writes its rows at once.
TIMEOUT = "0.25s"


def faulty(space, faults, **variables):
    space.site({"fake": space.library(FAULTS=faults, **variables)})


def test_launches_are_repeated_and_merged(space):
    space.sweep(launches=3)
    result = space.run()
    assert result.status == 0
    assert "4 ok, 0 skipped, 0 failed, 0 timed out" in result.out
    assert space.launched() == ["1,2,3,4"] * 3
    assert space.column("comm_us") == ["1", "2", "3", "4"]
    assert space.column("launches_ok") == ["3"] * 4
    assert space.column("samples") == ["3000"] * 4


@pytest.mark.parametrize("fault", ["crash", "tear"])
def test_a_crash_costs_only_its_point(space, fault):
    faulty(space, f"{fault}:2")
    result = space.run()
    assert result.status == 1
    assert space.column("status") == ["ok", "failed", "ok", "ok"]
    assert space.launched() == ["1,2,3,4", "3,4"]
    row = space.rows()[1]
    assert (row["reason"], row["comm_us"]) == ("ended by SIGKILL", "")
    record = json.loads((space.out / row["log"]).with_name("launch.json").read_text())
    assert record["repeat"] in result.out
    subprocess.run(["bash", "-c", record["repeat"] + " --csv again.csv"], capture_output=True)
    assert space.launched()[-1] == "2"


def test_a_hang_is_ended_with_all_its_processes(space):
    space.sweep(timeout=TIMEOUT)
    faulty(space, "hang:3")
    assert space.run().status == 1
    assert space.column("status") == ["ok", "ok", "timeout", "ok"]
    assert space.hangs()
    space.wait_until(lambda: not space.survivors())


def test_a_hang_after_the_last_row_loses_nothing(space):
    space.sweep(timeout=TIMEOUT)
    faulty(space, "linger")
    assert space.run().status == 0
    assert space.column("status") == ["ok"] * 4


def test_a_series_that_keeps_timing_out_is_dropped_but_for_what_worked(space):
    space.sweep("1..7", timeout=TIMEOUT, launches=2)
    faulty(space, " ".join(f"hang:{size}" for size in range(3, 8)))
    assert "dropped" in space.run().out
    assert space.launched()[-1] == "1,2"
    assert space.column("launches_ok") == ["2", "2", "0", "0", "0", "0", "0"]
    assert [reason.startswith("dropped") for reason in space.column("reason")[4:]] == [0, 1, 1]


def test_a_library_that_always_hangs_does_not_hold_up_the_others(space, monkeypatch):
    monkeypatch.setattr(failure_limits, "LIBRARY_TIMEOUTS", 2)
    space.sweep("1", {"op": list("abcdefgh")}, timeout=TIMEOUT)
    space.site({"bad": space.library(FAULTS="hang:all"), "good": space.library()})
    assert space.run().status == 1
    assert space.column("status", "bad") == ["timeout"] * 8
    assert space.column("status", "good") == ["ok"] * 8
    assert len(space.launched()) == 3


@pytest.mark.parametrize(
    ("variables", "keys", "status", "cause"),
    [
        ({"FAULTS": "start"}, {"start_timeout": 0.1}, "timeout", "did not start within 0.1 s"),
        ({"FAULTS": "refuse"}, {}, "failed", "exit status 1: headway-bench: not today"),
        ({"CONTEXT": '{"nodes": 2}'}, {}, "failed", "launcher gave 2 ranks on 2 nodes"),
        ({"CONTEXT": '{"latency_us": 30}'}, {"max_latency_us": 5}, "failed", "latency is 30 us"),
        ({}, {"min_bandwidth_mb_s": 2e4}, "failed", "bandwidth is 10000 MB/s"),
    ],
)
def test_a_launch_that_is_not_as_asked_gives_no_numbers(space, variables, keys, status, cause):
    space.sweep(launches=5)
    space.site({"fake": space.library(**variables)}, **keys)
    assert space.run().status == 1
    assert len(space.launched()) <= failure_limits.EXPERIMENT_STARTS
    assert {(row["status"], row["comm_us"]) for row in space.rows()} == {(status, "")}
    assert cause in space.rows()[0]["reason"]

    space.sweep()
    space.site()
    space.run("--resume")
    assert space.column("status") == ["ok"] * 4


def test_one_failed_start_is_tried_again(space):
    faulty(space, "refuse", ONCE="once")
    assert space.run().status == 0


def test_good_launches_outvote_a_crash_but_not_wrong_data(space):
    space.sweep(launches=3)
    faulty(space, "corrupt:1 crash:2 ", ONCE="once")
    assert space.run().status == 1
    corrupt, crashed, *_ = space.rows()
    assert (corrupt["status"], corrupt["reason"], corrupt["comm_us"]) == (
        "failed",
        "wrong data",
        "",
    )
    assert (crashed["status"], crashed["launches_ok"], crashed["launches_failed"]) == (
        "ok",
        "2",
        "1",
    )
    assert crashed["reason"] == "1 launch failed: ended by SIGKILL"


def test_a_skipped_point_is_launched_once(space):
    space.sweep(launches=2)
    faulty(space, "skip:2")
    assert space.run().status == 0
    assert space.launched() == ["1,2,3,4", "1,3,4"]


def test_a_run_that_measured_nothing_has_failed(space):
    faulty(space, "skip:all")
    result = space.run()
    assert (result.status, space.column("status")) == (1, ["skipped"] * 4)
    assert "Nothing was measured" in result.out


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"format_version": 99}', "has results format 99"),
        ("{}", "not the manifest"),
        ("{", "not valid"),
    ],
)
def test_resume_refuses_an_unknown_format(space, manifest, message):
    space.run()
    (space.out / "run.json").write_text(manifest)
    result = space.run("--resume", "--launches", "2")
    assert (result.status, len(space.launched())) == (2, 1)
    assert message in result.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_resume_runs_exactly_what_is_missing(space, number):
    space.sweep(launches=2)
    faulty(space, "hang:3", ONCE="once")
    with space.start() as harness:
        try:
            space.wait_until(space.hangs)
            assert "another run is writing" in space.run("--resume").err
        finally:
            harness.send_signal(number)
    if number != signal.SIGKILL:
        assert harness.returncode == 128 + number
        assert space.column("status") == ["ok", "ok", "missing", "missing"]
        assert "2 are missing" in space.headway("report", space.out, "--max-figures=1").out
    assert space.headway("run", "--resume", "--out", space.out).status == 0
    assert space.launched() == ["1,2,3,4", "3,4", "1,2,3,4"]
    assert space.column("launches_ok") == ["2"] * 4
    space.wait_until(lambda: not space.survivors())


def test_a_full_disk_is_not_blamed_on_a_point(space, monkeypatch):
    def full(_directory):
        raise OSError(errno.ENOSPC, "No space left on device")

    faulty(space, "tear:3", ONCE="once")
    with monkeypatch.context() as patch:
        patch.setattr(directory.RunDirectory, "check_space", full)
        assert "No space left on device" in space.run().err
    assert space.run("--resume").status == 0
    assert space.launched() == ["1,2,3,4", "3,4"]
    assert space.column("samples") == ["1000"] * 4


def test_failures_are_run_again_only_on_request(space):
    faulty(space, "crash:2", ONCE="once")
    space.run()
    assert space.run("--resume").status == 1
    assert space.run("--resume", "--retry-failed").status == 0
    assert space.launched() == ["1,2,3,4", "3,4", "2"]


def test_no_retry_replaces_wrong_data(space):
    faulty(space, "corrupt:2 crash:3", ONCE="once")
    space.run()
    result = space.run("--resume", "--retry-failed", "--launches", "3")
    assert (result.status, space.column("status")) == (1, ["ok", "failed", "ok", "ok"])
    assert space.launched()[2] == "3"
    assert "--retry-failed" not in result.out
    assert space.rows()[1]["reason"] == "wrong data"


def test_wrong_data_that_an_earlier_release_retried_comes_back(space):
    faulty(space, "corrupt:2", ONCE="once")
    space.sweep(launches=2)
    space.run()
    retry = space.out / "launches/n1-00002/launch.json"
    retry.write_text(json.dumps(json.loads(retry.read_text()) | {"repetition": 1}))
    assert space.run("--resume").status == 1
    assert space.column("status") == ["ok", "failed", "ok", "ok"]


NODE = {"cpu": "EPYC 7763", "network_devices": ["mlx5_0", "eth0"], "hosts": ["n1"]}
NODE["node_hardware"] = [dict(NODE), dict(NODE)]


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"cpu": "Xeon 8480"}, "its CPU is Xeon 8480, where the run's was EPYC 7763"),
        ({"network_devices": ["eth0"]}, "its network adapter is none, where the run's was mlx5"),
        ({"node_hardware": [NODE, NODE | {"cpu": "Xeon"}]}, "1 of Xeon (network adapter: mlx5)"),
        ({"hosts": ["n2"], "network_devices": ["mlx5_1", "eno1", "veth7"], "kernel": "7"}, ""),
    ],
)
def test_resume_takes_only_nodes_of_the_same_kind(space, monkeypatch, other, named):
    monkeypatch.setenv("CONTEXT", json.dumps(NODE))
    space.run()
    monkeypatch.setenv("CONTEXT", json.dumps(NODE | other))
    result = space.run("--resume", "--launches", "2")
    assert named in result.err
    assert (result.status, space.column("launches_ok")[0]) == ((2, "1") if named else (0, "2"))
    monkeypatch.setenv("CONTEXT", json.dumps(NODE))
    assert space.run("--resume", "--launches", "2").status == 0
    assert (space.column("samples"), space.column("reason")) == (["2000"] * 4, [""] * 4)


def test_a_run_goes_on_with_its_own_program(space):
    space.run()
    space.bench.write_text("#!/bin/false")
    result = space.run("--resume", "--launches", "2")
    assert (result.status, space.column("launches_ok")) == (0, ["2"] * 4)
    assert "goes on with its own copy" in result.err


def test_results_without_their_launches_are_not_written_over(space):
    space.run()
    before = space.rows()
    shutil.rmtree(space.out / "launches")
    assert "not the launches" in space.run("--resume").err
    assert space.rows() == before


@pytest.mark.parametrize("command", ["report", "plot", "compare"])
def test_a_newer_format_is_refused(space, command):
    space.run()
    (space.out / "run.json").write_text('{"format_version": 3}')
    launch = space.out / "launches/n1-00001"
    (launch / "rows.context.json").write_text('{"format_version": 3}')
    for path in (space.out, space.out / "results.csv", launch / "rows.csv"):
        result = space.headway(command, path)
        assert (result.status, "format 3" in result.err, "upgrade" in result.err) == (2, True, True)


def test_a_finished_run_takes_more_sizes_launches_and_libraries(space):
    space.sweep("2..3")
    space.run()
    space.sweep("1..3", launches=2)
    space.site({"fake": space.library(), "new": space.library()})
    assert space.run("--resume").status == 0
    assert sorted(space.launched()) == ["1", "1,2,3", "1,2,3", "1,2,3", "2,3"]
    assert space.column("comm_us") == ["1", "2", "3"] * 2
    assert space.column("launches_ok") == ["2"] * 6


def test_launches_that_a_smaller_site_cannot_make_are_reported_missing(space):
    space.sweep(nodes=2)
    space.site(hosts=["a", "b"])
    space.run()
    space.site(hosts=["a"])
    result = space.run("--resume", "--launches", "2")
    assert (result.status, space.column("launches_ok")) == (1, ["1"] * 4)
    assert "missing for 4 points" in result.out


def test_a_narrower_sweep_throws_no_row_away(space):
    space.run()
    space.sweep("2")
    space.site({"other": space.library()})
    space.run("--resume")
    assert sorted(space.column("size_bytes", "fake")) == ["1", "2", "3", "4"]


def append(path):
    with path.open("a") as file:
        file.write("\n")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda space: append(space.out / "build/fake/headway-bench"), "measured: program"),
        (lambda space: space.site({"fake": space.library(X="1")}), "measured: env"),
        (lambda space: space.sweep(options={"budget": "2ms"}), "budget has changed"),
    ],
)
def test_resume_refuses_to_mix(space, change, named):
    space.run()
    before = (space.out / "sweep.toml").read_text(), space.rows()
    change(space)
    result = space.run("--resume", "--launches", "2")
    assert (result.status, len(space.launched())) == (2, 1)
    assert named in result.err
    assert ((space.out / "sweep.toml").read_text(), space.rows()) == before


@pytest.mark.parametrize("table", ["experiment", "options"])
def test_resume_refuses_a_changed_matrix(space, table):
    matrix = space.path / "a.mtx"
    matrix.write_text("before")
    space.sweep(**{table: {"matrix": matrix.name}})
    space.run()
    again = ["run", "--resume", "--out", space.out, "--launches"]
    assert space.headway(*again, "2").status == 0
    matrix.write_text("after")
    result = space.headway(*again, "3")
    assert (result.status, len(space.launched())) == (2, 2)
    assert f"{matrix} has changed" in result.err


@pytest.mark.parametrize("keeps_old", [False, True])
@pytest.mark.parametrize("recorded", [True, False])
def test_resume_refuses_an_upgraded_library(space, monkeypatch, keeps_old, recorded):
    """Launches of results format 1 have not recorded which file the link led to."""
    link = space.path / "libmpi.so.40"
    monkeypatch.setattr(build, "loaded_library", lambda *_: str(link.resolve()))
    space.site({"fake": space.library(CONTEXT=json.dumps({"library_path": str(link)}))})
    old, new = link.with_suffix(".40.1"), link.with_suffix(".40.2")
    old.write_text("old")
    link.symlink_to(old)
    assert space.run().status == 0
    before = space.rows()
    new.write_text("new")
    link.unlink()
    link.symlink_to(new)
    if not keeps_old:
        old.unlink()
    if not recorded:
        record = space.out / "launches/n1-00001/launch.json"
        record.write_text(record.read_text().replace("loaded_library", "unknown"))
    cause = "link to the MPI library" if keeps_old and not recorded else "measured: MPI library"
    assert cause in space.run("--resume").err
    assert (space.rows(), len(space.launched())) == (before, 1)


def test_programs_of_two_versions_are_refused(space):
    other = space.path / "other-bench"
    other.write_text(space.bench.read_text().replace('"samples"]', '"samples", "work_us"]'))
    other.chmod(0o755)
    space.site({"a": space.library(), "b": space.library() | {"bench": str(other)}})
    assert "of b has other columns than that of a" in space.run().err
    other.write_text("#!/bin/sh")
    space.site({"b": space.library() | {"bench": str(other)}})
    assert "is not a headway-bench" in space.run().err
    assert not space.out.exists()


def test_a_signal_during_the_last_merge_leaves_the_results_whole(space, monkeypatch):
    def interrupted_once(*arguments):
        if space.launched():
            monkeypatch.setattr(prepared, "write_results", write_results)
            signal.raise_signal(signal.SIGTERM)
        return write_results(*arguments)

    monkeypatch.setattr(prepared, "write_results", interrupted_once)
    assert (space.run().status, space.column("status")) == (128 + signal.SIGTERM, ["ok"] * 4)


def test_resume_refuses_a_variable_from_the_shell(space, monkeypatch):
    space.run()
    monkeypatch.setenv("MPIR_CVAR_ASYNC_PROGRESS", "1")
    assert "measured: MPI variables" in space.run("--resume").err


def test_nothing_is_replaced(space):
    space.out.mkdir()
    (space.out / "results.csv").write_text("mine")
    assert "holds files" in space.run().err
    (space.out / "results.csv").unlink()
    space.run()
    assert "add --resume" in space.run().err
    assert len(space.launched()) == 1
