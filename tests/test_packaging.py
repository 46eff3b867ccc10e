"""The wheel, built from the sdist as an installer would build it."""

import sys
import zipfile

import pytest

from support.process import ROOT, run


def package(kind, source, directory):
    run([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", directory], cwd=source)
    return next(directory.iterdir())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("hatchling")
    top = tmp_path_factory.mktemp("packaging")
    run(["tar", "-xf", package("sdist", ROOT, top / "sdist"), "-C", top])
    with zipfile.ZipFile(package("wheel", next(top.glob("headway-*")), top / "wheel")) as wheel:
        wheel.extractall(top / "site")
    return top / "site"


def files_under(directory):
    paths = (path for path in directory.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(directory) for path in paths if path.is_file()}


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        ("benchmarks", "headway/source/benchmarks"),
        ("configs", "headway/source/configs"),
        ("analysis/headway_results", "headway_results"),
        ("plot/headway_plot", "headway_plot"),
        ("harness/headway", "headway"),
    ],
)
def test_wheel_carries_every_file(installed, original, copy):
    assert files_under(ROOT / original)
    assert files_under(ROOT / original) <= files_under(installed / copy)


def test_packaged_sources_build_and_know_their_commit(installed, any_mpi, tmp_path):
    variables = [f"MPICC={any_mpi.mpicc}", f"BUILD={tmp_path}"]
    target = tmp_path / "benchmarks/base/base.o"
    run(["make", "-C", installed / "headway/source", *variables, target], env={"MAKEFLAGS": None})
    commit = run(["sh", "scripts/configure", "--commit"], cwd=ROOT).stdout.strip()
    assert f'BUILD_COMMIT "{commit}"' in (tmp_path / "include/build_info.h").read_text()


def test_citation_and_changelog_name_this_version():
    version = (ROOT / "VERSION").read_text().strip()
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
