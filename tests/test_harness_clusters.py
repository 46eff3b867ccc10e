"""What a cluster has and a workstation lacks: shared file systems, Slurm's nodes, other hosts."""

import errno
import fcntl
import json
import os
import socket

import pytest

from headway.config.site import Site, Slurm
from headway.system.machine import detect_machine
from headway.system.slurm_nodes import may_satisfy
from headway_results import HeadwayError
from support.process import stand_in

pytest_plugins = ["support.harness"]

#: Shortened from what Slurm 22.05 printed. Each has two sockets of four cores of two threads.
NODES = """\
NodeName=a CoresPerSocket=4 CPUTot=16 AvailableFeatures=big,ib Sockets=2 ThreadsPerCore=2
NodeName=b CoresPerSocket=4 CPUTot=16 AvailableFeatures=small,ib Sockets=2 CoreSpecCount=2 \
CPUSpecList=6-7,14-15 ThreadsPerCore=2 Reason=was Sockets=1
NodeName=c CoresPerSocket=4 CPUTot=16 AvailableFeatures=(null) Sockets=2 CPUSpecList=0-7 \
ThreadsPerCore=2"""


def test_no_file_is_looked_for_before_it_exists(space, monkeypatch):
    """NFS would go on saying that it does not."""
    missed, real_open = [], type(space.path).open

    def watched(path, *arguments, **options):
        if not path.exists() and path.name.startswith("rows"):
            missed.append(path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(type(space.path), "open", watched)
    slow = ["sh", "-c", 'sleep 0.1; NODES={nodes} exec "$0" "$@"']
    space.site({"mpi": space.library() | {"template": slow}})
    assert (space.run().status, missed) == (0, [])


def test_a_file_system_without_locks_still_takes_one_run_at_a_time(space, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert space.run().status == 0
    assert not list(space.out.glob(".lock@*"))

    def resumed_beside(claim, *more):
        (space.out / f".lock@{claim}").touch()
        result = space.run("--resume", *more)
        (space.out / f".lock@{claim}").unlink(missing_ok=True)
        return result

    here, no_process = socket.gethostname(), 2**22 + 1
    assert "another run is writing" in resumed_beside(f"1@0@{here}@{os.getppid()}").err
    assert f"remove {space.out}/.lock@2@1@elsewhere@7" in resumed_beside("2@1@elsewhere@7").err
    assert resumed_beside("2@1@elsewhere@7", "--job-nodes", "1").status == 0
    assert resumed_beside(f"1@0@{here}@{no_process}").status == 0


@pytest.fixture
def slurm(space):
    stand_in(space.path / "bin/sinfo", 'printf "a all*\\nb all*\\nc other\\n"')
    stand_in(
        space.path / "bin/scontrol",
        f"""case "$*" in
        *hostnames*) echo a ;;
        *job*) echo "     Nodes=a CPU_IDs=$CPU_IDS Mem=0" ;;
        --all*) echo "{NODES}" | grep "NodeName=$5" && echo "a comment's second line" ;;
        *) echo "Nodes of hidden partitions are not found"; exit 1 ;;
        esac""",
    )


@pytest.mark.parametrize(
    ("keys", "cores"), [({}, 6), ({"constraint": "big&ib"}, 8), ({"partition": "all,other"}, 4)]
)
def test_a_job_is_planned_for_the_smallest_node_that_it_may_get(slurm, keys, cores):
    assert detect_machine(Site(slurm=Slurm(**keys))).cores_per_node == cores


def test_a_constraint_that_no_node_meets_is_named(slurm):
    with pytest.raises(HeadwayError, match="constraint, big&small"):
        detect_machine(Site(slurm=Slurm(constraint="big&small")))


@pytest.mark.parametrize(("ids", "cores"), [("0-15", 8), ("0-1,8-9", 2), ("3", 1)])
def test_a_job_s_threads_are_not_taken_for_cores(slurm, monkeypatch, ids, cores):
    for name, value in {"SLURM_JOB_NODELIST": "a", "SLURM_JOB_ID": "1", "CPU_IDS": ids}.items():
        monkeypatch.setenv(name, value)
    assert detect_machine(Site()).cores_per_node == cores
    assert detect_machine(Site(cores_per_node=8)).granted_cores == cores


def test_the_site_s_cores_do_where_slurm_shows_no_node(space, monkeypatch):
    stand_in(space.path / "bin/scontrol", 'test "$2" = hostnames && echo a || echo No nodes')
    monkeypatch.setenv("SLURM_JOB_NODELIST", "a")
    assert detect_machine(Site(cores_per_node=8)).cores_per_node == 8
    with pytest.raises(HeadwayError, match="set cores_per_node"):
        detect_machine(Site())


def test_launches_that_slurm_refuses_at_its_limit_blame_no_point(space, slurm, monkeypatch):
    stand_in(space.path / "bin/squeue", 'test "$SLURM_TIME_FORMAT" = %s && echo 1000000000')
    monkeypatch.setenv("SLURM_JOB_NODELIST", "a")
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    space.site({"mpi": space.library(FAULTS="refuse")}, cores_per_node=2)
    assert (space.run().status, space.column("status")) == (143, ["missing"] * 4)


def test_a_module_that_does_not_load_is_named(space, monkeypatch):
    """As Lmod says it: the cause first, and then much advice."""
    said = "Lmod has detected the following error: unknown: $2\\n\\n" + "advice\\n" * 6
    stand_in(space.path / "bin/module", f'printf "{said}" >&2; exit 1')
    monkeypatch.delenv("BASH_FUNC_module%%", raising=False)
    space.site({"mpi": space.library() | {"modules": "mpi/9"}})
    assert "libraries.mpi: Lmod has detected the following error: unknown: mpi/9" in space.run().err


def test_constraints_are_read_as_slurm_writes_them():
    met = ["a", "a&b0", "a,b0", "c|a", "[c|b0]", "(c|a)&b0", "c*2"]
    unmet = ["c", "a&c", "a,c", "[c|d]", "(c|d)&a", "b"]
    assert [text for text in met + unmet if may_satisfy(text, {"a", "b0"})] == met


def test_cores_are_counted_where_the_ranks_will_run(space):
    ssh = stand_in(
        space.path / "hop", 'test "$1" = n1 && printf "Welcome\\n0,3\\n1,4\\n2,5\\n0,3\\n"'
    )
    assert detect_machine(Site(hosts=["n1", "n2"], ssh=ssh)).cores_per_node == 3
    here = detect_machine(Site(hosts=["n2", socket.gethostname()], ssh=ssh))
    assert here.cores_per_node == detect_machine(Site()).cores_per_node


def test_hosts_that_ssh_cannot_reach_are_taken_to_be_like_this_one(space):
    stand_in(space.path / "bin/ssh", 'echo "$@" > asked; exit 255')
    space.site(hosts=["n1", "n2"])
    result = space.run()
    assert (result.status, space.column("status")) == (0, ["ok"] * 4)
    assert "cannot count the cores of n1 through ssh" in result.err
    assert "BatchMode=yes" in (space.path / "asked").read_text()
    cores = detect_machine(Site()).cores_per_node
    assert f"cores_per_node = {cores}\n" in (space.out / "site.toml").read_text()


@pytest.mark.parametrize(
    ("launcher", "ranks", "keys", "refusal"),
    [
        ("srun", 2, {}, "over its sockets"),
        ("intel", 2, {}, "over its sockets"),
        ("srun", 1, {"preload": "sweep.toml"}, "lost its preload"),
        ("srun", 1, {}, ""),
        ("srun", 2, {"bind": "none"}, ""),
        ("hydra", 2, {"preload": "sweep.toml"}, ""),
    ],
)
def test_a_run_of_the_first_release_goes_on_only_as_it_began(space, launcher, ranks, keys, refusal):
    skip_options = 'until [ -f "$1" ] && [ -x "$1" ]; do shift; done; NODES=1 exec "$@"'
    library = {"bench": str(space.bench), "launcher": launcher, "env": {"LD_PRELOAD": "libm.so.6"}}
    library["mpiexec"] = stand_in(space.path / "launch", skip_options)
    space.sweep("1", ranks=ranks)
    space.site({"mpi": library | keys}, cores_per_node=2)
    space.run()
    assert space.run("--resume").status == 0

    (path,) = space.out.glob("launches/*/launch.json")
    record = json.loads(path.read_text())
    del record["expected"]["in_order"], record["expected"]["packed_on"]
    path.write_text(json.dumps(record))
    result = space.run("--resume", "--launches", "2")
    assert refusal in result.err
    assert (result.status, space.column("launches_ok")) == ((2, ["1"]) if refusal else (0, ["2"]))
