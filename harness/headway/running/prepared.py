"""A checked run, and the three things to do with it: execute, submit, or print."""

import argparse
import shlex
import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from headway.config.sweep import Sweep
from headway.running import launch
from headway.running.plan import Group
from headway.running.progress import Progress
from headway.running.runner import Runner, new_record
from headway.running.schedule import Job, missing_jobs, total_seconds
from headway.storage.directory import RunDirectory, write
from headway.storage.manifest import site_as_run
from headway.storage.measurements import Measurements, Point
from headway.storage.results_file import Summary, write_results
from headway.system import slurm
from headway.system.bench import Bench
from headway.system.session import Session
from headway.system.target import Target
from headway_results import HeadwayError, counted
from headway_results.units import clock

FAILURES_SHOWN = 8


@dataclass
class PreparedRun:
    directory: RunDirectory
    session: Session
    sweep: Sweep
    bench: Bench
    groups: list[Group]
    targets: list[Target]
    measurements: Measurements
    options: argparse.Namespace

    @cached_property
    def jobs(self) -> list[Job]:
        groups = [g for g in self.groups if self.options.job_nodes in (None, g.layout.nodes)]
        retry = self.options.retry_failed
        return missing_jobs(groups, self.targets, self.measurements, self.sweep, retry)

    def _by_nodes(self) -> dict[int, list[Job]]:
        found: dict[int, list[Job]] = {}
        for job in self.jobs:
            found.setdefault(job.group.layout.nodes, []).append(job)
        return dict(sorted(found.items()))

    def execute(self) -> int:
        print(self._overview(), flush=True)
        try:
            with Progress(self.jobs) as progress:
                runner = Runner(self.session, self.measurements, progress)
                for repetition, jobs in groupby(self.jobs, lambda job: job.repetition):
                    for job in jobs:
                        runner.run(job)
                    if repetition != self.jobs[-1].repetition:
                        self._merge()
        except KeyboardInterrupt:
            # Merged first: Ctrl-C may also have ended whatever reads our output.
            summary = self._merge()
            print("Interrupted.")
            self._report(summary)
            raise
        except OSError as error:
            raise HeadwayError(
                f"cannot go on in {self.directory.path}: {error.strerror}. "
                f"What was measured is kept; go on with: {self._resume_line()}"
            ) from error
        return self._report(self._merge())

    def _merge(self) -> Summary:
        site = site_as_run(self.directory, self.session)
        launches, nodes = self.sweep.launches, self.options.job_nodes
        planned = {
            Point(label, group.layout, case): group.skipped.get(index, "")
            for group in self.groups
            for label in site.labels()
            for index, case in group.cases.items()
        }
        return write_results(self.measurements, planned, launches, nodes)

    def _report(self, summary: Summary) -> int:
        """Prints the closing summary, and returns the exit status."""
        failures = list(summary.failures.items())
        for (library, reason), (points, sample) in failures[:FAILURES_SHOWN]:
            print(f"{library}: {counted(points, 'point')}: {reason}")
            if sample.launch.record.command:
                print(f"  log: {sample.launch.files.log}")
            if sample.launch.record.repeat and not sample.from_program:
                print(f"  repeat: {sample.launch.record.repeat}")
        if len(failures) > FAILURES_SHOWN:
            print(f"{len(failures) - FAILURES_SHOWN} more causes are in the column `reason`.")
        counts = summary.statuses
        some = f" ({summary.partly_failed:,} with a failed launch)" if summary.partly_failed else ""
        print(
            f"Points: {counts['ok']:,} ok{some}, {counts['skipped']:,} skipped, "
            f"{counts['failed']:,} failed, {counts['timeout']:,} timed out.\n"
            f"Results: {self.directory.given / self.directory.results.name}"
        )
        if summary.unfinished:
            short = counted(summary.unfinished, "point")
            print(f"Launches are missing for {short}. Go on with: {self._resume_line()}")
        elif failures:
            print(f"To try the failures again: {self._resume_line()} --retry-failed")
        elif not counts["ok"]:
            print("Nothing was measured: see the column `reason`.")
        return int(bool(failures or summary.unfinished or not counts["ok"]))

    def _resume_line(self) -> str:
        return shlex.join(["headway", "run", "--resume", "--out", str(self.directory.given)])

    def submit(self) -> int:
        if not self.jobs:
            return self._report(self._merge())
        print(self._overview())
        for nodes, jobs in self._by_nodes().items():
            write(self.directory.batch_script(nodes), self._script(nodes, jobs))
            job = slurm.submit(self.directory.batch_script(nodes))
            log = self.directory.slurm / f"n{nodes}-{job}.log"
            print(f"Submitted job {job} on {counted(nodes, 'node')}. Its log: {log}")
        print(f"Each job adds its rows to {self.directory.results}.")
        print(f"If one is cut short, submit what is missing with: {self._resume_line()}")
        return 0

    def _time_limit_s(self, jobs: list[Job]) -> int:
        assert self.session.site.slurm is not None
        return slurm.time_limit_s(self.session.site.slurm, total_seconds(jobs))

    def _script(self, nodes: int, jobs: list[Job]) -> str:
        site, limit_s = self.session.site.slurm, self._time_limit_s(jobs)
        assert site is not None
        flags = ["--resume", "--out", str(self.directory.path), "--job-nodes", str(nodes)]
        flags += ["--retry-failed"] * self.options.retry_failed
        flags += [f"--library={name}" for name in self.options.library or ()]
        needed = max(job.group.layout.cores_per_node for job in jobs)
        tasks = min(needed, self.session.machine.cores_per_node)
        labels = ", ".join(sorted({job.target.label for job in jobs}))
        return slurm.script(site, nodes, tasks, limit_s, self.directory.slurm, labels, flags)

    def print_commands(self) -> int:
        machine = self.session.machine
        if machine.submits:
            for nodes, jobs in self._by_nodes().items():
                print(shlex.join(slurm.submit_command(self.directory.batch_script(nodes))))
                print(textwrap.indent(self._script(nodes, jobs), "#   ", lambda _: True), end="")
            print("# Inside the jobs, these commands also get the hosts that Slurm has chosen:")
        for job in self.jobs:
            if job.target.stopped:
                continue
            arguments = job.arguments(
                job.indices, self.directory.next_launch(job.group.layout.nodes)
            )
            words = launch.command(job.target, machine, new_record(job, machine), arguments)
            print(job.target.variant.shell_line(words))
        for line in [*self._overview().splitlines(), self._cost()]:
            print(f"# {line}")
        return int(any(target.stopped for target in self.targets))

    def _overview(self) -> str:
        points = sum(len(group.cases) for group in self.groups)
        lines = [
            f"{counted(points, 'point')} for each of: {', '.join(t.label for t in self.targets)}.",
            *(f"{t.label} cannot run: {t.stopped}" for t in self.targets if t.stopped),
            *dict.fromkeys(
                f"Skipping {group.layout}: {shortage}."
                for group in self.groups
                if not self.options.job_nodes
                and (shortage := self.session.machine.lacks(group.layout))
            ),
            f"{counted(len(self.jobs), 'launch')} to make, "
            f"in about {clock(total_seconds(self.jobs))}.",
        ]
        return "\n".join(lines)

    def _cost(self) -> str:
        expected = worst = 0.0
        for nodes, jobs in self._by_nodes().items():
            expected += nodes * total_seconds(jobs)
            worst += nodes * self._worst_case_s(jobs)
        bound = "the jobs' time limits" if self.session.machine.submits else "every point's timeout"
        return f"Node-hours: about {expected / 3600:.3g}; at worst {worst / 3600:.3g}, by {bound}."

    def _worst_case_s(self, jobs: list[Job]) -> float:
        if self.session.machine.submits:
            return self._time_limit_s(jobs)
        start_s = self.session.site.start_timeout
        return sum(len(job.indices) * (start_s + job.group.timeout_s) for job in jobs)
