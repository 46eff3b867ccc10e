"""The two-host test network, and the launch lines that the other tests rely on."""

import socket
import time
from pathlib import Path

import pytest

from support.launchers import TWO_HOSTS
from support.mpi import require_two_hosts
from support.process import run


def on_a(script, *options, **arguments):
    require_two_hosts()
    return run([TWO_HOSTS, *options, "bash", "-c", script], **arguments)


def test_hosts_have_their_own_names_addresses_and_shared_memory():
    look = 'echo $(hostname) $(hostname -I | cut -d" " -f1) /dev/shm/*'
    done = on_a(f"touch /dev/shm/x; $HOP b touch /dev/shm/y; {look}; $HOP -x b '{look}'")
    assert done.stdout.splitlines() == ["a 10.77.0.1 /dev/shm/x", "b 10.77.0.2 /dev/shm/y"]


def test_exit_status_is_the_commands():
    assert on_a("$HOP b exit 7", check=False).returncode == 7


def test_rate_limits_both_directions():
    done = on_a("tc qdisc show dev eth0; $HOP b tc qdisc show dev eth0", "--rate", "1gbit")
    assert done.stdout.count("rate 1Gbit") == 2


@pytest.mark.parametrize(("options", "mtu"), [([], 1500), (["--smooth"], 9000)])
def test_a_limited_link_is_the_same_on_every_machine(options, mtu):
    look = "ip route; ip link show eth0"
    done = on_a(f"{look}; $HOP b '{look}'", "--rate", "1gbit", *options)
    assert done.stdout.count("congctl reno") == done.stdout.count(f"mtu {mtu}") == 2


def test_bad_rate_is_named():
    done = on_a("echo ran", "--rate", "fast", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "'fast'" in done.stderr


def is_running(pid):
    try:
        return bool(Path("/proc", pid, "cmdline").read_bytes())
    except OSError:
        return False


@pytest.mark.parametrize("ending", ["true", "kill -KILL $$"])
def test_no_process_outlives_the_command(ending):
    require_two_hosts()
    stray = "setsid sleep 60 >/dev/null & echo $!"
    inner = f"{stray}; $HOP b '{stray}'; {ending}"
    # With an empty environment, `run` cannot recognise the strays and end them itself.
    done = run(["env", "-i", "PATH=/usr/bin:/bin", TWO_HOSTS, "bash", "-c", inner], check=False)
    pids = done.stdout.split()
    assert len(pids) == 2
    deadline = time.monotonic() + 20
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_running, pids))


def test_ranks_on_one_host(mpi):
    host = socket.gethostname()
    assert sorted(mpi.program("placement", ranks=3).stdout.splitlines()) == [
        f"rank=0 host={host} node_ranks=3 got=2,2",
        f"rank=1 host={host} node_ranks=3 got=0,0",
        f"rank=2 host={host} node_ranks=3 got=1,1",
    ]


def test_ranks_on_two_hosts(mpi):
    assert sorted(mpi.program("placement", ranks=(1, 1)).stdout.splitlines()) == [
        "rank=0 host=a node_ranks=1 got=1,1",
        "rank=1 host=b node_ranks=1 got=0,0",
    ]
