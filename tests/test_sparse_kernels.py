"""What is particular to cg and spmv; test_kernels.py runs both under every exchange."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.rows import assert_skipped, measured

BANNER = "%%MatrixMarket matrix coordinate real general\n"
ONCE = ("--rounds", "1", "--budget", "0")


def write(path, text):
    path.write_text(BANNER + text)
    return path


def test_spmv_multiplies_by_every_entry_of_a_file(any_mpi, tmp_path):
    rng = np.random.default_rng(2)
    square = scipy.sparse.random(90, 90, 0.05, random_state=rng)
    matrices = {
        "wide": scipy.sparse.random(2, 70000, 0.6, random_state=rng),  # a rank has no rows
        "tall": scipy.sparse.random(500, 2, 0.5, random_state=rng),  # a rank has no columns
        "skew": square - square.T,
        "scaled": square.multiply(10.0 ** rng.integers(-320, 300, (90, 90))),
        "empty": scipy.sparse.coo_array((4, 5)),
    }
    options = []
    for name, matrix in matrices.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", matrix)
        options += ["--matrix", tmp_path / f"{name}.mtx"]
    rows = any_mpi.bench("spmv", *options, "--steps", "2", *ONCE, ranks=3).rows

    assert {(row["status"], row["verified"], row["class"]) for row in rows} == {("ok", "true", "")}
    for name, matrix in matrices.items():
        mine = [row for row in rows if row["matrix"].endswith(f"{name}.mtx")]
        assert {row["aggregate"] for row in mine} == {"", "off", "on", "indexed"}
        for row in mine:
            total_us = float(row["total_us"])
            assert float(row["mops"]) == pytest.approx(4 * matrix.nnz / total_us, 0.01, abs=0.01)


def test_spmv_fails_on_one_stale_entry_that_the_product_does_not_show(any_mpi, tmp_path):
    """Each step has one get, for an entry whose weight is zero."""
    path = write(tmp_path / "a.mtx", "2 2 2\n1 1 1\n1 2 0\n")
    options = ["--matrix", path, "--exchange", "one-sided", "--rma", "mpi", "--aggregate", "off"]
    options += ["--sync", "plain"]
    out = any_mpi.bench("spmv", *options, layer="lose_get", env={"LOSE_GET": 3}, check=False)
    (row,) = out.rows
    assert (row["status"], row["total_us"]) == ("failed", "")
    assert "stale" in row["reason"]


def test_a_bad_file_ends_the_launch_before_any_point(any_mpi, tmp_path):
    good = write(tmp_path / "good.mtx", "2 2 1\n1 1 1\n")
    bad = write(tmp_path / "bad.mtx", "2 2 2\n1 1 1\n1 x 1\n")
    out = any_mpi.bench("spmv", "--matrix", good, "--matrix", bad, check=False)
    assert (out.returncode, out.rows) == (2, [])
    assert out.stderr.count("bad.mtx, line 4: the column, 'x', is not a whole number") == 1


def test_a_product_that_overflows_is_skipped(any_mpi, tmp_path):
    path = write(tmp_path / "a.mtx", "2 2 2\n2 1 1e308\n2 2 1e308\n")
    (row,) = any_mpi.bench("spmv", "--matrix", path, "--exchange", "blocking").rows
    assert (row["status"], row["reason"]) == ("skipped", "the sum of row 2 overflows")


def test_a_matrix_too_large_for_memory_is_skipped(any_mpi):
    rows = any_mpi.bench("spmv", "--grid", "2000000000", "--exchange", "blocking").rows
    assert_skipped(rows, "memory")


def test_cg_verifies_with_peers_on_both_sides_and_uneven_chunks(any_mpi):
    options = ["--class", "S", "--exchange", "nonblocking", "--chunks", "3", *ONCE]
    measured(any_mpi.bench("cg", *options, ranks=5).rows, 1)
