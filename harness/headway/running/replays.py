"""What a trace adds to a run: it sets the ranks, must not change, and is described for reports."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from headway.config.files import listed
from headway.config.sweep import Experiment
from headway.storage.directory import LaunchFiles, RunDirectory, write
from headway.system import build, traces
from headway.system.bench import Bench
from headway.system.machine import Machine
from headway.system.session import Session
from headway_results import HeadwayError, counted, schema, units
from headway_results.traces import FOLDER, Trace

PROGRESS = ["none", "poll", "thread"]
#: A trace with no cut is replayed whole, in dozens of rounds. A stall ends sooner, by itself.
LEAST_TIMEOUT_S, TIMEOUT_OVER_RUN = 300.0, 100


def by_trace(
    experiment: Experiment, shared: dict[str, Any], bench: Bench, machine: Machine, nodes: list[int]
) -> Iterator[Experiment]:
    """An experiment for each trace of a replay, on that trace's ranks. Others stay as they are.

    `nodes` are the site's counts, for an experiment that names none.
    """
    options = bench.options_of(experiment, shared)
    if experiment.benchmark != schema.REPLAY:
        yield experiment
        return
    if not options.get("trace"):
        raise HeadwayError('replay needs trace = "DIR", a directory from headway-exec --record')
    recorded = [_replayable(path, bench) for path in dict.fromkeys(listed(options["trace"]))]
    _check_ranks(experiment, recorded)
    for trace in recorded:
        timeout_s = max(LEAST_TIMEOUT_S, round(TIMEOUT_OVER_RUN * trace.run_us / 1e6))
        for cores in experiment.cores_per_rank or [1]:
            own = {
                "trace": trace.path,
                "progress": options.get("progress", PROGRESS),
                "nodes": _node_counts(experiment, trace, cores, machine, nodes),
                "ranks": [trace.ranks],
                "ranks_per_node": None,
                "cores_per_rank": experiment.cores_per_rank and [cores],
                "timeout": experiment.timeout or min(timeout_s, units.LONGEST_S),
            }
            yield experiment.model_copy(update=own)


def _replayable(path: str, bench: Bench) -> Trace:
    trace = bench.trace(path)
    if trace.obstacle:
        raise HeadwayError(
            f"{path} cannot be replayed: {trace.obstacle}. `headway report` still takes it"
        )
    return trace


def _has(trace: Trace) -> str:
    return f"{trace.path} is a trace of {counted(trace.ranks, 'rank')}"


def _check_ranks(experiment: Experiment, recorded: list[Trace]) -> None:
    if experiment.ranks and set(experiment.ranks) != {trace.ranks for trace in recorded}:
        asked = ", ".join(map(str, experiment.ranks))
        raise HeadwayError(
            f"ranks: the sweep asks for {asked}, but {', and '.join(map(_has, recorded))}. "
            "A replay takes its ranks from the trace: leave `ranks` out"
        )


def _node_counts(
    experiment: Experiment, trace: Trace, cores: int, machine: Machine, usual: list[int]
) -> list[int]:
    """Those that the sweep names, or else the site's, moved as little as holds the ranks."""
    fewest = -(-trace.ranks // max(1, machine.cores_per_node // cores))
    if not experiment.ranks_per_node:
        enough = min(fewest, machine.nodes or fewest)
        counts = experiment.nodes or [min(max(count, enough), trace.ranks) for count in usual]
    else:
        counts = []
        for each in experiment.ranks_per_node:
            if each != "all" and trace.ranks % each:
                raise HeadwayError(f"ranks_per_node: {_has(trace)}, which {each} does not divide")
            counts.append(fewest if each == "all" else trace.ranks // each)
        if experiment.nodes and set(experiment.nodes) != set(counts):
            raise HeadwayError(
                f"nodes and ranks_per_node give another number of ranks, and {_has(trace)}: "
                "leave one of them out"
            )
    if max(counts) > trace.ranks:
        raise HeadwayError(f"nodes: {_has(trace)}, which cannot fill {max(counts)} nodes")
    return counts


def keep(directory: RunDirectory, bench: Bench, session: Session) -> None:
    """What the report needs: each trace's description, and a headway-exec for its launch line."""
    for path, trace in bench.traces.items():
        write(directory.path / FOLDER / f"{build.digest(path)}.json", json.dumps(asdict(trace)))
    for library in session.libraries if bench.traces else ():
        program = directory.program(library.name)
        if program.exists() and not program.with_name(build.EXEC).exists():
            try:
                for file in build.build_exec(library):
                    shutil.copy(file, program.parent)
            except HeadwayError as error:
                print(f"{library.name}: the run has no {build.EXEC}: {error}", file=sys.stderr)


def refuse_replaced(inputs: dict[str, str], bench: Bench, files: LaunchFiles) -> None:
    """After a launch, which may have replayed another recording than its predecessors."""
    for path in inputs.keys() & bench.traces.keys():
        if traces.digest(path) != inputs[path]:
            files.rows.rename(files.rows.with_name("rows-of-another-trace.csv"))
            raise HeadwayError(
                f"{path} was replaced or removed during the run: put it back and resume, "
                "or start a new run"
            )
