"""The files that `headway plot` and `headway report` write."""

import json
import re
import sys

import pytest
from playwright.sync_api import sync_playwright

from headway_plot import latex
from headway_results import HeadwayError
from support.answers import write_run
from support.invented import KIB, MIB, every_benchmark, headway, overlapped, point, product, write
from support.mpi import require_program
from support.process import PYTHONPATH, run

RENDERERS = {"matplotlib": "figures", "gnuplot": "gnuplot"}
OVERLAP = "pww-overlap-by-size"
#: Means something to a shell, gnuplot, matplotlib, LaTeX or HTML.
AWKWARD = '`touch ran` @m $x_1^2$ 5% "q" \\ <b>&'


def sweep(directory, libraries=("A", "B")):
    directory.mkdir(exist_ok=True)
    axes = product(library=libraries, size_bytes=[KIB, MIB])
    write(directory / "results.csv", [overlapped(0.1 * at, **axis) for at, axis in enumerate(axes)])
    return directory


def contents(directory):
    files = (file for file in directory.rglob("*") if file.is_file() and file.suffix != ".csv")
    return {file.relative_to(directory): file.read_bytes() for file in files}


@pytest.fixture(params=RENDERERS)
def renderer(request):
    if request.param == "gnuplot":
        require_program("gnuplot")
    return request.param


def test_every_kind_of_chart_is_drawn(tmp_path, renderer):
    rows = every_benchmark(["A"])
    rows[0]["flags"], rows[1]["status"], rows[2]["overlap"] = "noisy", "failed", -9
    write(tmp_path / "results.csv", rows)
    kinds = "pww-overlap,pww-heat,pww-phases,schedule,selftest"
    headway("plot", tmp_path, "--renderer", renderer, "--format=svg", "--only", kinds)
    drawn = list((tmp_path / RENDERERS[renderer]).glob("*.svg"))
    assert len(drawn) == 7
    assert all(file.read_text().rstrip().endswith("</svg>") for file in drawn)


def test_the_same_data_gives_the_same_bytes(tmp_path, renderer):
    first, second = sweep(tmp_path / "first"), tmp_path / "second"
    header, *rows = (first / "results.csv").read_text().splitlines()
    second.mkdir()
    resaved = "\ufeff" + "\r\n".join([header, *reversed(rows)]).replace(",", ";").replace(".", ",")
    (second / "results.csv").write_text(resaved.replace("1,2x", "1.2x"), newline="")
    for directory in (first, second):
        headway("plot", directory, "--renderer", renderer, "--only=pww-overlap")
    assert contents(first) == contents(second)
    assert not any(re.search(rb"CreationDate|dc:date", data) for data in contents(first).values())


def test_a_pdf_suits_a_paper_and_labels_stay_text(tmp_path, renderer):
    require_program("pdffonts")
    sweep(tmp_path, ["A", AWKWARD])
    headway("plot", tmp_path, "--renderer", renderer, "--style=acm", "--only=pww-overlap")
    pdf = tmp_path / RENDERERS[renderer] / f"{OVERLAP}.pdf"
    fonts = run(["pdffonts", pdf]).stdout.splitlines()[2:]
    assert fonts and all("TrueType" in font and font.split()[-5] == "yes" for font in fonts)
    assert re.search(r"Page size: +240(\.2)? x", run(["pdfinfo", pdf]).stdout)
    assert AWKWARD in run(["pdftotext", pdf, "-"]).stdout
    assert not list(tmp_path.rglob("ran"))


def test_tables_hold_the_numbers_and_escape_labels(tmp_path):
    headway("plot", sweep(tmp_path, ["A", "a_b|50%"]), "--format=svg", "--only=pww-overlap")
    markdown, tex = ((tmp_path / "tables" / f"{OVERLAP}.{s}").read_text() for s in ("md", "tex"))
    assert r"| Message size | A | a\_b\|50% |" in markdown
    assert r"\multicolumn{3}{c}{a\_b\textbar{}50\%} \\" in tex
    assert r"0 & .10 & {[}0.08, 0.12{]} & 0 & .30 & {[}0.28, 0.32{]} \\" in tex


def test_latex_keeps_hyphens_apart_and_units_with_their_numbers():
    assert latex.text("2 ranks at 64 KiB") == "2 ranks at 64~KiB"
    assert latex.text("--rma a---b") == "-{}-rma a-{}-{}-b"


def test_a_gnuplot_script_stands_alone_and_its_edits_are_kept(tmp_path):
    require_program("gnuplot")
    words = [sweep(tmp_path / "run"), "--renderer=gnuplot", "--format=svg", "--only=pww-overlap"]
    headway("plot", *words)
    headway("plot", *words)
    script = tmp_path / "run" / "gnuplot" / f"{OVERLAP}.gp"
    edited = script.read_text().replace("Message size", "Payload")
    for file in (script, tmp_path / script.name):
        file.write_text(edited)
    with pytest.raises(HeadwayError, match="was edited"):
        headway("plot", *words)
    assert script.read_text() == edited

    script.with_suffix(".dat").rename(tmp_path / f"{OVERLAP}.dat")
    run(["gnuplot", "-e", "suffix='svg'", script.name], cwd=tmp_path)
    assert "Payload" in (tmp_path / f"{OVERLAP}.svg").read_text()


def test_the_command_takes_a_range_below_zero(tmp_path):
    words = ["plot", sweep(tmp_path), "--y-range", "-.5..-1"]
    done = run(
        [sys.executable, "-m", "headway", *words], env={"PYTHONPATH": PYTHONPATH}, check=False
    )
    assert done.stderr.startswith("headway: --y-range -.5..-1: write LOW..HIGH")


def test_two_runs_of_one_point_are_told_apart_however_they_spell_its_work(tmp_path):
    files = [
        write(tmp_path / f"{work}.csv", [overlapped(0.5, work_spec=work)])
        for work in ("2ms", "2000us")
    ]
    headway("plot", *files, "--out", tmp_path, "--only=pww-overlap", "--format=svg")
    assert "| A (2ms) | A (2000us) |" in (tmp_path / "tables" / "pww-overlap.md").read_text()


def test_figures_past_the_limit_are_counted(tmp_path, capsys):
    headway("plot", sweep(tmp_path), "--max-figures=1", "--format=svg")
    assert "Not drawn: 2 more" in capsys.readouterr().out


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(HeadwayError, match=r"cannot write .*results\.csv"):
        headway("plot", sweep(tmp_path), "--out", tmp_path / "results.csv")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    directory = sweep(tmp_path_factory.mktemp("run"), ["A", AWKWARD])
    (directory / "run.json").write_text(json.dumps({"reproduce": "headway run <mine>.toml"}))
    (directory / "contexts").mkdir()
    context = {"label": "A", "library": "MPICH 4.0.2", "cpu": "Zen 9", "latency_us": 0.25}
    (directory / "contexts" / "a.context.json").write_text(json.dumps(context))
    headway("report", directory, "--format=svg")
    return directory / "report.html"


def test_the_report_is_whole_and_its_links_lead_somewhere(report):
    html = report.read_text()
    targets = set(re.findall(r'(?:href|src)="([^"]*)"', html))
    inner = {target[1:] for target in targets if not target.startswith("data:")}
    assert f"fig-{OVERLAP}" in inner
    assert inner <= set(re.findall(r'id="([^"]*)"', html))
    assert "headway run &lt;mine&gt;.toml" in html
    assert "We measured MPICH 4.0.2 with Headway, using 2 ranks on 1 node (Zen 9)" in html
    assert "&lt;b&gt;&amp;" in html and "<b>&" not in html


def test_the_methods_name_the_transport_and_the_settings(tmp_path):
    rows = [
        overlapped(0.5, library=f"m+{name}", setting=name, nodes=2) for name in ("plain", "async")
    ]
    site = '[libraries.m]\nargs = ["-x"]\nsettings.plain = {}\nsettings.async.env.ASYNC = "1"\n'
    write_run(tmp_path, [*rows, overlapped(0.5, library="left out")], site=site)
    (tmp_path / "contexts").mkdir()
    for label, version in (("m+plain", "MPICH 9"), ("left out", "Other 1")):
        environment = {"UCX_TLS": "tcp", "OMPI_MCA_pml": "ob1", "SLURM_JOB_ID": "7"}
        context = {"label": label, "library": version, "environment": environment}
        context["network_devices"] = ["eth0", "lo"]
        (tmp_path / "contexts" / f"{version}.context.json").write_text(json.dumps(context))
    headway("report", tmp_path, "--where=nodes=2", "--rename=m=Mine", "--max-figures=1")
    (paragraph,) = re.findall("<blockquote>(.*)<", (tmp_path / "report.html").read_text())
    for sentence in (
        "We measured MPICH 9 with Headway, using 2 ranks on 2 nodes.",
        "The transport between nodes was TCP over eth0, with no RDMA device.",
        "MPICH 9 ran with UCX_TLS=tcp.",
        "Every launch of Mine had the launcher options -x.",
        "The setting “async” of Mine added ASYNC=1.",
        "5 launches",
    ):
        assert sentence in paragraph
    assert not re.search("kernel|relay|polling|busy", paragraph)


def test_a_browser_shows_the_report(tmp_path):
    """With every kind of table, and names and reasons that have no place to break."""
    long = "W" * 90
    rows = [row for row in every_benchmark(["A", AWKWARD]) if row["benchmark"] in ("pww", "mg")]
    rows += [point(status="failed", reason=long, library=long, log=long)]
    question = {"ask": "?", "benchmark": "pww", "vary": "progress"}
    study = {"title": long, "question": [question | {"baseline": "none", "design": "poll"}]}
    headway("report", write_run(tmp_path, rows, study), "--format=svg", "--max-figures=3")
    address, requests, errors = (tmp_path / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            shown = "all => all.map(each => each.naturalWidth > 0 && each.clientHeight > 50)"
            assert page.locator("figure img").evaluate_all(shown) == [True] * 3
        assert page.locator("h2").first.inner_text() == "Answers"
    assert (requests, errors) == ([address], [])


def test_a_run_with_no_result_still_gets_a_report(tmp_path, capsys):
    file = write(tmp_path / "out.csv", [point(status="failed", reason="wrong data")])
    headway("report", file)
    printed = capsys.readouterr().out
    assert "1 point failed: wrong data" in printed
    assert printed.endswith(f"Report: {tmp_path / 'out-plots' / 'report.html'}\n")
    with pytest.raises(HeadwayError, match="no point is ok"):
        headway("plot", file)


def test_a_benchmark_name_is_not_a_path(tmp_path):
    rows = [overlapped(0.5, benchmark="a/b", progress=name) for name in ("none", "thread")]
    headway("report", write(tmp_path / "out.csv", rows), "--format=svg")
    assert (tmp_path / "out-plots" / "tables" / "assistance.md").exists()
    assert list((tmp_path / "out-plots" / "figures").glob("a-b-*.svg"))


def test_a_real_run_is_reported(tmp_path, any_mpi, capsys):
    file = tmp_path / "real.csv"
    rows = any_mpi.bench("pww", "--op=isend", "--size=1K,64K", "--budget=1ms").rows
    headway("report", write(file, rows), "--format=svg")
    assert "All 2 points were measured." in capsys.readouterr().out
    assert (tmp_path / "real-plots" / "figures" / f"{OVERLAP}.svg").exists()


def test_defining_the_commands_imports_nothing_heavy():
    check = "import sys, headway.cli; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    assert run([sys.executable, "-c", check], env={"PYTHONPATH": PYTHONPATH}).returncode == 0
