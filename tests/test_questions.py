"""docs/questions.md: each command runs, and prints the columns that the page says to read."""

import re
import shlex

import pytest

from support.process import ROOT
from support.rows import cells

PAGE = (ROOT / "docs" / "questions.md").read_text()
#: The arguments of each command, and the columns in the cell after it.
ANSWERS = [
    (shlex.split(command), re.findall(r"`([a-z_]+)`", read))
    for command, read in re.findall(r"\| `([a-z-]+ --[^`]*)` \| ([^|]*) \|$", PAGE, re.M)
]


def test_every_command_has_a_plan_that_uses_all_its_options(any_mpi):
    assert len(ANSWERS) == len(re.findall(r"^\| (?!Question|OSU)", PAGE, re.M))
    for arguments, _ in ANSWERS:
        done = any_mpi.direct(*arguments, "--plan")
        assert (",ok," in done.stdout, done.stderr) == (True, ""), arguments


@pytest.mark.slow
@pytest.mark.parametrize(("arguments", "columns"), ANSWERS, ids=[" ".join(a) for a, _ in ANSWERS])
def test_a_command_prints_its_answer(any_mpi, request, arguments, columns):
    # Open MPI 4 has no partitioned sends.
    library = request.getfixturevalue("mpich") if "partitioned" in arguments else any_mpi
    done = library.bench(*arguments, "--rounds", "1", "--budget", "0")
    assert cells(done.rows, "status", "verified") == {("ok", "true")}
    assert columns
    assert set(columns) <= set(done.stdout.split())
