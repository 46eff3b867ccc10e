"""A launch of headway-bench: its files, its context record, and what it refuses."""

import csv
import os

import pytest

from support.mpi import read_rows, require

QUICK = ("--rounds", "2", "--budget", "0")
ONE_POINT = ("pww", "--size", "8", *QUICK)


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("headway-bench:")]


def test_a_mistake_gets_one_message_from_one_rank(mpi):
    done = mpi.bench("pww", "--op", "isned", ranks=3, check=False)
    assert done.returncode != 0
    assert len(messages(done)) == 1
    assert "did you mean 'isend'" in messages(done)[0]


def test_too_few_ranks_are_refused(any_mpi):
    done = any_mpi.bench("pww", ranks=1, check=False)
    assert done.returncode != 0
    assert "needs at least 2 ranks" in messages(done)[0]


def test_another_librarys_launcher_is_named(mpich, openmpi):
    for built, launcher, named in [(mpich, openmpi, "Open MPI's"), (openmpi, mpich, "of MPICH")]:
        done = launcher.launch(built.build(), *ONE_POINT, check=False)
        assert done.returncode != 0
        (message,) = messages(done)
        assert "wrong launcher" in message
        assert named in message


def test_no_file_is_replaced_or_left_behind_by_a_refusal(any_mpi, tmp_path):
    kept, table = tmp_path / "kept.csv", tmp_path / "new.csv"
    kept.write_text("precious")
    for options, said in [
        (("--csv", kept), "exists"),
        (("--csv", table, "--raw", kept), "exists"),
        (("--csv", kept, "--force", "--raw", tmp_path / "no" / "raw.csv"), "cannot write"),
    ]:
        done = any_mpi.launch(any_mpi.build(), *ONE_POINT, *options, check=False)
        assert done.returncode != 0
        assert said in messages(done)[0]
        assert "comm_us" not in done.stdout
        assert [path.name for path in tmp_path.iterdir()] == ["kept.csv"]
        assert kept.read_text() == "precious"

    any_mpi.launch(any_mpi.build(), *ONE_POINT, "--csv", kept, "--force")
    assert [row["status"] for row in read_rows(kept)] == ["ok"]


def test_a_full_disk_is_an_error(any_mpi):
    done = any_mpi.launch(any_mpi.build(), *ONE_POINT, "--csv", "/dev/full", check=False)
    assert done.returncode != 0
    assert "No space left" in done.stderr


def test_context_describes_the_launch_and_keeps_no_secret(mpi):
    label = '=SUM(1,"2")'
    env = {"UCC_TLS": "ucp", "UCX_API_TOKEN": "hunter2", "PRIVATE": "hunter2"}
    done = mpi.bench(*ONE_POINT, "--library", label, env={**env, "LOADEDMODULES": "gcc/12"})
    context = done.context
    assert done.rows[0]["library"] == "'" + label
    assert (context["format_version"], context["ranks"], context["nodes"]) == (2, 2, 1)
    assert label in context["command"]
    assert context["modules"] == "gcc/12"
    assert context["environment"]["UCC_TLS"] == "ucp"
    assert "hunter2" not in str(context)
    assert context["library"].split()[-1] in context["library_version"]
    assert os.path.exists(context["library_path"])
    assert context["latency_us"] > 0
    assert "lo" in context["network_devices"]
    assert all(context[key] for key in ("commit", "compiler", "flags", "cpu", "hosts"))

    require(len(os.sched_getaffinity(0)) > 1, "binding needs two cores")
    cores = [thread["cores"] for thread in context["threads"] if thread["name"] == "main"]
    assert len({int(core) for core in cores}) == 2
    assert context["shared_cores"] is False


def test_ranks_on_one_core_are_flagged(any_mpi):
    core = str(min(os.sched_getaffinity(0)))
    done = any_mpi.launch("taskset", "-c", core, any_mpi.build(), *ONE_POINT)
    assert "shared-core: A rank or thread did not have a core" in done.stdout


def test_raw_samples_reproduce_the_row(any_mpi, tmp_path):
    raw = tmp_path / "raw.csv"
    (row,) = any_mpi.bench(
        "pww", "--size", "64K", "--rounds", "4", "--budget", "0", "--raw", raw
    ).rows
    slowest = {}
    with open(raw, newline="") as file:
        for sample in csv.DictReader(file):
            slowest.setdefault((sample["bracket"], sample["round"]), []).append(sample["total_us"])
    assert len(slowest) == (5 + bool(row["blocking_us"])) * int(row["samples"]) >= 20

    def centre(bracket):
        return sum(max(map(float, slowest[bracket, str(round)])) for round in range(4)) / 4

    for bracket, column in [("comm", "comm_us"), ("work", "work_us"), ("both", "total_us")]:
        expected = max(centre(bracket) - centre("empty"), 0.001)
        assert float(row[column]) == pytest.approx(expected, abs=0.003)


def test_a_point_too_large_for_memory_is_skipped_and_the_rest_run(any_mpi):
    work = ("--poll-interval", "20us", "--work", "50us")
    rows = any_mpi.bench("polling", "--size", "64G,8", "--count", "64", *work, *QUICK).rows
    assert "GiB of memory" in rows[0]["reason"]
    assert [row["status"] for row in rows] == ["skipped", "ok"]


def test_an_event_that_cannot_be_counted_is_named(any_mpi):
    done = any_mpi.bench(*ONE_POINT, "--papi", "NO_SUCH_EVENT", check=False)
    assert done.returncode != 0
    assert not done.rows
    (message,) = messages(done)
    assert "NO_SUCH_EVENT" in message


def test_events_are_counted_in_each_phase(any_mpi):
    event = "perf::TASK-CLOCK"
    done = any_mpi.bench(*ONE_POINT, "--work", "500us,5ms", "--papi", event, check=False)
    require("cannot count" not in done.stderr, f"PAPI cannot count {event} here")
    short, long = done.rows
    for phase in ("work", "work_alone"):
        assert 5 < float(long[f"papi_{event}_{phase}"]) / float(short[f"papi_{event}_{phase}"]) < 20
    assert float(long[f"papi_{event}_post"]) > 0
    assert float(long[f"papi_{event}_wait"]) > 0
