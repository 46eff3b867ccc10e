"""Figures and tables as they stand in a paper."""

import itertools
import re
from xml.etree import ElementTree

import pytest
from matplotlib import style

from headway_plot import latex, tables
from headway_plot.figures import arrange, charts
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import RECIPES
from headway_plot.paper import Paper
from headway_plot.renderers import draw_matplotlib, sizing
from support.invented import every_benchmark, headway, overlapped, points_of, product, write
from support.mpi import require_program
from support.paper import typeset
from support.process import run

SIX = ["Intel MPI 2021.14", "MPICH 4", "MPICH 5", "MVAPICH 4.1", "Open MPI 4.1.4", "Open MPI 5.0.8"]
#: Means something to gnuplot, matplotlib, LaTeX or XML.
AWKWARD = '_`x` @m $y^2$ 5% "q" \\ <b>& {#}'


def six_series(**more):
    axes = product(library=SIX, size_bytes=[4**n for n in range(12)], **more)
    return [overlapped(-0.1, 0.3 + axis["size_bytes"] / 99, **axis) for axis in axes]


def test_a_paper_in_another_folder_inputs_figures_and_tables_that_fit(tmp_path):
    require_program("pdflatex")
    rows = six_series(op=["isend", "ibcast", "put", "get"]) + every_benchmark(SIX)[-36:]
    out = tmp_path / "a run"
    words = ["--only=pww-exposed,kernel-speedup", "--width=column", "--format=pdf"]
    headway("plot", write(tmp_path / "out.csv", rows), "--out", out, "--title", AWKWARD, *words)
    assert typeset(tmp_path, "ieee", sorted(out.glob("*/*.tex"))) == []
    text = run(["pdftotext", "-layout", tmp_path / "paper.pdf", "-"]).stdout
    # The largest exposed time, in every panel and for every library.
    assert len(re.findall(r"46604 +\[45672, 47536\]", text)) == 4 * 6
    assert "2$ 5%" in text


def test_a_wide_table_is_not_cut_off_from_the_columns_that_name_its_rows():
    rows = [tables.row("put", library, *["1.03 [1.02, 1.04]"] * 9) for library in SIX]
    table = tables.Table("t", "T", ["Operation", "Library", *"abcdefghi"], rows)
    text = latex.table(table, Paper("ieee", "column"))
    assert text.count("MVAPICH") == text.count(r"\begin{tabular}") > 1
    assert text.count("{[}1.02, 1.04{]}") == 6 * 9


@pytest.mark.parametrize("paper", [Paper("ieee", "column"), Paper("acm", "page")], ids=str)
def test_labels_are_apart_and_on_the_page(tmp_path, paper):
    points = points_of(tmp_path, six_series(op=["isend", "ibcast", "put", "get"]))
    (plan,) = arrange.plans_of(points, RECIPES[0], paper)
    figure = charts.describe(plan, Palette(points))
    with style.context(draw_matplotlib.SETTINGS):
        drawing = draw_matplotlib.draw(figure, sizing.size(figure, paper))
        lowest = [axes.xaxis for axes in drawing.axes if axes.xaxis.get_visible()]
        assert lowest and all(len(axis.get_ticklabels()) >= 3 for axis in lowest)
        texts = [text for axis in lowest for text in axis.get_ticklabels()]
        texts += [*drawing.texts, *drawing.legends, *(axes.title for axes in drawing.axes)]
        boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(drawing.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("renderer", ["matplotlib", "gnuplot"])
def test_labels_stay_text_in_an_svg(tmp_path, renderer):
    require_program("gnuplot")
    words = [f"--{option}={AWKWARD}{at}" for at, option in enumerate(["title", "x-label"])]
    words += [f"--label=MPICH 4={AWKWARD}2", "--only=pww-overlap", "--width=page", "--format=svg"]
    headway("plot", write(tmp_path / "out.csv", six_series()), "--renderer", renderer, *words)
    (svg,) = tmp_path.rglob("*.svg")
    texts = {
        "".join(text.itertext()).strip() for text in ElementTree.parse(svg).iterfind(".//{*}text")
    }
    assert {f"{AWKWARD}{at}" for at in range(3)} <= texts
