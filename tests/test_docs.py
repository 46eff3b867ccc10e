"""The manual: its commands run, its links lead somewhere, and its tables are complete."""

import csv
import io
import json
import re
import shlex
import shutil
import sys
from pkgutil import resolve_name

import pytest

from headway import cli
from support.mpi import read_rows, require_program
from support.process import PYTHONPATH, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "results" / "reference"


def commands(program, pages=PAGES):
    """The arguments of each line of a code block that runs the program."""
    text = "\n".join(page.read_text() for page in pages).replace("\\\n", " ")
    lines = re.findall(
        rf"^(?:    )?(?:(?:mpirun|scripts/two-hosts) [^'\n]*?|\S+/)?{program} ([a-z].*)", text, re.M
    )
    assert lines
    return [shlex.split(line, comments=True) for line in dict.fromkeys(lines)]


def headway(*arguments, **options):
    command = [sys.executable, "-m", "headway", *arguments]
    return run(command, env={"PYTHONPATH": PYTHONPATH}, **options)


def test_every_benchmark_command_has_a_plan(any_mpi):
    for arguments in commands("headway-bench"):
        if arguments[0] == "describe":
            continue
        printed = any_mpi.direct(*arguments, "--plan").stdout
        if arguments[0] != "list" and "--help" not in arguments:
            assert "ok" in {row["status"] for row in csv.DictReader(io.StringIO(printed))}


@pytest.mark.slow
def test_the_first_point_of_each_example_runs(any_mpi):
    examples = [page for page in PAGES if page.name != "performance.md"]
    for arguments in commands("headway-bench", examples):
        if arguments[0] in ("list", "describe", "replay") or "--help" in arguments:
            continue
        small = ["S" if word == "B" else word for word in arguments]
        done = any_mpi.bench(*small, "--only", "0", "--rounds", "1", "--budget", "0", ranks=(1, 1))
        assert [row["verified"] for row in done.rows] == ["true"], arguments


def test_every_headway_command_is_understood():
    for arguments in commands("headway"):
        assert callable(resolve_name(cli._parser().parse_args(arguments).handler))


@pytest.mark.slow
def test_the_plot_examples_draw_the_stored_reference_run(tmp_path):
    require_program("gnuplot")
    shutil.copytree(
        REFERENCE, tmp_path / "results" / "quick", ignore=shutil.ignore_patterns("figures")
    )
    drawn = set()
    for arguments in commands("headway", [ROOT / "docs" / "figures.md"]):
        if len(arguments) > 2:
            headway(*arguments, "--format", "svg", cwd=tmp_path)
            assert drawn < (drawn := set(tmp_path.rglob("*.svg"))), arguments
    (script,) = re.findall(r"&& gnuplot (\S+)", (ROOT / "docs" / "figures.md").read_text())
    run(["gnuplot", script], cwd=tmp_path / "results" / "quick" / "gnuplot")


def test_the_example_benchmark_compiles(any_mpi, tmp_path):
    (source,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "extending.md").read_text(), re.S)
    (tmp_path / "ring.c").write_text(source)
    flags = ("-std=c11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-fsyntax-only")
    run([any_mpi.mpicc, *flags, f"-I{ROOT / 'benchmarks'}", tmp_path / "ring.c"])


def test_every_column_and_flag_is_described(any_mpi):
    described = json.loads(any_mpi.direct("list", "--json").stdout)
    results, method = ((ROOT / "docs" / name).read_text() for name in ("results.md", "method.md"))
    plain_axes = {option["name"].replace("-", "_") for option in described["options"]}
    assert described["columns"]
    assert described["flags"]
    for column in described["columns"]:
        assert f"`{column['name']}`" in results or column["name"] in plain_axes
    for flag in described["flags"]:
        assert f"`{flag['name']}`" in method


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_run_opens_whole(tmp_path):
    printed = headway("report", REFERENCE, "--out", tmp_path, "--max-figures", "1").stdout
    rows = read_rows(REFERENCE / "results.csv")
    assert f"All {len(rows)} points were measured." in printed
