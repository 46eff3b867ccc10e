"""What figures hold, before any renderer sees them."""

import itertools
import random

import numpy as np
import pytest

from headway_plot import choices
from headway_plot.figures import arrange, charts
from headway_plot.figures.figure import Cells, Curve
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import RECIPES
from headway_plot.renderers import draw_matplotlib, layout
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
def figures(tmp_path):
    def described(rows, *words):
        everything, chosen = points_of(tmp_path, rows), options(tmp_path, *words)
        points = choices.selected(everything, chosen.where)
        plans, _ = arrange.choose(points, choices.recipes(points, chosen), 1000)
        palette = Palette(everything)
        return {plan.name: charts.describe(plan, palette) for plan in plans}

    return described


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


def test_every_standard_figure_is_reached_and_fits_its_page(figures):
    found = figures(every_benchmark([f"A library of version {n}" for n in range(6)]))
    assert all(any(name.startswith(recipe.name) for name in found) for recipe in RECIPES)
    font = draw_matplotlib.FONT
    for figure, span in itertools.product(found.values(), ("column", "page")):
        page = layout.lay_out(figure, font, "acm", span)
        top = max(frame.box.top for frame in page.frames)
        assert all(frame.box.right < page.width and frame.box.width > 60 for frame in page.frames)
        for x, y, text in page.keys:
            assert top < y - font.line / 2 < page.height
            assert 0 <= x < page.width - layout.KEY_SAMPLE - font.width(text)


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
    assert [key.label for key in figure.legend] == ["mpi, aggregate off", "relay, aggregate on"]


def test_failures_are_gaps_and_flags_are_hollow(figures):
    rows = sweep()
    rows[0]["flags"], rows[1]["status"] = "noisy", "timeout"
    figure = figures(rows)["pww-overlap-by-size"]
    (curve,) = curves(figure)
    np.testing.assert_equal(curve.y, [0.5, np.nan, 0.5])
    assert curve.hollow.tolist() == [True, False, False]
    assert [key.label for key in figure.legend] == ["flagged"]


def test_a_stray_value_is_pointed_at_and_not_clamped(figures):
    figure = figures([*sweep(), overlapped(-30, size_bytes=8)])["pww-overlap-by-size"]
    assert figure.y.low > -1.5
    assert curves(figure)[0].y[0] == -30
    assert figure.panels[0].layers[-1].mark.marker == "↓"
    assert "down to \N{MINUS SIGN}30" in figure.notes[-1]


def test_sizes_are_named_in_binary_units_with_a_place_for_zero(figures):
    rows = [overlapped(0.5, size_bytes=size) for size in (0, 1000, KIB, 1536, MIB, 2**32)]
    scale = figures(rows)["pww-overlap-by-size"].x
    texts = [text for _, text in scale.tick_sets[0]]
    assert texts == ["0 B", "1000 B", "1 KiB", "1.5 KiB", "1 MiB", "4 GiB"]
    assert all(0 < scale.share(value) < 1 for value, _ in scale.tick_sets[0])


@pytest.mark.parametrize("limits", ["--x-range=1..2", "--y-range=1e-9..1e9", "--x-scale=linear"])
def test_ticks_stay_on_their_scale(figures, limits):
    for figure in figures([*sweep(), overlapped(0.5, size_bytes=0)], limits).values():
        page = layout.lay_out(figure, draw_matplotlib.FONT, "ieee", "auto")
        for scale, ticks in ((figure.x, page.x_ticks), (figure.y, page.y_ticks)):
            assert ticks and all(-1e-9 <= scale.share(value) <= 1 + 1e-9 for value, _ in ticks)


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
    ticks = [[text for _, text in figure.y.tick_sets[0]] for figure in found.values()]
    assert ticks == [["500 µs", "2 ms"], ["1\N{MULTIPLICATION SIGN}", "2\N{MULTIPLICATION SIGN}"]]
    relative = list(found.values())[1]
    cells, minus = relative.panels[0].layers
    assert (relative.colours.low, relative.colours.high) == (-1, 1)
    assert isinstance(cells, Cells)
    assert (cells.value[0], minus.x.tolist(), minus.y.tolist()) == (-0.5, [0], [0])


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


def test_a_design_keeps_its_mark(figures):
    found, marks = figures(every_benchmark(["A"])), {}
    for key in (key for figure in found.values() for key in figure.legend):
        assert marks.setdefault(key.label, key.mark) == key.mark
    assert marks["unaided"] == marks["mpi, unaided"]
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
    ],
)
def test_bad_options_name_the_cause(figures, words, message):
    with pytest.raises(HeadwayError, match=message):
        figures(sweep(), *words)
