"""The Makefile and scripts/configure, on a source tree of a few small files."""

import shutil

import pytest

from support.mpi import require_program
from support.process import ROOT, run

MAIN = """
#include "build_info.h"
#include <stdio.h>
#ifdef HAVE_FFTW
#include <fftw3.h>
#endif
int main(void)
{
    printf("%s\\n%s\\n%s\\n", BUILD_VERSION, BUILD_COMMIT, BUILD_FLAGS);
#ifdef HAVE_FFTW
    fftw_cleanup();
#endif
}
"""
FFTW = '#include <stdio.h>\nvoid fftw_cleanup(void) { puts("own fftw"); }\n'


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "source tree"
    (tree / "benchmarks/cli").mkdir(parents=True)
    (tree / "benchmarks/preload").mkdir()
    (tree / "benchmarks/progress").mkdir()
    (tree / "scripts").mkdir()
    for name in ("Makefile", "VERSION", "scripts/configure", "benchmarks/progress/ucx.list"):
        shutil.copy(ROOT / name, tree / name)
    (tree / "benchmarks/cli/main.c").write_text(MAIN)
    (tree / "benchmarks/other.c").write_text("int other;\n")
    (tree / "benchmarks/preload/exec.c").write_text("int main(void) {}\n")
    (tree / "benchmarks/preload/layer.c").write_text("int layer;\n")
    return tree


@pytest.fixture
def build(tmp_path):
    return tmp_path / "build dir"


@pytest.fixture
def make(any_mpi, tree, build):
    def make(*arguments, check=True):
        off = {"PAPI": "no", "CBLAS": "no", "FFTW": "no"}
        unset = dict.fromkeys(("MAKEFLAGS", "CFLAGS", "FFTW_PREFIX"))
        command = ["make", f"MPICC={any_mpi.mpicc}", f"BUILD={build}", *arguments]
        return run(command, cwd=tree, env=off | unset, check=check)

    return make


@pytest.fixture
def own_fftw(tmp_path):
    prefix = tmp_path / "own fftw"
    (prefix / "include").mkdir(parents=True)
    (prefix / "lib64").mkdir()
    (prefix / "include/fftw3.h").write_text("void fftw_cleanup(void);\n")
    (prefix / "fftw.c").write_text(FFTW)
    run(["cc", "-shared", "-fPIC", "-o", prefix / "lib64/libfftw3.so", prefix / "fftw.c"])
    return prefix


def test_only_a_change_rebuilds(make, tree):
    def steps(*arguments):
        words = make(*arguments).stdout.split()
        return words.count("CC"), words.count("LD")

    assert steps() == (4, 3)
    assert steps() == (0, 0)
    assert steps("CFLAGS=-O1") == (4, 3)
    (tree / "benchmarks/other.c").unlink()
    assert steps("CFLAGS=-O1") == (0, 2)


def test_program_knows_how_it_was_built(make, tree, build):
    (tree / "COMMIT").write_text("0123abcd\n")
    make("""CFLAGS=-O1 -DNOTE='"a b"'""")
    version, commit, flags = run([build / "headway-bench"]).stdout.splitlines()
    assert (version, commit) == ((ROOT / "VERSION").read_text().strip(), "0123abcd")
    assert flags.endswith("""-O1 -DNOTE='"a b"'""")


def test_commit_is_not_taken_from_an_enclosing_repository(tree):
    git = [require_program("git"), "-C", tree.parent, "-c", "user.name=x", "-c", "user.email=x@y"]
    run([*git, "init"])
    run([*git, "commit", "--allow-empty", "-m", "someone else's"])
    ask = ["sh", tree / "scripts/configure", "--commit"]
    assert run(ask, cwd=tree).stdout == "unknown\n"
    assert run(ask, cwd=tree.parent).stdout[:12] == run([*git, "rev-parse", "HEAD"]).stdout[:12]


@pytest.mark.parametrize("variable", ["FFTW_PREFIX", "FFTW_ROOT", "EBROOTFFTW"])
def test_library_in_a_prefix_is_linked_and_loaded(make, build, own_fftw, variable):
    make("FFTW=", f"{variable}={own_fftw}")
    assert run([build / "headway-bench"]).stdout.endswith("own fftw\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["MPICC=no-such-mpicc"], "no MPI compiler 'no-such-mpicc'"),
        (["MPICC=false"], "'false' cannot build an MPI program"),
        (["FFTW=", "FFTW_PREFIX=scripts"], "no usable FFTW under FFTW_PREFIX=scripts"),
        (["FFTW=", "FFTW_LIBS=-lm"], "cannot link FFTW with FFTW_LIBS=-lm"),
        (["BUILD=a$(b)"], "BUILD must not contain"),
    ],
)
def test_bad_variable_is_named(make, arguments, message):
    done = make(*arguments, check=False)
    assert done.returncode != 0
    assert message in done.stderr


def test_install_copies_the_program_and_clean_spares_other_files(make, build, tmp_path):
    make("install", f"DESTDIR={tmp_path}/staged here", "PREFIX=/opt/headway")
    staged = [path for path in (tmp_path / "staged here").rglob("*") if path.is_file()]
    names = ("bin/headway-bench", "bin/headway-exec", "lib/headway/libheadway-preload.so")
    assert sorted(staged) == [tmp_path / "staged here/opt/headway" / name for name in names]

    (build / "notes.txt").touch()
    make("clean")
    assert [path.name for path in build.rglob("*") if path.is_file()] == ["notes.txt"]
