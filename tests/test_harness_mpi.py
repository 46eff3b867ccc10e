"""The `headway` command on real MPI libraries, the two test hosts, and a real Slurm."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from headway.system import build, discover
from support.launchers import TWO_HOSTS
from support.mpi import libraries, require, require_program, require_two_hosts
from support.process import ROOT, run

pytest_plugins = ["support.harness"]

TINY = {"op": "isend", "budget": "0us", "rounds": 2, "work": "1us"}


def built(library, **keys):
    return {"bench": str(library.build()), "mpiexec": str(library.mpiexec)} | keys


def test_installed_libraries_are_found_once_each(any_mpi):
    found = discover.find_libraries().values()
    mpiccs = [os.path.realpath(library.mpicc) for library in found]
    assert len(set(mpiccs)) == len(mpiccs)
    assert os.path.realpath(any_mpi.mpicc) in mpiccs or "MPICC" in os.environ


def test_every_library_is_measured_and_probed(space, any_mpi):
    space.sweep(["1K", "64K"], TINY, launches=2)
    space.site({library.name: built(library) for library in libraries()}, max_latency_us=1e6)
    assert space.run().status == 0
    assert len(space.rows()) == 2 * len(libraries())
    for row in space.rows():
        assert (row["ranks"], row["launches_ok"], row["verified"]) == ("2", "2", "true")
        assert float(row["comm_lo_us"]) <= float(row["comm_us"]) <= float(row["comm_hi_us"])
    recorder = any_mpi.build("headway-exec")
    probe = space.headway("check", "--site", "site.toml", "--library", any_mpi.name)
    assert probe.status == 0
    assert "s, on-node" in probe.out
    assert f"headway-exec for {any_mpi.name}: {recorder}\n" in probe.out
    assert not list(space.path.glob("headway-check-*"))


def test_a_setting_of_the_catalogue_reaches_the_ranks(space, openmpi):
    space.sweep("1K", TINY)
    shared_memory = built(openmpi, args="--mca pml ob1 --mca btl self,vader")
    space.site({"mpi": shared_memory}, max_latency_us=1e6)
    assert space.run("--try-settings").status == 0
    assert space.column("setting") == ["default", "eager"]
    (context,) = (space.out / "contexts").glob("mpi+eager-*")
    assert '"OMPI_MCA_btl_vader_eager_limit": "32768"' in context.read_text()


def test_every_shipped_sweep_can_be_planned(space, any_mpi):
    space.site({"mpi": built(any_mpi)}, hosts=["a", "b"], cores_per_node=8)
    for sweep in ROOT.glob("configs/*.toml"):
        result = space.headway("run", sweep.stem, "--site", "site.toml", "--dry-run")
        assert (result.status, result.err) == (0, ""), sweep


def test_an_option_that_no_point_uses_is_named(space, any_mpi):
    space.site({"mpi": built(any_mpi)})
    sweep = (
        '[options]\nhalo = 2\nload = "stream"\n[[experiment]]\nbenchmark = "pww"\ncount = [1, 32]'
    )
    (space.path / "unused.toml").write_text(sweep)
    result = space.headway("run", "unused.toml", "--site", "site.toml", "--dry-run")
    assert result.status == 0
    assert re.findall(r"toml: (.*) has no meaning", result.err) == [
        "options: halo",
        "experiment 1: count",
    ]


def test_the_program_checks_the_values_of_a_sweep(space, any_mpi):
    space.sweep("1K", {"op": "isnd"})
    space.site({"mpi": built(any_mpi)})
    message = space.run().err
    assert message.startswith("headway: sweep.toml: experiment 1: ")
    assert "isend" in message


def test_another_library_s_launcher_gives_no_numbers(space, mpich, openmpi):
    space.sweep("1K", TINY)
    space.site({"mixed": built(openmpi, mpiexec=str(mpich.mpiexec))})
    assert space.run().status == 1
    assert space.column("status") == ["failed"]


def test_resume_refuses_a_changed_library(space, any_mpi):
    original = Path(build.loaded_library(any_mpi.build(), dict(os.environ)))
    copy = Path(shutil.copy(original, space.path / re.sub(r"(so\.\d+).*", r"\1", original.name)))
    space.sweep("1K", TINY)
    search = {"LD_LIBRARY_PATH": f"{space.path}:{original.parent}"}
    space.site({"mpi": built(any_mpi, env=search)})
    assert space.run().status == 0
    with copy.open("ab") as file:
        file.write(b"upgraded")
    assert "measured: MPI library" in space.run("--resume").err


def test_two_hosts(space, any_mpi):
    require_two_hosts()
    space.sweep("1K", TINY)
    site = (ROOT / "configs/sites/two-hosts.toml").read_text()
    space.site({library.name: built(library) for library in libraries()})
    Path("site.toml").write_text(site + Path("site.toml").read_text())
    run([TWO_HOSTS, *space.command, *space.arguments()])
    assert {(row["nodes"], row["path"]) for row in space.rows()} == {("2", "off-node")}


def beside_slurm(script):
    require_two_hosts()
    require(os.geteuid() == 0, "Slurm's daemons need root")
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        require_program(program)
    run([TWO_HOSTS, ROOT / "tests/support/slurm-cluster", "bash", "-c", script])


@pytest.mark.slow
def test_a_step_of_one_task_launches_on_its_whole_node(space, mpich, openmpi):
    """As inside `srun --pty`, on a cluster that preloads a library into every program."""
    layer = str(mpich.build("tests/layers/yield.so"))
    through_srun = {"bench": str(mpich.build()), "launcher": "srun", "args": "--mpi=pmi2"}
    own = built(openmpi, args="--mca pml ob1 --mca btl self,vader")
    libraries = {"srun": through_srun | {"preload": layer}, "own": own}
    space.sweep("1K", TINY)
    space.site(libraries, bind="none", env={"UCX_TLS": "sm,self"}, start_timeout=10)
    step = ["srun", "--nodelist=a", "--ntasks=1", "--exclusive", "env", "LD_PRELOAD=libm.so.6"]
    beside_slurm(shlex.join(step + space.command + space.arguments()))
    assert space.column("status") == ["ok", "ok"]
    (context,) = (space.out / "contexts").glob("srun-*")
    assert f'"LD_PRELOAD": "{layer}:libm.so.6"' in context.read_text()


@pytest.mark.slow
def test_slurm_jobs_of_two_node_counts_fill_one_table(space, mpich):
    space.out = space.path / "a 'b' \"c\" $(touch hit) %j"
    space.sweep("1K", TINY, nodes=[1, 2])
    through_srun = {"bench": str(mpich.build()), "launcher": "srun", "args": "--mpi=pmi2"}
    environment = {"UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}
    space.site(
        {"$(touch hit)": through_srun}, slurm={"time": "0:02:00"}, bind="none", env=environment
    )
    wait = "while squeue -h | grep -q .; do sleep 0.1; done"
    beside_slurm(f"{shlex.join(space.command + space.arguments())} && {wait}")
    logs = [log.read_text() for log in (space.out / "slurm").glob("*.log")]
    assert len(logs) == 2
    assert [(row["nodes"], row["status"]) for row in space.rows()] == [("1", "ok"), ("2", "ok")], (
        logs
    )
    assert not list(space.path.rglob("hit"))
