"""The relay's promises beyond correct data: its messages, its limits, and who makes progress."""

import csv
import os
import re

import pytest

from support.mpi import require
from support.process import run


def nodes_of(ranks_per_node):
    return {"layer": "nodes", "env": {"RANKS_PER_NODE": ranks_per_node}}


def table(done):
    return list(csv.DictReader(done.stdout.splitlines()))


@pytest.fixture(scope="module")
def messages(any_mpi):
    """What the busiest rank sends in an epoch, by fence, pattern and number of ranks."""
    done = any_mpi.program("relay_messages", ranks=64, timeout=120, **nodes_of(1))
    return {(row["sync"], row["pattern"], int(row["ranks"])): row for row in table(done)}


@pytest.mark.parametrize("ranks", [4, 16, 64])
def test_each_fence_sends_what_its_design_promises(messages, ranks):
    others = ranks - 1
    promised = {
        # Messages when empty, with two neighbours, and with no list of them; sums; barriers.
        "deferred": (0, 2, 2, 1, 0),
        "naive": (others, 2 + others, 2 + others, 0, 1),
        "targeted": (0, 4, 4, 1, 1),
        "counted": (0, 2, 2, 1, 1),
        "fused": (2, 2, others, 0, 0),
    }
    for sync, (empty, ring, no_list, sums, barriers) in promised.items():
        sends = {"empty": empty, "ring": ring, "many": ring, "no-list": no_list}
        for pattern, expected in sends.items():
            row = messages[sync, pattern, ranks]
            counted = tuple(int(row[column]) for column in ("sends", "sums", "barriers"))
            assert counted == (expected, sums, barriers), row


def test_data_leaves_before_the_fence_unless_it_is_deferred_or_piggybacked(messages):
    early = {
        sync: row["early_sends"] for (sync, *rest), row in messages.items() if rest == ["ring", 4]
    }
    assert early == {"deferred": "0", "naive": "2", "targeted": "2", "counted": "2", "fused": "0"}


@pytest.mark.parametrize(("limit", "is_eager"), [(65536, True), (8192, False)])
def test_crossing_payloads_need_no_handshake_or_wait_for_each_other(openmpi, limit, is_eager):
    env = {f"OMPI_MCA_btl_tcp_{name}_limit": limit for name in ("eager", "rndv_eager")}
    rows = table(openmpi.program("relay_crossing", ranks=(1, 1), env=env))
    held = 2**20 if is_eager else 0
    assert [int(row["early"]) for row in rows] == [2**20, held, held] * 2
    assert {int(row["longest"]) < limit for row in rows} == {is_eager}


def test_a_get_of_one_word_adds_about_two_bytes_to_a_request(any_mpi):
    assert 2 < float(any_mpi.program("relay_gather", **nodes_of(1)).stdout) < 2.1


def test_packing_that_outlasts_the_start_of_a_serial_close_adds_no_batch(any_mpi):
    assert any_mpi.program("relay_late_packing", **nodes_of(1)).stdout.count("arrived") == 2


def test_segments_longer_than_the_credit_move_in_place(openmpi):
    line = ["strided", "--strided", "assisted", "--count", "6", "--size", "3M", "--work", "1us"]
    (row,) = openmpi.bench(*line, "--rounds", "1", "--budget", "0", ranks=(1, 1)).rows
    assert (row["status"], row["verified"]) == ("ok", "true")


@pytest.mark.parametrize("ranks_per_node", [2, 4], ids=["off-node", "on-node"])
@pytest.mark.slow
def test_a_million_operations_take_bounded_memory(any_mpi, ranks_per_node):
    done = any_mpi.program("relay_limits", "flood", ranks=4, **nodes_of(ranks_per_node))
    growth_kib = [int(line) for line in done.stdout.split()]
    # Keeping every operation would take 72 MB. The growth includes the library's own buffers.
    assert len(growth_kib) == 4
    assert max(growth_kib) < 32 * 1024


@pytest.mark.slow
def test_one_operation_moves_more_than_2_gib(any_mpi):
    done = any_mpi.program("relay_limits", "huge", ranks=2, timeout=120, **nodes_of(1))
    require("skipped" not in done.stdout, done.stdout)
    assert done.stdout.count("moved") == 2


def with_own_shm(library, scenario, size, afterwards="true"):
    """Run a scenario on three ranks, with a /dev/shm of their own."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    require(run([*unshare, "true"], check=False).returncode == 0, "no mount namespaces")
    script = (
        f'mount -t tmpfs -o size={size} none /dev/shm || exit; "$@"; echo "exit $?"; {afterwards}'
    )
    line = library.command(library.build("tests/programs/relay_limits"), scenario, ranks=3)
    return run([*unshare, "sh", "-c", script, "sh", *line]).stdout


def test_full_shm_is_a_reason_on_every_rank_and_the_relay_carries_on(any_mpi):
    *reasons, status = with_own_shm(any_mpi, "full", "128m").splitlines()
    assert status == "exit 0"
    assert len(reasons) == 2  # the third rank is a ghost
    for reason in reasons:
        assert re.fullmatch(
            r"skipped: /dev/shm cannot hold the 256\.\d MiB .*No space left.*", reason
        )


def test_killed_rank_ends_the_job_and_leaves_nothing_in_shm(mpi):
    # The relay's file would be 24 MiB; the library's own, if it leaves any, are smaller.
    output = with_own_shm(mpi, "killed", "256m", "find /dev/shm -size +20M -printf 'left %p\n'")
    assert "dying" in output
    assert re.search(r"^exit [1-9]", output, re.MULTILINE)
    assert "survived" not in output
    assert "left /" not in output


def test_others_move_the_data_while_a_rank_computes(mpi):
    strategies = ["poll", "thread", "ghost", "steal"]
    rows = table(mpi.program("relay_progress", *strategies, ranks=(2, 2)))
    assert [row["progress"] for row in rows] == strategies
    for row in rows:
        assert int(row["tried"]) >= int(row["won"])
        assert (int(row["won"]) > 0) == (row["progress"] == "steal")
        assert (int(row["helper_cpu_us"]) > 0) == (row["progress"] in ("thread", "ghost"))


def test_one_step_serves_a_message_that_has_arrived(openmpi):
    assert openmpi.program("one_sided_polls", **nodes_of(1)).stdout.count("done") == 2


def test_ranks_on_one_core_finish(any_mpi):
    program = any_mpi.build("tests/programs/one_sided_property")
    core = min(os.sched_getaffinity(0))
    arguments = ["-c", core, program, "--rma", "relay", "--steps", 8, "--area", 128]
    done = any_mpi.launch("taskset", *arguments, ranks=4, **nodes_of(2))
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["ok"] * 40


@pytest.mark.slow
def test_helper_thread_has_no_data_race(any_mpi):
    library = any_mpi.sanitized("thread")
    placement = {"ranks": 4, **nodes_of(2)}
    # Open MPI takes its own locks in both orders.
    placement["env"]["TSAN_OPTIONS"] = "detect_deadlocks=0"
    arguments = ["--rma", "relay", "--progress", "thread", "--steps", 8, "--area", 256]
    random = library.program("one_sided_property", *arguments, **placement)
    assert random.stdout.count("ok:") == 8
    served = library.program("relay_progress", "thread", **placement)
    assert "ThreadSanitizer" not in random.stderr + served.stderr
