"""Launch lines for machines that we lack, and what is read from a launch's output."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from headway.config.site import Library, Site, Slurm
from headway.system import launchers, slurm
from headway.system.expectation import Expectation
from headway.system.library import Installation
from headway.system.machine import Layout, Machine
from headway.system.target import Target
from support.process import run

CLUSTER = Machine(["n1", "n2", "n3"], cores_per_node=8, nodes=3)
LONE_HOST = Machine([], cores_per_node=8, nodes=1)
PIN = "-genv I_MPI_PIN_"


def request(layout):
    return launchers.Request(Layout(*layout), CLUSTER, bind=True, forward=["V"], preload="")


@pytest.mark.parametrize(
    ("launcher", "layout", "line"),
    [
        ("hydra", (2, 8, 2), "-n 8 -hosts n1:4,n2:4 -bind-to core:2"),
        ("hydra", (2, 3), "-n 3 -hosts n1:1,n2:2 -bind-to core:1"),
        ("hydra", (1, 9), "-n 9 -hosts n1:9"),
        ("intel", (2, 8), f"-n 8 -hosts n1,n2 -ppn 4 {PIN}DOMAIN core {PIN}ORDER compact"),
        ("intel", (2, 3), f"-n 3 -hosts n1,n2,n2 -ppn 1 {PIN}DOMAIN core {PIN}ORDER compact"),
        (
            "intel",
            (1, 2, 2),
            f"-n 2 -hosts n1 -ppn 2 {PIN}DOMAIN 2 {PIN}ORDER compact {PIN}CELL core",
        ),
        ("openmpi", (2, 8, 2), "-n 8 -H n1:8,n2:8 --map-by ppr:4:node:PE=2 --bind-to core -x V"),
        ("openmpi", (1, 9), "-n 9 -H n1:9 --map-by ppr:9:node:OVERSUBSCRIBE --bind-to none -x V"),
        (
            "srun",
            (2, 8, 2),
            "--nodes=2 --ntasks=8 --kill-on-bad-exit=1 --ntasks-per-node=4 "
            "--distribution=block:block --cpus-per-task=2 --threads-per-core=1 --cpu-bind=cores "
            "--export=ALL",
        ),
        (
            "srun",
            (2, 3),
            "--ntasks=3 --kill-on-bad-exit=1 --distribution=arbitrary --nodelist=n1,n2,n2 "
            "--cpu-bind=none --export=ALL",
        ),
    ],
)
def test_launch_lines(launcher, layout, line):
    assert shlex.join(launchers.LAUNCHERS[launcher](request(layout))) == line


def installation(machine=CLUSTER, launcher="openmpi", **keys):
    library = Library(mpicc="true", mpiexec="true", launcher=launcher, **keys)
    return Installation("mpi", Site(libraries={"mpi": library}), machine, compiles=True)


def test_open_mpi_gets_the_shell_s_transport_variables_and_no_others(monkeypatch):
    names = {"UCX_TLS", "FI_PROVIDER", "PSM2_CUDA", "HCOLL_MAIN_IB"}
    for name in (*names, "MY_TOKEN"):
        monkeypatch.setenv(name, "1")
    words = installation().variants[0].launch_command(Layout(2, 2), CLUSTER)
    assert names <= set(words)
    assert "MY_TOKEN" not in words


def test_variables_for_make_are_expanded(monkeypatch):
    monkeypatch.setenv("TOOLS", "/tools")
    library = installation(make={"PAPI_PREFIX": "${TOOLS}/papi"})
    assert library.make == {"PAPI_PREFIX": "/tools/papi"}


def test_a_template():
    words = shlex.split("go -n {ranks} --ppn={ranks_per_node} -d {cores_per_rank} {hosts}")
    assert shlex.join(launchers.from_template(words, request((2, 8, 2)))) == (
        "go -n 8 --ppn=4 -d 2 n1,n2"
    )


@pytest.mark.parametrize("launcher", launchers.LAUNCHERS)
def test_a_layer_goes_before_what_is_already_preloaded(launcher, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", "libm.so.6")
    variant = installation(launcher=launcher, preload=__file__).variants[0]
    words = variant.launch_command(Layout(2, 2), CLUSTER)
    if launcher == "srun":
        words = [run([*words[words.index("sh") :], "printenv", "LD_PRELOAD"]).stdout.strip()]
    assert sum(word.endswith(f"{__file__}:libm.so.6") for word in words) == 1
    assert sum("LD_PRELOAD" in word for word in words) <= 1


def test_launchers_get_the_whole_of_a_slurm_job(monkeypatch):
    job = replace(CLUSTER, is_allocated=True)
    monkeypatch.setenv("SLURM_JOB_NODELIST", "n[1-3]")
    monkeypatch.delenv("SLURM_STEP_ID", raising=False)
    monkeypatch.delenv("I_MPI_HYDRA_BOOTSTRAP", raising=False)

    def variables(launcher, machine=job):
        return installation(machine, launcher).variants[0].variables

    assert variables("openmpi")["SLURM_TASKS_PER_NODE"] == "8(x3)"
    assert "SLURM" not in installation(job).variants[0].users_line(Layout(2, 2), job)
    own = installation(job, "srun", env={"SLURM_MPI_TYPE": "pmi2"}).variants[0]
    assert own.users_line(Layout(2, 2), job).startswith("SLURM_MPI_TYPE=pmi2 ")
    assert variables("intel") == {"I_MPI_HYDRA_BOOTSTRAP": "slurm"}
    assert variables("intel", CLUSTER) == variables("hydra") == {}
    monkeypatch.setenv("SLURM_NTASKS_PER_CORE", "1")
    assert "SLURM_NTASKS_PER_CORE" not in installation(job).variants[0].environment
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    assert variables("hydra") == {"SLURM_OVERLAP": "1", "SLURM_CPU_BIND": "none"}


@pytest.mark.parametrize("launcher", launchers.LAUNCHERS)
def test_only_a_lone_host_is_kept_off_the_network(launcher):
    def transport_variables(machine, user=""):
        names = launchers.default_variables(launcher, machine, user)
        return [name for name in names if "ROOT" not in name]

    assert not transport_variables(CLUSTER)
    assert not transport_variables(Machine(["n1"], cores_per_node=8, nodes=1))
    assert "UCX_TLS" in transport_variables(LONE_HOST)
    assert "UCX_TLS" not in transport_variables(LONE_HOST, user="PATH UCX_TLS")


def test_a_launch_with_another_library_or_placement_is_rejected():
    expected = Expectation(layout=Layout(2, 4), library_path="/ours/libmpi.so")

    def mismatch(hosts, path):
        threads = [{"rank": rank, "host": host} for rank, host in enumerate(hosts)]
        context = {"nodes": 2, "ranks": 4, "threads": threads, "library_path": path}
        return expected.mismatch(context | {"latency_us": None, "bandwidth_mb_s": None})

    assert mismatch("aabb", "/ours/libmpi.so") == ""
    assert "loaded /theirs/libmpi.so" in mismatch("aabb", "/theirs/libmpi.so")
    assert "the launcher gave [3, 1]" in mismatch("aaab", "/ours/libmpi.so")


@pytest.mark.parametrize(
    ("hosts", "sockets", "usable", "fault"),
    [
        ("abb", "000", 8, ""),
        ("aab", "000", 8, "the launcher gave [2, 1]"),
        ("abab", "0000", 8, "round-robin over the nodes"),
        ("aabb", "0004", 8, "ranks of b over its sockets"),
        ("aa", "44", 8, ""),
        ("aa", "04", 6, "over its sockets"),
        ("aa", "04", 2, ""),
        ("aaaaa", "00004", 8, ""),
        ("aaaaaaaa", "04040404", 8, "over its sockets"),
    ],
)
def test_ranks_must_be_packed_in_order(hosts, sockets, usable, fault):
    """On nodes of two sockets of four cores, of which the job has `usable`."""
    layout = Layout(len(set(hosts)), len(hosts))
    context = layout._asdict() | {
        "threads": [{"rank": rank, "host": host} for rank, host in enumerate(hosts)],
        "rank_sockets": [int(socket) for socket in sockets],
        "node_hardware": [{"sockets": 2, "cores": 8}] * layout.nodes,
        **dict.fromkeys(["library_path", "latency_us", "bandwidth_mb_s"]),
    }

    def mismatch(**keys):
        target = Target(installation(**keys).variants[0], Path())
        return target.expectation(layout, replace(CLUSTER, cores_per_node=usable)).mismatch(context)

    assert fault in mismatch() if fault else not mismatch()
    assert bool(mismatch(bind="none")) == ("gave" in fault)
    pinned = {"env": {"I_MPI_PIN_ORDER": "scatter"}}
    assert mismatch(**pinned) == mismatch()
    assert mismatch(launcher="intel", **pinned) == mismatch(bind="none")
    # As a launch of format 1 was stored.
    assert not Expectation(layout=layout).mismatch(context)


def test_a_batch_script_keeps_paths_as_text():
    site, logs = Slurm(partition="a b"), Path("/runs/50% $done")
    lines = slurm.script(site, 2, 4, 3600, logs, "x", ["--out", "a; b"]).splitlines()
    assert '#SBATCH "--output=/runs/50%% $done/n2-%j.log"' in lines
    assert {'#SBATCH "--partition=a b"', "#SBATCH --time=1:00:00"} <= set(lines)
    assert shlex.split(lines[-1])[-3:] == ["run", "--out", "a; b"]
