"""What figures hold, before any renderer sees them."""

import random

import numpy as np
import pytest

from headway_plot import choices
from headway_plot.figures import arrange, captions, charts
from headway_plot.figures.figure import Cells, Curve
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import RECIPES
from headway_plot.paper import MOST_HEIGHT, Paper
from headway_plot.renderers import sizing
from headway_results import HeadwayError
from support.invented import (
    KIB,
    MIB,
    every_benchmark,
    options,
    overlapped,
    point,
    points_of,
    product,
)

BUFFERS = {"flops": "warm", "stream": "cold"}
SIZES = [KIB, 32 * KIB, MIB]


@pytest.fixture
def described(tmp_path):
    def describe(rows, *words):
        everything, chosen = points_of(tmp_path, rows), options(tmp_path, *words)
        points = choices.selected(everything, chosen.where, chosen.library)
        paper = Paper(chosen.style, chosen.width)
        plans, _ = arrange.choose(points, choices.recipes(points, chosen), 1000, paper)
        palette = Palette(everything)
        plans, _ = choices.labelled(plans, [], chosen.label)
        return {plan.name: (plan, charts.describe(plan, palette)) for plan in plans}

    return describe


@pytest.fixture
def figures(described):
    return lambda *given: {name: figure for name, (_, figure) in described(*given).items()}


def with_settings(*names):
    return [
        row | {"library": name, "setting": name.partition("+")[2]}
        for name in names
        for row in sweep()
    ]


def curves(figure):
    layers = (layer for panel in figure.panels for layer in panel.layers)
    return [layer for layer in layers if isinstance(layer, Curve) and layer.interval]


def sweep(**axes):
    return [overlapped(0.5, **axis) for axis in product(size_bytes=SIZES, **axes)]


def test_a_kernel_that_only_the_program_knows_gets_the_kernels_figures(figures):
    rows = [
        point(benchmark, exchange=exchange, ranks=ranks, total_us=100 / ranks, speedup=1.0)
        for benchmark, exchange in (("lu", "blocking"), ("ring", ""))
        for ranks in (2, 4)
    ]
    found = figures(rows)
    assert set(found) == {"kernel-speedup", "kernel-scaling", "ring-time-by-ranks"}
    assert [curve.y.tolist() for curve in curves(found["kernel-scaling"])] == [[50, 25]]


@pytest.mark.parametrize("span", ["column", "page"])
def test_every_standard_figure_is_reached_and_has_ticks_and_fits_its_page(figures, span):
    libraries = [f"A library of version {n}" for n in range(6)]
    found = figures(every_benchmark(libraries), "--style=acm", "--width", span)
    assert all(any(name.startswith(recipe.name) for name in found) for recipe in RECIPES)
    for name, figure in found.items():
        size = sizing.size(figure, Paper("acm", span))
        assert size.height <= MOST_HEIGHT + 1
        assert min(len(size.x_ticks), len(size.y_ticks)) >= 2, name


@pytest.mark.parametrize("seed", range(12))
def test_each_point_is_drawn_once_and_no_line_pools_two(figures, seed):
    rng = random.Random(seed)
    values = {
        "library": list("ABC"), "op": ["put", "get"], "ranks": [2, 4, 8], "nodes": [1, 2],
        "count": ["", 1, 16], "size_bytes": ["", 0, 8, KIB], "load": ["flops", "stream"],
        "sync": ["plain", "fused"], "progress": ["none", "poll"], "aggregate": ["off", "on"],
    }  # fmt: skip
    swept = {name: values[name] for name in rng.sample(sorted(values), 5)}
    rows = [axis for axis in product(**swept) if rng.random() < 0.8]
    drawn = figures(
        [point("fence", comm_us=at + 1.0, **axis) for at, axis in enumerate(rows)],
        "--only=fence-time",
    )
    seen = []
    for figure in drawn.values():
        titles = [panel.title for panel in figure.panels]
        assert len(set(titles)) == len(titles)
        assert len({key.mark for key in figure.legend}) == len(figure.legend)
        for curve in curves(figure):
            places, times = (curve.y, curve.x) if figure.horizontal else (curve.x, curve.y)
            assert len(set(places)) == len(places)
            joined = [rows[int(time) - 1] for time in times]
            differing = {name for name in swept if len({row[name] for row in joined}) > 1}
            assert figure.horizontal or len(differing) <= 1 or differing == {"ranks", "nodes"}
            seen += times.tolist()
    assert sorted(seen) == list(range(1, len(rows) + 1))


def test_points_are_grouped_in_order_however_many_values_their_axes_have(tmp_path):
    axes = ["ranks", "nodes", "steps", "halo", "block", "late_us", "count", "size_bytes"]
    rows = [point(**dict.fromkeys(axes[:-1], n // 2 + 1), size_bytes=999 - n) for n in range(800)]
    points = points_of(tmp_path, rows)
    assert (points.count(axes), points.count(axes[:-1])) == (800, 400)
    assert [part.text("size_bytes") for part in points.split(axes)[:3]] == ["998", "999", "996"]


def test_a_benchmark_that_a_user_added_gets_figures(figures):
    assert list(figures(sweep(benchmark=["mine"]))) == ["mine-time-by-size", "mine-overlap-by-size"]


def test_a_scaling_curve_crosses_node_counts(figures):
    shapes = [(2, 1), (4, 1), (8, 2), (16, 4)]
    rows = [
        point("mg", exchange="blocking", ranks=ranks, nodes=nodes, total_us=1.0)
        for ranks, nodes in shapes
    ]
    (curve,) = curves(figures(rows)["kernel-scaling"])
    assert curve.x.tolist() == [2, 4, 8, 16]


def test_back_ends_with_their_own_defaults_share_a_panel(figures):
    figure = figures(every_benchmark(["A"]), "--only=aggregate-time")["aggregate-time-by-count"]
    assert len(figure.panels) == 1
    assert [key.label for key in figure.legend] == [
        "mpi, plain, aggregate off",
        "relay, fused, aggregate on",
    ]


def test_a_caption_tells_the_differences_that_the_figure_does_not_show(described):
    designs = [
        {"rma": "mpi", "sync": "plain", "aggregate": "off", "window": "allocated"},
        {"rma": "relay", "sync": "fused", "aggregate": "on"},
    ]
    rows = [overlapped(0.5, benchmark="fence", op="put", side="both", **d) for d in designs]
    ((plan, figure),) = described(rows, "--only=fence-time").values()
    said = (
        "Two ranks ran put on one node under A, with both ranks computing, work of "
        "1.2\N{MULTIPLICATION SIGN} the communication time and a size of 1 KiB. "
        "They used no polling or helper. The runs for “mpi” used the “allocated” window and "
        "separate operations; those for “relay” used aggregation."
    )
    assert captions.caption(plan, figure).startswith(said)
    assert captions.table(plan).note.startswith(said)


def test_a_table_calls_things_as_its_figure_does(described):
    found = described(every_benchmark(["A"]), "--only=strided-overlap,aggregate-time,pww-phases")
    tables = {name.partition("-by")[0]: captions.table(plan) for name, (plan, _) in found.items()}
    assert tables["strided-overlap"].header[0] == "Segment size"
    assert [row[0] for row in tables["aggregate-time"].texts()] == ["Operations", "0", "10", "1000"]
    assert "time of each phase" in tables["pww-phases"].title


def test_the_polling_method_is_not_said_to_do_without_polling(described):
    usual = {"progress": "none", "count": 4, "availability": 1}
    rows = [point("polling", poll_interval_us=n, **usual) for n in (1, 9)]
    (pair,) = described(rows, "--only=polling-availability").values()
    assert "no polling" not in captions.caption(*pair)
    assert "with 4 messages in flight" in captions.caption(*pair)


def test_an_operation_that_outlasts_the_work_is_not_called_unresolved(described):
    rows = [
        overlapped(0.5, progress="poll", poll_interval_us=us, done_us=done_us)
        for us, done_us in ((1, 90), (9, ""))
    ]
    (pair,) = described(rows, "--only=pww-done").values()
    assert "ended before a poll saw the operation complete at 1 point" in captions.caption(*pair)


def test_failures_are_gaps_and_only_doubts_are_hollow(figures):
    rows = sweep()
    rows[0]["flags"], rows[1]["status"], rows[2]["flags"] = "noisy skewed", "timeout", "noisy"
    figure = figures(rows)["pww-overlap-by-size"]
    (curve,) = curves(figure)
    np.testing.assert_equal(curve.y, [0.5, np.nan, 0.5])
    assert curve.hollow.tolist() == [True, False, False]
    assert [key.label for key in figure.legend] == ["in doubt"]


def test_an_unresolved_overlap_is_a_gap_that_the_caption_explains(described):
    rows = sweep()
    rows[1] |= {"overlap": "", "overlap_lo": "", "overlap_hi": ""}
    plan, figure = described(rows)["pww-overlap-by-size"]
    np.testing.assert_equal(curves(figure)[0].y, [0.5, np.nan, 0.5])
    assert "The overlap could not be resolved at 1 point." in captions.caption(plan, figure)
    assert captions.table(plan).texts()[2] == ["32 KiB", "\N{EN DASH}"]


def test_the_wait_is_drawn_against_the_work_at_one_large_size(described):
    rows = [
        overlapped(0.5, size_bytes=size, work_spec=f"{work}us", wait_us=size / KIB / work)
        for size in (KIB, 16 * KIB, 128 * KIB, 4 * MIB)
        for work in (1, 4, 16)
    ]
    plan, figure = described(rows)["pww-wait"]
    (curve,) = curves(figure)
    assert (curve.x.tolist(), curve.y.tolist()) == ([1, 4, 16], [128, 32, 8])
    assert "a size of 128 KiB" in captions.caption(plan, figure)


def test_a_kernel_shows_its_ideal_speedup_if_it_has_one(figures):
    rows = [
        point("mg", exchange="blocking", speedup=1.0, total_us=120),
        point("mg", exchange="nonblocking", speedup=1.2, total_us=100),
    ]
    assert figures(rows)["kernel-speedup"].legend == []
    rows[1]["ideal_us"] = 60
    figure = figures(rows)["kernel-speedup"]
    assert [key.label for key in figure.legend] == ["ideal"]
    np.testing.assert_equal(figure.panels[0].layers[0].x, [np.nan, 2])
    assert figure.x.high > 2


def test_a_stray_value_is_pointed_at_and_not_clamped(figures):
    figure = figures([*sweep(), overlapped(-30, size_bytes=8)])["pww-overlap-by-size"]
    assert figure.y.low > -1.5
    assert curves(figure)[0].y[0] == -30
    assert figure.panels[0].layers[-1].mark.marker == "↓"
    assert "down to \N{MINUS SIGN}30" in figure.notes[-1]


def test_sizes_are_named_in_binary_units_with_a_place_for_zero(figures):
    rows = [overlapped(0.5, size_bytes=size) for size in (0, 1000, KIB, 1536, MIB, 2**32)]
    scale = figures(rows)["pww-overlap-by-size"].x
    texts = [scale.text(value) for value in scale.swept]
    assert texts == ["0 B", "1000 B", "1 KiB", "1.5 KiB", "1 MiB", "4 GiB"]
    assert all(0 < scale.share(value) < 1 for value in scale.swept)


@pytest.mark.parametrize("limits", ["--x-range=1..2", "--y-range=1e-9..1e9", "--x-scale=linear"])
def test_ticks_stay_on_their_scale(figures, limits):
    for figure in figures([*sweep(), overlapped(0.5, size_bytes=0)], limits).values():
        page = sizing.size(figure, Paper())
        for scale, ticks in ((figure.x, page.x_ticks), (figure.y, page.y_ticks)):
            assert ticks and all(-1e-9 <= scale.share(value) <= 1 + 1e-9 for value in ticks)


def test_lines_and_dots_of_one_metric_get_different_files(figures):
    rows = [
        point("polling", size_bytes=size, poll_interval_us=us, bandwidth_mb_s=5)
        for size, us in [(8, 1), (8, 2), (KIB, 1)]
    ]
    found = figures(rows, "--only=polling-bandwidth")
    assert [figure.horizontal for figure in found.values()] == [False, True]


def test_heat_maps_centre_on_zero_and_keep_kinds_of_work_apart(figures):
    rows = sweep(work_spec=["1x", "2x", "500us", "2ms"])
    rows[0]["overlap"] = -0.5
    found = figures(rows, "--only=pww-heat")
    ticks = [list(map(figure.y.text, figure.y.swept)) for figure in found.values()]
    assert ticks == [["500 µs", "2 ms"], ["1\N{MULTIPLICATION SIGN}", "2\N{MULTIPLICATION SIGN}"]]
    relative = list(found.values())[1]
    cells, minus = relative.panels[0].layers
    assert (relative.colours.low, relative.colours.high) == (-1, 1)
    assert isinstance(cells, Cells)
    assert (cells.values[0, 0], minus.x.tolist(), minus.y.tolist()) == (-0.5, [0], [0])


def test_phases_are_shares_of_the_total(figures):
    times = {"post_us": 10, "test_us": 5, "wait_us": 25, "total_us": 100}
    bars = figures([row | times for row in sweep()])["pww-phases-by-size"].panels[0].layers
    assert {bar.label: round(bar.top[0], 9) for bar in bars} == {
        "post": 0.1, "work": 0.7, "polls": 0.75, "wait": 1.0,
    }  # fmt: skip


def test_a_library_keeps_its_mark(figures):
    def marks(libraries, *words):
        found = figures(sweep(library=libraries), *words)["pww-overlap-by-size"]
        return {curve.label: curve.mark for curve in curves(found)}

    six = ["Intel MPI", "MPICH 4", "MPICH 5", "MVAPICH", "Open MPI 4", "Open MPI 5"]
    every = marks(six)
    assert len({mark.marker for mark in every.values()}) == 6
    assert marks(six, "--where=library=*5").items() < every.items()
    assert marks(["MVAPICH", "Open MPI 4"]).items() < every.items()


def test_a_library_keeps_its_colour_and_a_setting_its_dash(figures):
    rows = with_settings("mpich+async", "mpich+plain", "openmpi+async", "openmpi+eager")

    def marks(*words):
        found = figures(rows, *words)["pww-overlap-by-size"]
        return [curve.mark for curve in curves(found)]

    a, b, c, d = marks()
    assert a.colour == b.colour != c.colour == d.colour
    assert a.dash == c.dash and len({a.dash, b.dash, d.dash}) == 3
    assert b.dash == ()
    assert marks("--library=openmpi") == [c, d]
    assert marks("--library=mpich+plain", "--library=openmpi+eager") == [b, d]


def test_users_set_labels_and_limits(described):
    words = ["--title=Mine", "--x-label=Payload", "--y-label=Hidden", "--y-range", "-1..1"]
    rows = sweep(progress=["none", "thread"], op=["isend", "put"])
    words += ["--label=unaided=As it is", "--label=put=MPI_Put"]
    plan, figure = described(rows, *words)["pww-overlap-by-size"]
    assert (figure.title, figure.x.label, figure.y.label) == ("Mine", "Payload", "Hidden")
    assert (figure.y.low, figure.y.high) == (-1, 1)
    assert [key.label for key in figure.legend] == ["As it is", "thread"]
    assert [panel.title for panel in figure.panels] == ["isend", "MPI_Put"]
    assert captions.table(plan).header[2:] == ["As it is", "thread"]


def test_a_design_keeps_its_mark(figures):
    found, marks = figures(every_benchmark(["A"])), {}
    for key in (key for figure in found.values() for key in figure.legend):
        assert marks.setdefault(key.label, key.mark) == key.mark
    assert marks["unaided"] == marks["mpi, plain, unaided"]
    assert all(mark.dash for label, mark in marks.items() if label.startswith("relay"))


def test_options_place_the_axes(figures):
    rows = sweep(library="AB", op=["isend", "ibcast"], load=["flops", "stream"])
    words = ["--x=size", "--y=wait", "--series=op", "--panels=load", "--where=size=1k..32KiB"]
    found = figures([row | {"buffers": BUFFERS[row["load"]]} for row in rows], *words)
    assert list(found) == ["custom-wait-us-a", "custom-wait-us-b"]
    figure = found["custom-wait-us-a"]
    assert [panel.title for panel in figure.panels] == ["flops load", "stream load"]
    assert [key.label for key in figure.legend] == ["ibcast", "isend"]
    assert (curves(figure)[0].x.tolist(), curves(figure)[0].y.tolist()) == (SIZES[:2], [40, 40])
    assert all(figure.horizontal for figure in figures(rows, "--x=op", "--y=overlap").values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--y=overlpa"], "did you mean 'overlap'"),
        (["--x=size"], "needs --y"),
        (["--y=overlap", "--x=size", "--series=size"], "two roles"),
        (["--where=op=put"], "no point has op 'put'; the run has isend"),
        (["--where=size=big"], "not a value or range"),
        (["--where=size"], "write COLUMN=VALUES"),
        (["--only=fense"], "no figure is called 'fense'"),
        (["--y-range=1..0"], "write LOW..HIGH"),
        (["--library=B"], "no library is called 'B'"),
        (["--label=polled=x"], "write OLD=NEW"),
    ],
)
def test_bad_options_name_the_cause(figures, words, message):
    with pytest.raises(HeadwayError, match=message):
        figures(sweep(), *words)
