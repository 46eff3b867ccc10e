"""Launches go where intervals are wide, within a budget; and times are learnt, not guessed."""

import json
import random
import re

import pytest

from headway.running import relaunching
from headway.system import build, slurm
from headway_results import merging, needs
from support.mpi import read_rows

pytest_plugins = ["support.harness"]

#: How launches scatter about a true overlap of 0, in units of a spread.
NOISE = {
    "normal": lambda draw: draw.gauss(0, 1),
    "skewed": lambda draw: (draw.lognormvariate(0, 0.6) - 1) / 0.6,
    "outliers": lambda draw: draw.gauss(0, 8 if draw.random() < 0.1 else 1),
    "two modes": lambda draw: draw.choice([-1, 1]) + draw.gauss(0, 0.3),
}
#: Around the spread at which stopping on a narrow interval is most tempting.
SPREADS = [0.01, 0.02, 0.03, 0.045, 0.07]
POINTS = 1000


def simulate(noise, first, extra):
    """The harness's rule, with a budget of `extra` launches a point. Returns the merged rows."""
    draw = random.Random(1)
    points = [{"overlap": [], "overlap_lo": [], "overlap_hi": []} for _ in range(POINTS)]
    worths, left = {}, (first + extra) * POINTS

    def launch(at):
        value = SPREADS[at % len(SPREADS)] * NOISE[noise](draw)
        for column, cell in zip(
            points[at].values(), (value, value - 0.02, value + 0.02), strict=True
        ):
            column.append(cell)
        if (count := len(points[at]["overlap"])) >= first:
            times = {"comm_us": [10] * count}
            worths[at] = needs.need(points[at] | times, count, 0.05).worth

    due = list(range(POINTS)) * first
    while due and len(due) <= left:
        left -= len(due)
        for at in due:
            launch(at)
        least = relaunching.PRIORITY_SHARE * max(worths.values())
        due = [at for at, worth in worths.items() if worth and worth >= least]
    return [merging.merged_numbers(columns) for columns in points]


@pytest.mark.parametrize(
    ("noise", "first", "extra"),
    [
        *((noise, 5, 2.5) for noise in NOISE),
        *((noise, 3, 3) for noise in NOISE if noise != "two modes"),
        *((noise, 5, 20) for noise in NOISE),
    ],
)
def test_intervals_still_cover_the_truth(noise, first, extra):
    """Three launches may all fall in one of two modes, so those need the default of five."""
    rows = simulate(noise, first, extra)
    covered = sum(row["overlap_lo"] <= 0 <= row["overlap_hi"] for row in rows) / POINTS
    print(f"{noise}, {first} + {extra} launches: {covered:.1%} covered")
    assert covered >= 0.93


def adaptive(space, libraries="ab", **keys):
    """Size 2 scatters with the first library alone."""
    space.write("sweep.toml", {"experiment": [{"benchmark": "pww", "size": "1..3"}]} | keys)
    own = {name: space.library(FAULTS="scatter:2" * (name == "a")) for name in libraries}
    space.site(own)


def test_only_wide_points_are_relaunched_and_with_every_library(space, monkeypatch):
    monkeypatch.setattr(needs, "MOST_LAUNCHES", 9)
    adaptive(space, time_budget="1h")
    result = space.run()
    assert result.status == 0
    assert space.column("launches_ok") == ["6", "9", "6"] * 2
    assert ["noisy" in flags for flags in space.column("flags", "a")] == [False, True, False]
    assert "still wide at 1 point" in result.out
    rounds = {name: [] for name in "ab"}
    for row in read_rows(space.out / "launches.csv"):
        rounds[row["library"]].append((row["size_bytes"], row["round"]))
    assert rounds["a"] == rounds["b"]

    made = len(space.launched())
    assert space.run("--resume").status == 0
    assert "0 launches to make" in space.run("--resume", "--dry-run").out
    assert len(space.launched()) == made
    space.run("--resume", "--launches", "8")
    assert space.column("launches_ok") == ["8", "9", "8"] * 2


def set_seconds(space, seconds, measuring_s):
    """As if every launch so far had taken so long."""
    for path in space.out.glob("launches/*/launch.json"):
        times = {"seconds": seconds, "measuring_s": measuring_s}
        path.write_text(json.dumps(json.loads(path.read_text()) | times))


def test_the_budget_counts_earlier_launches_and_a_larger_one_goes_on(space, monkeypatch):
    monkeypatch.setattr(needs, "MOST_LAUNCHES", 6)
    adaptive(space, "a", min_launches=3, time_budget="1us")
    assert (space.run().status, space.column("launches_ok")) == (0, ["3"] * 3)
    set_seconds(space, 100, 30)
    again = ["run", "--resume", "--out", "out", "--time-budget"]
    space.headway(*again, "6min")
    assert space.column("launches_ok") == ["3"] * 3
    assert "up to about 0:05:00" in space.headway(*again, "10min", "--dry-run").out
    space.headway(*again, "10min")
    assert space.column("launches_ok") == ["6"] * 3


def test_a_batch_job_is_submitted_for_relaunches_alone(space, monkeypatch):
    adaptive(space, "a", min_launches=2, time_budget="1us", nodes=1)
    space.run()
    set_seconds(space, 30, 10)
    space.site({"a": space.library(FAULTS="scatter:2")}, slurm={}, cores_per_node=2)
    submitted = []
    monkeypatch.setattr(slurm, "submit", lambda script: submitted.append(script.read_text()))
    assert (space.run("--resume").status, submitted) == (0, [])
    space.run("--resume", "--time-budget", "11min")
    assert "--time=0:25:00" in submitted[0]


def test_wrong_data_in_a_relaunch_fails_the_point(space):
    adaptive(space, "a", min_launches=2, time_budget="1us")
    space.site({"a": space.library(FAULTS="corrupt:2", ONCE="once")})
    (space.path / "once").touch()
    space.run()
    (space.path / "once").unlink()
    assert space.run("--resume", "--time-budget", "1h").status == 1
    assert space.column("status") == ["ok", "failed", "ok"]


def test_a_dry_run_gives_a_time_only_once_it_has_learnt_one(space):
    space.sweep(launches=1)
    notes = space.run("--dry-run").out
    assert "not known" in notes
    assert not re.search(r"about \d", notes)
    space.run()
    set_seconds(space, 150, 140)
    assert (
        "5 launches to make, in about 0:12:30"
        in space.run("--resume", "--dry-run", "--launches", "6").out
    )
    space.sweep("1..8", launches=1)
    assert "1 launch to make, in about 0:02:30" in space.run("--resume", "--dry-run").out
    space.sweep(launches=1, ranks=4)
    assert "not known" in space.run("--resume", "--dry-run").out


def test_a_dry_run_builds_nothing_and_uses_what_is_built(space, monkeypatch):
    def make(_goal, variables, *_):
        program = space.path / variables["BUILD"] / build.PROGRAM
        program.write_bytes(space.bench.read_bytes())
        program.chmod(0o755)

    cache = space.path / "cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setattr(build, "_make", make)
    library = {key: value for key, value in space.library().items() if key != "bench"}
    space.site({"mpi": library | {"mpicc": "true"}})
    result = space.run("--dry-run")
    assert (result.status, cache.exists()) == (0, False)
    assert "`headway check` builds" in result.out
    assert all(line.startswith("#") for line in result.out.splitlines())
    space.headway("run", "sweep.toml", "--site", "site.toml", "--out", "other")
    assert "--only 0-3" in space.run("--dry-run").out
    monkeypatch.setattr(build, "origin_digest", lambda _: "newer source")
    assert "`headway check` builds" in space.run("--dry-run").out
