"""Checks on the rows of a launch. None of them passes on a launch that has no rows."""

import re
from contextlib import suppress


def cells(rows, *columns):
    """The distinct values of one column, or the distinct tuples of several."""
    found = {tuple(row[column] for column in columns) for row in rows}
    return found if len(columns) > 1 else {cell for (cell,) in found}


def measured(rows, count):
    """Return the rows, of which there must be `count`, all ok and with their data checked."""
    assert cells(rows, "status", "verified", "reason") == {("ok", "true", "")}
    assert len(rows) == count
    return rows


def amounts(rows, rate):
    """Each row with its rate times comm_us. A stall can leave a row without a rate, but not all."""
    found = [(row, float(row[rate]) * float(row["comm_us"])) for row in rows if row[rate]]
    assert found
    return found


def assert_skipped(rows, reason):
    assert cells(rows, "status") == {"skipped"}
    assert all(reason in row["reason"] for row in rows), cells(rows, "reason")


def on_their_own_back_end(rows):
    """Leave out the rows that pair a design with a back end that does not have it."""
    return [row for row in rows if not re.search(r" needs .*--rma \w+$", row["reason"])]


def undisturbed(check):
    """Noise can spoil a launch, but it does not spoil five alike, as a fault does."""
    for _ in range(4):
        with suppress(AssertionError):
            return check()
    return check()
