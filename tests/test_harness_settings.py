"""The catalogue of settings, the cores that a setting needs, and settings that cripple."""

import json
import re

import pytest

from headway.config import catalogue
from headway.system.transport import transports
from support.process import ROOT

pytest_plugins = ["support.harness"]

MPICH_OVER_UCX = {
    "CONTEXT": json.dumps({"library": "MPICH 4.2.1"}),
    "SAYS": "UCX  INFO  ep_cfg[1]: tag(tcp/eth0);",
}


@pytest.mark.parametrize(
    ("library", "transport", "variables"),
    [
        ("MPICH 4.2.3", "shared memory", "MPIR_CVAR_ASYNC_PROGRESS"),
        ("MPICH 4.10b1", "shared memory", "MPIR_CVAR_ASYNC_PROGRESS MPIR_CVAR_CH4_CMA_ENABLE"),
        ("MPICH 5.0.2", "shared memory", "MPIR_CVAR_ASYNC_PROGRESS"),
        ("MVAPICH2 2.3.7", "", "MPIR_CVAR_ASYNC_PROGRESS"),
        ("Intel MPI 2019.4", "libfabric mlx", ""),
        ("Intel MPI 2021.18.1", "libfabric mlx", "I_MPI_ASYNC_PROGRESS"),
        ("Open MPI 5.0.8", "btl smcuda", ""),
        (
            "Open MPI 4.1.4",
            "UCX rc_mlx5/mlx5_0:1",
            "UCX_RNDV_THRESH UCX_RNDV_SCHEME UCX_RC_MLX5_TM_ENABLE",
        ),
        (
            "Cray MPICH 8.1.17.7",
            "libfabric cxi",
            "MPICH_ASYNC_PROGRESS FI_CXI_RDZV_THRESHOLD FI_CXI_RX_MATCH_MODE FI_CXI_RX_MATCH_MODE",
        ),
        ("Other MPI", "", ""),
    ],
)
def test_entries_apply_by_family_version_and_transport(library, transport, variables):
    found = catalogue.applicable(library, [transport])
    assert [next(iter(entry.env)) for entry in found] == variables.split()


@pytest.mark.parametrize(
    ("output", "path", "version", "found"),
    [
        ("ep_cfg[0]: tag(self/memory);\nep_cfg[1]: tag(tcp/eth0);", "off", "", "UCX tcp/eth0"),
        ("provider: psm3, score = 0\nlibfabric provider: tcp - eth0", "off", "", "libfabric tcp"),
        ("MPI startup(): libfabric provider: verbs;ofi_rxm", "off", "", "libfabric verbs;ofi_rxm"),
        ("PE 0:   MPICH_OFI_USE_PROVIDER     = cxi", "off", "", "libfabric cxi"),
        ("mca: bml: Using sm btl for send to [[1,1],1]", "on", "Open MPI v5.0.8", "btl sm"),
        ("tag(sysv/memory)", "on", "MPICH Device:\tch4:ucx ofi\n", "shared memory"),
        ("tag(sysv/memory)", "on", "MPICH Device:\tch4:ucx\nMPICH CC:", "UCX sysv/memory"),
        ("", "off", "", ""),
    ],
)
def test_transports_are_recognised(output, path, version, found):
    context = {"latency_path": f"{path}-node", "library_version": version}
    assert ", ".join(transports(output, context)) == found


def test_every_entry_is_listed_with_its_source_and_documented(space):
    listed = space.headway("settings").out.strip().split("\n\n")
    manual = (ROOT / "docs/settings.md").read_text()
    for entry, text in zip(catalogue.entries(), listed, strict=True):
        assert all(word in text for word in [*entry.env, *entry.source.split()])
        assert ("nothing yet" in text) == (not entry.run_on)
        assert f"`{entry.name}`" in manual


def outcomes(space):
    return [(row["setting"], row["cores_per_rank"], row["status"]) for row in space.rows()]


def test_all_settings_get_a_spare_core_where_there_is_room(space):
    space.sweep("1", ranks=[2, 4])
    space.site({"mpi": space.library(**MPICH_OVER_UCX)}, cores_per_node=4)
    result = space.run("--try-settings")
    names = ["default", "thread", "eager", "rendezvous-read"]
    expected = [(name, "2", "ok") for name in names]
    expected += [(name, "1", "skipped" if name == "thread" else "ok") for name in names]
    assert (result.status, outcomes(space)) == (0, expected)
    assert space.column("reason", "mpi+thread")[1].startswith("needs 1 spare core for each rank")
    assert "mpi+thread is left out of 4 ranks on 1 node" in result.out
    assert 'UCX_RNDV_THRESH = "256k"' in (space.out / "site.toml").read_text()

    again = ["run", "--resume", "--out", space.out, "--launches", "2", "--library", "mpi+eager"]
    assert space.headway(*again).err == ""
    assert (outcomes(space), space.column("launches_ok", "mpi+eager")) == (expected, ["2", "2"])

    assert space.run("--resume", "--launches", "2", "--library", "mpi+default").err == ""
    assert (outcomes(space), space.column("launches_ok", "mpi+default")) == (expected, ["2", "2"])


def test_a_setting_that_goes_on_alone_keeps_the_run_s_spare_cores(space):
    space.sweep("1")
    settings = {"plain": {}, "thread": {"min_cores_per_rank": 2}}
    space.site({"mpi": space.library() | {"settings": settings}}, cores_per_node=4)
    space.run()
    space.run("--resume", "--launches", "2", "--library", "mpi+plain")
    assert outcomes(space) == [("plain", "2", "ok"), ("thread", "2", "ok")]
    assert space.column("launches_ok") == ["2", "1"]


def test_a_site_that_gives_no_spare_core_gets_none_when_it_is_resumed(space):
    """A batch job, too, reads the run's copy of the site."""
    space.sweep("1")
    settings = {"plain": {}, "thread": {"min_cores_per_rank": 2}}
    space.site(
        {"mpi": space.library() | {"settings": settings}}, cores_per_node=4, cores_per_rank=1
    )
    space.run()
    space.headway("run", "--resume", "--out", space.out)
    assert outcomes(space) == [("plain", "1", "ok"), ("thread", "1", "skipped")]


@pytest.mark.parametrize(("fault", "reason"), [("refuse", "not today"), ("cripple", "16 ms")])
def test_an_entry_that_fails_its_probe_is_left_out(space, fault, reason):
    space.sweep("1")
    own = {"settings": {"mine": {"args": "env"}}}
    library = space.library(**MPICH_OVER_UCX, FAULTS=fault, WITH="UCX_RNDV_SCHEME")
    library["env"]["UCX_RNDV_THRESH"] = "256k"
    space.site({"mpi": library | own}, cores_per_node=2)
    checked = space.headway("check", "--site=site.toml", "--try-settings", "--save-site=new.toml")
    assert checked.status == 0
    assert re.search(f"rendezvous-read: left out: .*{reason}", checked.out)
    assert "eager: left out: the library already runs with it" in checked.out
    assert space.headway("run", "sweep.toml", "--site=new.toml", "--out", space.out).status == 0
    assert outcomes(space) == [
        ("default", "1", "ok"),
        ("mine", "1", "ok"),
        ("thread", "1", "skipped"),
    ]
    assert "must be a new file" in space.headway("check", "--save-site=new.toml").err


def crippling_site(space, env=None, **keys):
    settings = {"off": {}, "on": {"env": {"FAULTS": "cripple"} | (env or {})}}
    space.site({"mpi": space.library() | {"settings": settings}}, **keys)


def test_a_crippling_setting_is_refused_until_it_is_asked_for(space):
    space.sweep("1", launches=3)
    crippling_site(space)
    checked = space.headway("check", "--site", "site.toml")
    assert checked.status == 1
    assert "mpi+off: ok" in checked.out
    assert "mpi+on: FAILED: crippled: a small message takes 16 ms" in checked.out

    assert space.run().status == 0
    assert space.column("status") == ["ok", "skipped"]
    assert "takes 16 ms" in space.column("reason")[1]

    crippling_site(space, max_latency_us=20_000)
    assert space.run("--resume").status == 0
    assert space.column("launches_ok") == ["3", "3"]


def test_one_slow_start_does_not_cost_a_setting_its_place(space):
    space.sweep("1")
    crippling_site(space, {"ONCE": "once"})
    assert space.headway("check", "--site", "site.toml").status == 0
    (space.path / "once").unlink()
    space.run()
    assert space.column("status") == ["ok", "ok"]


def test_a_setting_that_has_rows_keeps_its_slow_launches(space, monkeypatch):
    space.sweep("1")
    crippling_site(space, {"WITH": "LATER"})
    space.run()
    monkeypatch.setenv("LATER", "1")
    space.run("--resume", "--launches", "2")
    assert space.column("launches_ok") == ["2", "2"]
