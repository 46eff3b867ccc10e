"""Sweep, site and host files: mistakes are named before anything launches; text stays text."""

import json
import subprocess
from pathlib import Path

import pytest

from headway.config import files
from headway.config.site import Site
from headway.config.sweep import Sweep
from headway.running import plan
from headway.system.machine import read_hosts
from headway_results import HeadwayError
from support.process import ROOT

pytest_plugins = ["support.harness"]

EXPERIMENT = '[[experiment]]\nbenchmark = "pww"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"lanches = 3\n{EXPERIMENT}", "unknown key 'lanches'; did you mean 'launches'?"),
        (f"{EXPERIMENT}sise = 1", "experiment 1: unknown key 'sise'; did you mean 'size'?"),
        (f"{EXPERIMENT}node = 1", "did you mean 'nodes'?"),
        ('[[experiment]]\nbenchmark = "pw"', "did you mean 'pww'?"),
        (f"{EXPERIMENT}{EXPERIMENT}nodes = [1, 0]", "experiment 2: nodes 2: should be greater"),
        (f"{EXPERIMENT}ranks_per_node = 'al'", 'a number of ranks or "all"'),
        (f"{EXPERIMENT}ranks = 2\nranks_per_node = 1", "not both"),
        (f"{EXPERIMENT}timeout = '5 weeks'", "is not a duration"),
        (f"{EXPERIMENT}size = []", "size: should be a value or a list"),
        (f"{EXPERIMENT}size = 1K..4M", "(at line 3, column 9); text goes in straight quotes"),
        (f"{EXPERIMENT}csv = 'x'", "the harness sets this option itself"),
        (f"{EXPERIMENT}launches = 3", "launches: set this at the top of the file"),
        (f"{EXPERIMENT}{EXPERIMENT}budget = '1s'", "with another budget"),
        (f"[options]\nbuget = 1\n{EXPERIMENT}", "options: unknown key 'buget'"),
        (f"{EXPERIMENT}time_budget = 3", "time_budget: set this at the top of the file"),
        (f"launches = 3\ntime_budget = '1h'\n{EXPERIMENT}", "launches fixes their number"),
        (f"min_launches = 1\n{EXPERIMENT}", "min_launches: should be greater"),
        ("launches =\u00a03", "NO-BREAK SPACE"),
        ("# nothing", "is empty"),
        ("launches = 3", "experiment: this key is missing"),
    ],
)
def test_mistakes_in_a_sweep(space, text, message):
    Path("sweep.toml").write_text(text, encoding="utf-8")
    result = space.run()
    assert result.status == 2
    assert result.err.startswith("headway: sweep.toml")
    assert message in result.err
    assert not space.out.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[libraries.a]\nmpic = 'x'", "libraries.a: unknown key 'mpic'; did you mean 'mpicc'?"),
        ("[libraries.a]\nlauncher = 'hidra'", "did you mean 'hydra'?"),
        ("[libraries.a]\ntemplate = 'x -n {rank}'", "did you mean 'ranks'?"),
        ("[libraries.a]\nmpicc = '/no/mpicc'", "libraries.a: mpicc: found no program /no/mpicc"),
        ("[libraries.a]\nprefix = '${NOT_SET}/x'", "variable NOT_SET is not set"),
        ("hosts = ['-oProxyCommand=x']", "is not a host name"),
        ("hosts = ['a']\n[slurm]", "only one of"),
        ('[slurm]\npartition = "a\\nrm x"', "holds a line break"),
        ("[slurm]\ntime = '2:00'", 'such as "2:00:00"'),
    ],
)
def test_mistakes_in_a_site(space, text, message):
    Path("site.toml").write_text(text)
    result = space.run()
    assert result.status == 2
    assert result.err.startswith("headway: site.toml")
    assert message in result.err


def test_too_many_points_are_refused(space, monkeypatch):
    monkeypatch.setattr(plan, "POINTS_MAX", 7)
    space.site({"a": space.library(), "b": space.library()})
    assert "past 7 points" in space.run().err
    assert not space.launched()
    monkeypatch.setattr(plan, "POINTS_MAX", 8)
    assert space.run().status == 0


def test_files_saved_on_windows(space):
    for path in (Path("sweep.toml"), Path("site.toml")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert space.run().status == 0


def test_a_point_that_two_experiments_name_runs_once(space):
    experiments = [{"benchmark": "pww", "size": size} for size in ("1..2", "2..3")]
    space.write("sweep.toml", {"launches": 1, "experiment": experiments})
    space.run()
    assert space.launched() == ["1,2", "3"]


def test_layouts_are_axes_and_what_does_not_fit_is_skipped(space):
    space.sweep("1", nodes=[1, 2, 3], ranks_per_node="all", cores_per_rank=[1, 2])
    space.site(hosts=["a", "b"], cores_per_node=4)
    assert space.run().status == 0
    found = [(r["nodes"], r["ranks"], r["cores_per_rank"], r["reason"]) for r in space.rows()]
    lack = "needs 3 nodes, and this site has 2"
    assert found == [
        *[("1", "4", "1", ""), ("1", "2", "2", ""), ("2", "8", "1", ""), ("2", "4", "2", "")],
        *[("3", "12", "1", lack), ("3", "6", "2", lack)],
    ]


def test_settings_of_a_library_are_libraries_of_their_own(space):
    settings = {"off": {}, "on": {"env": {"FAULTS": "skip:1"}}}
    space.site({"mpi": space.library() | {"settings": settings}})
    space.run()
    assert space.column("status", "mpi+off") == ["ok"] * 4
    assert space.column("status", "mpi+on") == ["skipped", "ok", "ok", "ok"]
    assert space.column("setting") == ["off"] * 4 + ["on"] * 4


def test_one_setting_is_chosen_by_its_printed_name(space):
    space.site({"mpi": space.library() | {"settings": {"off": {}, "on": {}}}})
    assert "did you mean 'mpi+on'" in space.run("--library", "mpi+onn").err
    assert space.run("--library", "mpi+on").status == 0
    assert set(space.column("library")) == {"mpi+on"}
    assert space.run("--resume", "--library", "mpi+off").status == 0
    space.headway("run", "--resume", "--out", space.out, "--launches", "2")
    assert space.column("launches_ok") == ["2"] * 8


def test_libraries_take_turns_in_a_seeded_order(space):
    def order(seed):
        space.sweep(launches=6, seed=seed)
        lines = space.run("--dry-run").out.splitlines()
        return "".join(line.split("/build/")[1][0] for line in lines if not line.startswith("#"))

    space.site({name: space.library() for name in "abc"})
    first = order(1)
    rounds = [first[at : at + 3] for at in range(0, 18, 3)]
    assert all(sorted(turns) == ["a", "b", "c"] for turns in rounds)
    assert len(set(rounds)) > 1
    assert order(1) == first != order(2)


def test_a_dry_run_prints_the_commands_that_run(space):
    space.sweep(timeout="1h")
    space.site(start_timeout="1h")
    command, *notes = space.run("--dry-run").out.splitlines()
    assert not space.out.exists()
    assert "at worst 8," in notes[-1]
    space.run()
    assert (
        json.loads((space.out / "launches/n1-00001/launch.json").read_text())["command"] == command
    )


def test_labels_and_paths_stay_text(space, monkeypatch):
    nasty = "=a 'b' \"c\" $(touch hit) `touch hit`;../d"
    monkeypatch.setenv("SECRET", "hunter2")
    space.out = space.path / nasty.replace("/", "")
    space.site({nasty: space.library(ANY=nasty, KEY="x${SECRET}")})
    assert space.run().status == 0
    script = space.run("--dry-run", "--resume", "--launches", "2").out
    subprocess.run(["bash", "-c", script], capture_output=True)
    assert space.launched() == ["1,2,3,4"] * 2
    assert space.column("library") == [f"'{nasty}"] * 4
    assert not list(space.path.rglob("hit"))
    written = [path.read_text() for path in space.out.rglob("*") if path.is_file()]
    assert not any("hunter2" in text for text in [script, *written])


def test_modules_and_a_script_shape_the_environment(space, monkeypatch):
    Path("init").mkdir()
    Path("init/bash").write_text('module() { export FAULTS="skip:$3"; }')
    Path("set up.sh").write_text('export FAULTS="$FAULTS skip:4"')
    monkeypatch.setenv("MODULESHOME", str(space.path))
    monkeypatch.delenv("BASH_FUNC_module%%", raising=False)
    monkeypatch.delenv("BASH_ENV", raising=False)
    space.site({"mpi": space.library() | {"modules": ["$(exit)", "2"], "source": "set up.sh"}})
    space.run()
    assert space.column("status") == ["ok", "skipped", "ok", "skipped"]


@pytest.mark.parametrize(
    "text",
    [
        "a\nb",
        "\ufeffa:4\r\n\r\nb:4\r\n",
        "# ours\n a slots=4 max-slots=8\nb slots=4 # new\n",
        "a\na\nb\nb\n",
        "a:4:ifhn=a-ib\nb:4 binding=user:0,1\n",
        "a 4 all.q@a UNDEFINED\nb 4 all.q@b UNDEFINED\n",
    ],
)
def test_host_files(tmp_path, text):
    (tmp_path / "hosts").write_bytes(text.encode())
    assert read_hosts(tmp_path / "hosts") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    ["fd00::1\nfd00::2", "[fd00::1]:4\n[FD00:0::2]:4", "fd00::1 slots=2\nfd00::2\nfd00:0::2"],
)
def test_two_ipv6_hosts_are_two(tmp_path, text):
    (tmp_path / "hosts").write_text(text)
    assert read_hosts(tmp_path / "hosts") == ["fd00::1", "fd00::2"]


def test_ipv6_hosts_go_only_to_a_launcher_that_can_take_them(space):
    hosts = ["fd00::1", "fd00::2"]
    space.site({"mpi": {"mpicc": "true", "mpiexec": "true", "launcher": "hydra"}}, hosts=hosts)
    assert "cannot take the IPv6 address fd00::1" in space.run("--dry-run").err
    space.site({"mpi": space.library() | {"template": ["true", "{hosts}"]}}, hosts=hosts)
    assert "true fd00::1,fd00::2 " in space.run("--dry-run").out


@pytest.mark.parametrize(
    "text",
    ["a b", "a,b", "node[1-4]", "# none", "a:2,b:2", "a 2 b 2", "a slots=2 b", "fd00::1:99999"],
)
def test_host_files_that_are_refused(tmp_path, text):
    (tmp_path / "hosts").write_text(text)
    with pytest.raises(HeadwayError, match=r"one host a line|no host"):
        read_hosts(tmp_path / "hosts")


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/**/*.toml")), ids=lambda path: path.stem)
def test_shipped_files_are_saved_as_they_were_read(path, tmp_path, monkeypatch):
    for name in ("HEADWAY_MPI", "HOP", "HOSTFILE"):
        monkeypatch.setenv(name, "/somewhere")
    model = Site if path.parent.name == "sites" else Sweep
    table = files.load(model, path)
    (tmp_path / "saved.toml").write_text(files.dumps(table))
    assert files.load(model, tmp_path / "saved.toml") == table
