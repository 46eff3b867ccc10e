"""One short launch, to see what a library gets under one setting."""

import shlex
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from headway.running import launch
from headway.storage.directory import LaunchFiles, Record, read_whole_records
from headway.system import transport
from headway.system.expectation import read_context
from headway.system.machine import Layout
from headway.system.session import Session
from headway.system.target import Target
from headway_results import HeadwayError

#: The thread strategy makes the program ask for a thread level, so that we see what it is given.
ARGUMENTS = shlex.split("pww --op isend --size 1K --progress none,thread --work 1us --budget 0")
POINTS = 2


@dataclass(frozen=True)
class Probe:
    #: Why the library cannot be measured in this way, or "".
    problem: str = ""
    crippled: bool = False
    #: Empty if MPI did not start.
    context: dict[str, Any] = field(default_factory=dict)
    transports: list[str] = field(default_factory=list)
    #: Kept only if it may explain the problem.
    log: Path | None = None

    @property
    def transport_text(self) -> str:
        return ", ".join(self.transports) or "not stated by the library"


class Prober:
    """Its launches write under `folder`, which every node must see."""

    def __init__(self, session: Session, nodes: int, folder: Path) -> None:
        self.session, self.folder = session, folder
        self._layout = Layout(nodes, max(2, nodes))
        if shortage := session.machine.lacks(self._layout):
            raise HeadwayError(f"the probe {shortage}")

    def layout(self, target: Target) -> Layout:
        cores = max(self.session.cores_per_rank, target.variant.setting.min_cores_per_rank or 1)
        return self.session.machine.widened(self._layout, cores)

    def probe(self, target: Target) -> Probe:
        if target.stopped:
            return Probe(target.stopped)
        found = self._launch(target)
        # Another process may have held a rank's core for a moment.
        return self._launch(target) if found.crippled else found

    def _launch(self, target: Target) -> Probe:
        files = LaunchFiles(Path(tempfile.mkdtemp(prefix="headway-check-", dir=self.folder)))
        machine, start_s = self.session.machine, self.session.site.start_timeout
        probed = _verbose(
            replace(target, program=Path(shutil.copy(target.program, files.directory)))
        )
        expected = target.expectation(self.layout(target), machine)
        expected.crippled_above_us = target.crippled_above_us
        record = Record(library=target.label, repetition=1, expected=expected, settings={})
        arguments = [*ARGUMENTS, "--quiet", "--csv", str(files.rows)]
        words = launch.command(probed, machine, record, arguments)
        outcome = launch.run(probed, words, files, record, launch.Limits(start_s, start_s, POINTS))

        context, rows = read_context(files.context) or {}, read_whole_records(files.rows)
        problem = next((row["reason"] for row in rows if row["status"] == "failed"), "")
        if not outcome.started or len(rows) < POINTS:
            problem = outcome.cause
        output = files.log.read_text(errors="replace")
        used = transport.transports(output, context) if context else []
        log = files.log if problem and not outcome.crippled else None
        if not log:
            shutil.rmtree(files.directory)
        return Probe(problem, outcome.crippled, context, used, log)


def _verbose(target: Target) -> Target:
    variant = target.variant
    setting = variant.setting.model_copy(update={"env": transport.VERBOSE | variant.setting.env})
    variables = transport.VERBOSE | variant.variables
    return replace(target, variant=replace(variant, setting=setting, variables=variables))
