"""Figures and tables as they stand in a paper."""

import re
from xml.etree import ElementTree

import pytest

from headway_plot import latex, tables
from headway_plot.figures import arrange, charts
from headway_plot.figures.marks import Palette
from headway_plot.figures.recipes import RECIPES
from headway_plot.paper import STYLES, Paper
from headway_plot.renderers import sizing
from support.invented import every_benchmark, headway, overlapped, points_of, product, write
from support.mpi import require_program
from support.paper import crowded, typeset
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
    columns = [part.count("{[}1.02") // 6 for part in text.split(r"\begin{tabular}")[1:]]
    assert columns == [5, 4]


@pytest.mark.parametrize("span", ["column", "page"])
@pytest.mark.parametrize("style", STYLES)
def test_labels_are_apart_and_on_the_page(tmp_path, style, span):
    """Lines, bars and a heat map, with wide labels at the ends of neighbouring panels."""
    axes = product(
        library=SIX[:2], op=["isend", "put"], work_spec=["0.25x", "1.25x"],
        size_bytes=[size * 1024 for size in (10, 50, 100, 300)],
    )  # fmt: skip
    points, paper = points_of(tmp_path, [overlapped(-0.1, **a) for a in axes]), Paper(style, span)
    for recipe in (RECIPES[0], *RECIPES[2:4]):
        figure = charts.describe(arrange.plans_of(points, recipe, paper)[0], Palette(points))
        assert len(figure.panels) > 1
        assert len(sizing.size(figure, paper).x_ticks) >= 2
        assert crowded(figure, paper) == []


def test_an_svg_needs_no_font_of_the_browser_s(tmp_path):
    """A wider one would undo the layout."""
    file = write(tmp_path / "out.csv", six_series())
    headway("plot", file, "--only=pww-overlap", "--format=svg")
    (svg,) = tmp_path.rglob("*.svg")
    assert ElementTree.parse(svg).find(".//{*}text") is None


def test_labels_stay_text_in_gnuplot_s_svg(tmp_path):
    require_program("gnuplot")
    words = [f"--{option}={AWKWARD}{at}" for at, option in enumerate(["title", "x-label"])]
    words += [f"--label=MPICH 4={AWKWARD}2", "--only=pww-overlap", "--width=page", "--format=svg"]
    headway("plot", write(tmp_path / "out.csv", six_series()), "--renderer=gnuplot", *words)
    (svg,) = tmp_path.rglob("*.svg")
    texts = {
        "".join(text.itertext()).strip() for text in ElementTree.parse(svg).iterfind(".//{*}text")
    }
    assert {f"{AWKWARD}{at}" for at in range(3)} <= texts
