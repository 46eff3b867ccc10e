"""Reading results: clean files, files that a spreadsheet saved, and broken ones."""

import json

import pandas as pd
import pytest

import headway
from headway_plot.points import from_results
from headway_results import HeadwayError, names, reading, schema, units

HEADER = "benchmark,library,op,size_bytes,status,reason,verified,overlap,total_us"
ROWS = [
    "pww,MPICH 4,isend,1024,ok,,true,-0.2500,1234.500",
    'pww,\'=cmd,isend,4294967296,failed,"wrong, at byte 3",,,',
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def read(tmp_path, text, name="out.csv"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return reading.read(path)


def resaved(change):
    """CLEAN with each row's list of cells changed."""
    lines = CLEAN.replace("wrong, at", "wrong| at").splitlines()
    return "\n".join(change(line.split(",")) for line in lines).replace("|", ",") + "\n"


SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "semicolons": resaved(";".join),
    "decimal commas": resaved(lambda cells: ";".join(cell.replace(".", ",") for cell in cells)),
    "tabs": resaved("\t".join),
    "reordered": resaved(lambda cells: ",".join(reversed(cells))),
    "added columns": resaved(lambda cells: ",".join(["note", *cells, "", ""])),
    "empty rows": CLEAN.replace("\n", "\n,,,,,,,,\n\n"),
    "title": "sep=,\nMy run\n" + CLEAN,
    "capitals": CLEAN.replace("true", "TRUE")
    .replace("ise", "Ise")
    .replace("size_bytes", "Size Bytes"),
    "typography": CLEAN.replace("-0", "\N{MINUS SIGN}0").replace("H 4", "H\N{NO-BREAK SPACE}4"),
    "joined with cat": "\n".join([HEADER, ROWS[0], HEADER, ROWS[1]]),
}


def test_cells_get_their_types(tmp_path):
    frame = read(tmp_path, CLEAN)
    assert frame["size_bytes"].tolist() == [1024, 2**32]
    assert frame.loc[0, ["overlap", "total_us", "verified"]].tolist() == [-0.25, 1234.5, "true"]
    assert frame.loc[1, ["library", "reason", "sync"]].tolist() == ["=cmd", "wrong, at byte 3", ""]
    assert frame["line"].tolist() == [2, 3]


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheet_changes_nothing(tmp_path, form):
    clean, saved = read(tmp_path, CLEAN).drop(columns="line"), read(tmp_path, SAVED[form])
    pd.testing.assert_frame_equal(saved[clean.columns], clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1234.500", '"1,234"'), "line 2: total_us '1,234' has a comma"),
        (CLEAN.replace("1234.500", "1.234.500"), "line 2: total_us '1.234.500' is not a"),
        (CLEAN.replace("-0.2500", "-25%"), "line 2: overlap '-25%' is not a"),
        (CLEAN.replace("4294967296", "4.29E+09"), "line 3: size_bytes '4.29E\\+09' is not a whole"),
        (CLEAN.replace("1024", "1.000"), "line 2: size_bytes '1.000' is not a whole"),
        (CLEAN.replace("failed", "broken"), "line 3: status 'broken'"),
        (CLEAN + "pww,MPICH 4,isend,20", "line 4: 4 cells, but the header has 9"),
        (CLEAN.replace("library", "lib"), "the column 'library' is missing"),
        (CLEAN.replace("reason", "op"), "two columns are named 'op'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (HEADER, "no rows"),
        ("a,b\n1,2\n", "not a Headway result"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(HeadwayError, match=message):
        read(tmp_path, text)


def test_missing_input_is_named(tmp_path):
    with pytest.raises(HeadwayError, match=r"has no results\.csv"):
        reading.load([tmp_path])
    with pytest.raises(HeadwayError, match=r"cannot read .*absent\.csv"):
        reading.load([tmp_path / "absent.csv"])


def test_only_ok_rows_have_numbers(tmp_path):
    assert read(tmp_path, CLEAN.replace(",ok,", ",timeout,"))["overlap"].isna().all()


def test_a_repeated_point_is_refused(tmp_path):
    read(tmp_path, CLEAN + ROWS[0])
    with pytest.raises(HeadwayError, match="lines 2 and 4 are the same point"):
        from_results(reading.load([tmp_path / "out.csv"]))


def test_runs_that_share_points_stay_apart(tmp_path):
    read(tmp_path, CLEAN, "monday.csv")
    read(tmp_path, "\n".join([HEADER, ROWS[0]]), "friday.csv")
    points = from_results(names.apart_by_run(reading.load(sorted(tmp_path.iterdir()))))
    assert points.distinct("library") == ["=cmd", "MPICH 4 (friday)", "MPICH 4 (monday)"]


@pytest.mark.parametrize("form", ["CRLF", "decimal commas", "capitals", "typography"])
def test_load_gives_each_column_its_type(tmp_path, form):
    (tmp_path / "results.csv").write_text(SAVED[form], encoding="utf-8")
    table = headway.load(tmp_path)
    assert list(table) == HEADER.split(",")
    assert list(table.index) == [0, 1]
    types = table[["size_bytes", "verified", "overlap"]].dtypes
    assert list(map(str, types)) == ["Int64", "boolean", "float64"]
    assert table.loc[0].tolist() == ["pww", "MPICH 4", "isend", 1024, "ok", "", True, -0.25, 1234.5]
    assert table.loc[1, ["library", "size_bytes"]].tolist() == ["=cmd", 2**32]
    assert table.loc[1, ["verified", "overlap"]].isna().all()


def test_load_keeps_repeated_points_counters_and_columns_of_your_own(tmp_path):
    rows = ["pww,x,ok,7,,mine", "pww,x,ok,,,'quoted"]
    (tmp_path / "a.csv").write_text(
        "\n".join(["benchmark,library,status,samples,papi_A_work,file", *rows])
    )
    table = headway.load(str(tmp_path / "a.csv"))
    assert table["samples"].tolist() == [7, pd.NA]
    assert table["papi_A_work"].dtype == float
    assert table["file"].tolist() == ["mine", "'quoted"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("true", "WAHR", "line 2: verified 'wahr' is not true or false"),
        ("1024", "9" * 20, "line 2: size_bytes '9+' is not a whole number"),
        ("total_us", "samples", "line 2: samples '1234.500' is not a whole number"),
    ],
)
def test_load_names_a_cell_of_the_wrong_type(tmp_path, old, new, message):
    (tmp_path / "a.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(headway.HeadwayError, match=message):
        headway.load(tmp_path / "a.csv")


DURATIONS = {
    "500ns": 5e-7,
    "2us": 2e-6,
    "2 \N{MICRO SIGN}s": 2e-6,
    "2\N{GREEK SMALL LETTER MU}s": 2e-6,
    ".5MS": 5e-4,
    "1e-1s": 0.1,
    " 90 ": 90,
    "5m": 300,
    "5min": 300,
    "2h": 7200,
}


def test_durations():
    assert {text: units.seconds(text) for text in DURATIONS} == pytest.approx(DURATIONS)
    assert {units.seconds(text) for text in ("", "1.5x", "1K", "1,5s", "s", "nan")} == {None}


def test_the_schema_is_the_programs(any_mpi):
    listing = json.loads(any_mpi.direct("list", "--json").stdout)
    assert schema.extract(listing) == schema.DECLARED, schema.__doc__
    axes = {benchmark["name"]: benchmark["axes"] for benchmark in listing["benchmarks"]}
    kernels = {name for name in axes if schema.KERNEL_AXIS in axes[name]}
    assert kernels >= {"stencil", "mg", "cg", "ft", "is", "spmv", "summa", "bspmm"}
    assert not kernels & {"pww", "polling", "busy-target", "fence", "aggregate", "selftest"}
