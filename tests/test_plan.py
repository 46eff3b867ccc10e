"""Options and the points that they expand to. Nothing here starts MPI."""

import csv
import io
import json

import pytest


@pytest.fixture
def plan(any_mpi):
    def rows(line, *columns):
        text = any_mpi.direct(*line.split(" "), "--plan").stdout
        found = [[row[name] for name in columns] for row in csv.DictReader(io.StringIO(text))]
        return [" ".join(cells) for cells in found]

    return rows


@pytest.mark.parametrize(
    ("option", "typed", "column", "cells"),
    [
        ("size", "64k,64K,64KiB,64kb,65536,0.0625M", "size_bytes", "65536"),
        ("size", "0,3B,1M,5G", "size_bytes", "0 3 1048576 5368709120"),
        ("size", "1K..7K", "size_bytes", "1024 2048 4096"),
        ("size", "8,512,64,128", "size_bytes", "8 512 64 128"),
        ("size", "0..4", "size_bytes", "0 1 2 4"),
        ("size", "1..64:x4,16", "size_bytes", "1 4 16 64"),
        ("size", "1..4:x1.3", "size_bytes", "1 2 3 4"),
        ("size", "1K..3K:+1K", "size_bytes", "1024 2048 3072"),
        ("work", "2ms,2000us,1.5X,0.5us,1s", "work_spec", "2ms 1.5x 500ns 1s"),
        ("work", "0.5x..2x", "work_spec", "0.5x 1x 2x"),
        ("work", "0.1ms..0.3ms:+0.1ms", "work_spec", "100us 200us 300us"),
        ("op", "IAllReduce,allreduce-init", "op", "iallreduce allreduce_init"),
        ("load", "all", "load", "flops stream dgemm sleep"),
    ],
)
def test_values_read_as_people_type_them(plan, option, typed, column, cells):
    fixed = "" if option == "size" else " --size 8"
    assert plan(f"pww --{option} {typed}{fixed}", column) == cells.split()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("pwww", "did you mean 'pww'"),
        ("pww --szie 1K", "did you mean '--size'"),
        ("pww --op ialreduce", "did you mean 'iallreduce'"),
        ("pww --load flop", "Choose from: flops, stream"),
        ("pww --size 4M..1K", "empty range"),
        ("pww --size 1K,", "empty value"),
        ("pww --size 1,024", "commas separate values"),
        ("pww --size 65,536", "commas separate values"),
        ("pww --size 1K 2K", "unexpected '2K'"),
        ("pww --size 1.5", "whole number of bytes"),
        ("pww --size -1", "outside the limits"),
        ("pww --size 65G", "0B to 64GiB"),
        ("pww --size 1e999", "outside the limits"),
        ("pww --size nan", "whole number of bytes"),
        ("pww --size 1..8:x1", "step"),
        ("pww --size 1..64G:+1", "more than 1000000 values"),
        ("pww --size 1..2000:+1 --work 1us..1ms:+1us", "more than 1000000 points"),
        ("pww --size", "needs a value"),
        ("pww --work 2", "such as 2ms"),
        ("pww --work 1us..2x", "mixes"),
        ("pww --force=no", "takes no value"),
        ("pww --size 8 --only 1", "last point, 0"),
        ("pww --only 3-1", "point numbers"),
        ("pww --ranks 1", "at least 2 ranks"),
        ("selftest --model 1/2/3", "four costs"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(any_mpi, line, said):
    done = any_mpi.direct(*line.split(), "--plan", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert done.stderr.count("\n") == 1


def test_an_axis_with_no_meaning_is_an_empty_cell_not_more_rows(plan):
    line = "pww --op ibarrier,ibcast --size 8,16 --side all --sync all --poll-interval 1us,2us"
    assert plan(line, "op", "size_bytes", "side", "sync", "poll_interval_us") == [
        "ibarrier    ",
        "ibcast 8   ",
        "ibcast 16   ",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["mpi plain ", "mpi pscw ", "mpi lock "]),
        (" --rma relay", ["relay fused ", "relay lock "]),
        (" --sync plain,counted", ["mpi plain ", "relay counted "]),
        (" --progress steal", ["relay fused ", "relay lock "]),
        (" --rma mpi --sync plain,fused", ["mpi plain ", "mpi fused skipped"]),
        (" --sync plain --progress steal", ["mpi plain skipped"]),
    ],
)
def test_defaults_follow_the_designs_that_were_asked_for(plan, options, expected):
    rows = plan(f"pww --op put --size 8{options}", "rma", "sync", "status")
    assert [row.replace(" ok", " ") for row in rows] == expected


def test_what_cannot_run_is_skipped_with_the_reason(plan):
    assert plan("pww --size 8 --progress steal", "reason") == [
        "progress steal needs one-sided operations on --rma relay"
    ]
    assert plan("pww --size 8 --load stream", "buffers", "status") == ["cold ok"]
    assert plan("pww --size 8 --load stream --buffers warm", "status") == ["skipped"]


def test_only_keeps_the_numbers_of_the_whole_plan(plan):
    rows = plan("pww --size 1..1K --only 9,1-2,2-3", "point", "size_bytes")
    assert rows == ["1 2", "2 4", "3 8", "9 512"]


def test_each_pair_gets_a_row(plan):
    assert plan("pww --size 8 --pair each --ranks 7", "pair") == ["0", "1", "2"]


def test_every_benchmark_has_help_and_a_default_plan(any_mpi, plan):
    described = json.loads(any_mpi.direct("list", "--json").stdout)
    listing = any_mpi.direct("list").stdout
    assert len(described["benchmarks"]) == 17
    for benchmark in described["benchmarks"]:
        name = benchmark["name"]
        usage = any_mpi.direct(name, "--help").stdout
        assert all(f"--{axis} " in usage for axis in benchmark["axes"])
        assert benchmark["summary"] in listing
        line = f"{name} --trace t" if name == "replay" else name
        assert set(plan(line, "status")) == {"skipped" if benchmark["lacks"] else "ok"}
