"""`headway check`: builds for each library and makes one short launch, to see what it gets."""

import argparse
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headway.running import launch
from headway.storage.directory import LaunchFiles, Record
from headway.system import slurm
from headway.system.expectation import read_context
from headway.system.machine import Layout
from headway.system.session import Session, open_session, site_path
from headway.system.target import Target, targets_of
from headway_results import HeadwayError

#: The thread strategy makes the program ask for a thread level, so that we see what it is given.
PROBE = shlex.split("pww --op isend --size 1K --progress none,thread --work 1us --budget 0")
PROBE_POINTS = 2

#: Variables that make a library name its transport, and how it does so.
VERBOSE = {
    "UCX_LOG_LEVEL": "info",
    "I_MPI_DEBUG": "2",
    "MPIR_CVAR_DEBUG_SUMMARY": "1",
    "MPICH_OFI_VERBOSE": "1",
    "OMPI_MCA_bml_base_verbose": "100",
    "OMPI_MCA_btl_base_verbose": "100",
    "OMPI_MCA_mtl_base_verbose": "100",
}
TRANSPORTS = {
    "UCX": r"\btag\((?!self)([^)]*)\)",
    "libfabric": r"(?:libfabric provider:|^provider:|mtl:ofi:provider:|Using provider:?) ([\w;]+)",
    "btl": r"Using (?!self)(\w+) btl for send",
}


@dataclass(frozen=True)
class ProbeResult:
    problem: str
    facts: dict[str, str]


def main(options: argparse.Namespace) -> int:
    session = open_session(site_path(options.site), options.library)
    nodes = options.nodes or min(2, max(session.nodes))
    layout = Layout(nodes, max(2, nodes))
    if shortage := session.machine.lacks(layout):
        raise HeadwayError(f"the probe {shortage}")
    targets = [target for library in session.libraries for target in targets_of(library)]
    if session.site.slurm and session.machine.submits:
        # The builds above are kept, so the allocation is spent on the probes alone.
        again = ["check", f"--site={options.site}", f"--nodes={nodes}"]
        again += [f"--library={name}" for name in options.library or ()]
        return slurm.run_in_allocation(session.site.slurm, nodes, again)
    problems = 0
    for target in targets:
        result = (
            ProbeResult(target.stopped, {}) if target.stopped else _probe(target, session, layout)
        )
        print(f"{target.label}: {f'FAILED: {result.problem}' if result.problem else 'ok'}")
        for name, fact in result.facts.items():
            print(f"  {name:<13} {fact}", flush=True)
        problems += bool(result.problem)
    return int(problems > 0)


def _probe(target: Target, session: Session, layout: Layout) -> ProbeResult:
    # Beside the user's files, since other nodes must see it. It is kept if anything goes wrong.
    files = LaunchFiles(Path(tempfile.mkdtemp(prefix="headway-check-", dir=Path.cwd())))
    variant = target.variant
    verbose = replace(
        variant,
        setting=variant.setting.model_copy(update={"env": VERBOSE | variant.setting.env}),
        variables=VERBOSE | variant.variables,
    )
    probed = replace(
        target, variant=verbose, program=Path(shutil.copy(target.program, files.directory))
    )
    expected = target.expectation(layout, session.machine)
    record = Record(library=target.label, repetition=1, expected=expected, settings={})
    arguments = [*PROBE, "--quiet", "--csv", str(files.rows)]
    words = launch.command(probed, session.machine, record, arguments)
    start_s = session.site.start_timeout
    outcome = launch.run(
        probed, words, files, record, launch.Limits(start_s, start_s, PROBE_POINTS)
    )

    context, rows = read_context(files.context), files.read_rows()
    facts = _facts(context, files.log.read_text(errors="replace")) if context else {}
    facts["launch"] = variant.shell_line(variant.launch_command(layout, session.machine))
    cells = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    problem = next((row["reason"] for row in cells if row["status"] == "failed"), "")
    if not outcome.started or len(cells) < PROBE_POINTS:
        problem = outcome.cause
    if problem:
        return ProbeResult(problem, facts | {"log": str(files.log)})
    shutil.rmtree(files.directory)
    return ProbeResult("", facts)


def _facts(context: dict[str, Any], output: str) -> dict[str, str]:
    ranks = {thread["rank"]: thread for thread in reversed(context["threads"])}
    binding = [
        f"rank {rank} on {ranks[rank]['host']}:{ranks[rank]['cores']}" for rank in sorted(ranks)
    ]
    shared = " (ranks share a core: rows will be flagged)" if context["shared_cores"] else ""
    return {
        "library": f"{context['library']} ({context['library_path']})",
        "latency": f"{context['latency_us']:.2f} us, {context['latency_path']}",
        "bandwidth": f"{context['bandwidth_mb_s']:,.0f} MB/s",
        "binding": ", ".join(binding[:8]) + shared,
        "thread level": context["thread_level"],
        "transport": transport(output, context["latency_path"]),
    }


def transport(output: str, path: str) -> str:
    """What the library's verbose output says that it uses."""
    found = [
        f"{layer} {name}"
        for layer, pattern in TRANSPORTS.items()
        for name in dict.fromkeys(re.findall(pattern, output, re.MULTILINE))
    ]
    # On one host these layers are started, but most libraries put their own shared memory first.
    if found and path == "on-node" and not any(name.startswith("btl") for name in found):
        return f"{', '.join(found)}; on one node, shared memory may take its place"
    return ", ".join(found) or "not stated by the library"
