"""Recording a program, and reading what headway-bench says of its trace."""

import json


def record(mpi, trace, program, *arguments, options=(), **placement):
    """`program` is a path, or the name of a file of tests/programs."""
    path = mpi.build(f"tests/programs/{program}") if isinstance(program, str) else program
    line = (*options, "--record", trace, path, *arguments)
    return mpi.launch(mpi.build("headway-exec"), *line, **placement)


def describe(mpi, trace):
    return json.loads(mpi.direct("describe", trace).stdout)
