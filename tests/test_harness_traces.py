"""A trace in a sweep: its ranks, its call sites, and telling it from another recording."""

import shlex
import shutil
from statistics import median

import pytest

from headway.config import files
from headway.config.sweep import Sweep
from headway.running import plan, replays
from headway.system import traces
from headway.system.machine import Machine
from headway_results import HeadwayError
from headway_results.traces import Trace
from support.invented import point, write
from support.mpi import read_rows
from support.process import ROOT, run
from support.traces import record

pytest_plugins = ["support.harness"]

BRIEF = {"budget": "0us", "rounds": 2}


@pytest.fixture(scope="module")
def heat(any_mpi, tmp_path_factory):
    """A folder with the program `heat`, and two of its recordings."""
    folder = tmp_path_factory.mktemp("heat")
    run([any_mpi.mpicc, "-g", ROOT / "examples" / "heat.c", "-o", folder / "heat"])
    for name in ("first", "second"):
        record(any_mpi, folder / name, folder / "heat", 64, 4, 5)
    return folder


@pytest.fixture
def ready(space, any_mpi, heat):
    """A workspace with a real library, and a trace in a path that needs quotes."""
    space.trace = shutil.copytree(heat / "first", space.path / "it's, a trace")
    library = {"bench": str(any_mpi.build()), "mpiexec": str(any_mpi.mpiexec)}
    space.site({"mpi": library | {"env": {"NOTE": "a 'b' $c"}}})
    space.write("sweep.toml", {"trace": space.trace.name, "launches": 2, "options": BRIEF})
    return space


def test_a_trace_is_replayed_merged_reported_and_watched(ready, heat):
    assert ready.run().status == 0
    assert ready.column("progress") == ["none", "poll", "thread"]
    assert set(ready.column("ranks")) == {"2"}

    def waits(path, **cells):
        cells["function"] = "MPI_Waitall"
        return [float(row["total_us"]) for row in read_rows(path) if cells.items() <= row.items()]

    launched = [waits(path, point="1")[0] for path in ready.out.glob("launches/*/rows.sites.csv")]
    assert len(launched) == 2
    merged = waits(ready.out / "results.sites.csv", progress="poll")
    assert merged == [pytest.approx(median(launched), abs=0.001)]

    # The launch line runs the program itself, with the setting's variables.
    printed = ready.headway("report", ready.out, "--max-figures=1", "--format=svg").out
    assert "heat.c:58" in (ready.out / "tables" / "replay-sites.md").read_text()
    (line,) = [line for line in printed.splitlines() if line.endswith("./PROGRAM ARGUMENTS")]
    shown = run(["bash", "-c", line.replace("./PROGRAM ARGUMENTS", "printenv NOTE")]).stdout
    assert shown.splitlines() == ["a 'b' $c"] * 2

    assert ready.run("--resume").status == 0
    shutil.copytree(heat / "second", ready.trace, dirs_exist_ok=True)
    refused = ready.run("--resume", "--launches", "3")
    assert (refused.status, set(ready.column("launches_ok"))) == (2, {"2"})
    assert f"{ready.trace} has changed since it was measured" in refused.err


@pytest.mark.slow
def test_a_trace_that_is_replaced_during_a_run_gives_no_rows(ready, heat, any_mpi):
    swap = f"cp {shlex.quote(str(heat))}/second/* {shlex.quote(str(ready.trace))}"
    template = ["sh", "-c", f'{swap} && exec "$@"', "sh", *any_mpi.command("env")]
    ready.site({"mpi": {"bench": str(any_mpi.build()), "template": template}})
    refused = ready.run()
    assert (refused.status, set(ready.column("status"))) == (2, {"missing"})
    assert "was replaced or removed during the run" in refused.err


@pytest.mark.parametrize(
    ("keys", "damage", "message"),
    [
        ({"ranks": 4}, None, "is a trace of 2 ranks"),
        ({"nodes": 3}, None, "cannot fill 3 nodes"),
        ({"nodes": 2, "ranks_per_node": 2}, None, "another number of ranks"),
        ({"trace": "nowhere"}, None, "nowhere' does not exist"),
        ({"trace": "it's, a trace/rank-0.trace"}, None, "name the trace's directory"),
        ({"trace": []}, None, "should be a path"),
        ({}, lambda data: data[:-1] + bytes([data[-1] ^ 1]), "rank-1.trace is corrupt"),
        ({}, lambda data: data[:-1], "ends before MPI_Finalize"),
    ],
)
def test_a_bad_trace_is_refused_before_anything_runs(ready, keys, damage, message):
    ready.write("sweep.toml", {"trace": ready.trace.name} | keys)
    if damage:
        file = ready.trace / "rank-1.trace"
        file.write_bytes(damage(file.read_bytes()))
    refused = ready.run()
    assert refused.status == 2
    assert message in refused.err
    assert not ready.out.exists()


@pytest.mark.slow
def test_a_trace_alone_is_reported_even_if_it_is_cut(ready, any_mpi, monkeypatch):
    monkeypatch.setenv("PATH", str(any_mpi.build().parent), prepend=":")
    monkeypatch.setattr(traces, "SOURCE", ready.path)
    words = ("report", ready.trace.name, "--max-figures=1", "--format=svg")
    assert shlex.join(["headway", "run", "--trace", ready.trace.name]) in ready.headway(*words).out
    assert "heat.c:58" in (ready.path / f"{ready.trace.name}-plots" / "report.html").read_text()
    file = ready.trace / "rank-1.trace"
    file.write_bytes(file.read_bytes()[:-1])
    printed = ready.headway(*words).out
    assert "The trace ends before MPI_Finalize" in printed
    assert "headway run" not in printed


def test_a_trace_on_the_command_line_needs_no_sweep(ready, heat):
    words = ("--trace", ready.trace.name, "--trace", heat / "second", "--site", "site.toml")
    for sweep in ([], ["sweep.toml"]):
        printed = ready.headway("run", *sweep, *words, "--dry-run").out
        assert "# 6 points for each of: mpi." in printed
        assert shlex.join(["--trace", str(ready.trace)]) in printed


class Described:
    """Stands in for Bench, with traces that are named after their ranks."""

    def options_of(self, experiment, shared):
        return shared | experiment.model_extra

    def trace(self, path):
        ranks = [{"work_us": 1, "mpi_us": 1}] * int(path.rpartition("/")[2])
        return Trace(path, 0, {"ranks": ranks, "obstacle": None})


@pytest.mark.parametrize(
    ("text", "hosts", "layouts"),
    [
        ('trace = ["1", "4", "64"]', None, [(1, 1), (2, 4), (8, 64)]),
        ('trace = "64"', 4, [(4, 64)]),
        ('trace = "64"\ncores_per_rank = [1, 2]', None, [(8, 64), (16, 64)]),
        ('trace = "64"\nranks_per_node = [4, "all"]', None, [(16, 64), (8, 64)]),
        ('nodes = [1, 4]\n[[experiment]]\ntrace = "64"', None, [(1, 64), (4, 64)]),
        ('ranks = [4, 2]\n[options]\ntrace = ["2", "4"]', None, [(2, 2), (2, 4)]),
    ],
)
def test_the_ranks_come_from_the_trace_and_get_enough_nodes(tmp_path, text, hosts, layouts):
    (tmp_path / "sweep.toml").write_text(text)
    sweep = files.load(Sweep, tmp_path / "sweep.toml")
    (experiment,) = sweep.experiments()
    parts = replays.by_trace(experiment, sweep.options, Described(), Machine([], 8, hosts), [2])
    assert [(nodes, *part.ranks) for part in parts for nodes in part.nodes] == layouts


def test_a_replay_gets_the_spare_core_that_a_setting_needs():
    table = {"experiment": {"benchmark": "replay", "trace": "4"}}
    (experiment,) = Sweep.model_validate(table).experiments()
    machine = Machine([], 8, 1)
    (part,) = replays.by_trace(experiment, {}, Described(), machine, [1])
    assert plan.layouts(part, [1], machine, cores_per_rank=2) == [(1, 4, 2)]


def test_a_replay_without_a_trace_says_what_it_needs():
    (experiment,) = Sweep.model_validate({"experiment": {"benchmark": "replay"}}).experiments()
    with pytest.raises(HeadwayError, match='needs trace = "DIR"'):
        list(replays.by_trace(experiment, {}, Described(), Machine([], 8, 1), [1]))


def test_compare_pairs_recordings_and_not_paths(space):
    def replayed(name, path, recorded_us):
        cells = {"stretch_us": 5e5, "recorded_us": recorded_us, "launches_ok": 5}
        write(space.path / name, [point("replay", trace=path, total_us=100.0, **cells)])

    replayed("a.csv", "/here/app.trace", 500123.456)
    replayed("copied.csv", "/there/copy", 500123.456)
    replayed("again.csv", "/here/app.trace", 500127.001)
    assert space.headway("compare", "a.csv", "copied.csv").status == 0
    refused = space.headway("compare", "a.csv", "again.csv")
    assert refused.status == 2
    assert "they replay different recordings" in refused.err


def test_compare_judges_a_replay_by_its_total_time(space):
    for name, total_us in (("a.csv", 100.0), ("b.csv", 150.0)):
        times = {"total_us": total_us, "comm_us": 40.0, "exposed_us": 20.0, "overlap": 0.5}
        write(space.path / name, [point("replay", trace="/t", launches_ok=5, **times)])
    space.headway("compare", "a.csv", "b.csv", "--csv", "ratios.csv")
    (row,) = read_rows(space.path / "ratios.csv")
    assert (row["metric"], float(row["ratio"])) == ("total_us", pytest.approx(1.5))
