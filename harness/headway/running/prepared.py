"""A checked run, and the three things to do with it: execute, submit, or print."""

import argparse
import shlex
import textwrap
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from headway.config.sweep import Sweep
from headway.running import closing, launch
from headway.running.pace import Pace
from headway.running.plan import Group
from headway.running.progress import Progress
from headway.running.relaunching import Relaunching
from headway.running.runner import Runner, new_record
from headway.running.schedule import Job, missing_jobs
from headway.storage.directory import RunDirectory, write
from headway.storage.manifest import site_as_run
from headway.storage.measurements import Measurements, Point
from headway.storage.results_file import Plan, Summary, write_results
from headway.system import slurm
from headway.system.bench import Bench
from headway.system.session import Session
from headway.system.target import Target
from headway_results import HeadwayError, counted
from headway_results.units import clock

#: While points are relaunched, results.csv is brought up to date this often; or less often, if
#: merging would take over this share of the time.
MERGE_EVERY_S, MERGE_SHARE = 60.0, 0.05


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
    def _own_groups(self) -> list[Group]:
        return [g for g in self.groups if self.options.job_nodes in (None, g.layout.nodes)]

    @cached_property
    def jobs(self) -> list[Job]:
        """What is missing of every point's first launches."""
        retry = self.options.retry_failed
        return missing_jobs(self._own_groups, self.targets, self.measurements, self.sweep, retry)

    @cached_property
    def pace(self) -> Pace:
        return Pace(self.groups, self.measurements)

    @cached_property
    def relaunching(self) -> Relaunching:
        return Relaunching(self.sweep, self._own_groups, self.targets, self.measurements, self.pace)

    @cached_property
    def _by_nodes(self) -> dict[int, list[Job]]:
        """The node counts that have work left, if only relaunches, with their first launches."""
        found: dict[int, list[Job]] = {}
        for job in self.jobs:
            found.setdefault(job.group.layout.nodes, []).append(job)
        for nodes in self.relaunching.node_counts():
            if nodes not in found and any(self.relaunching.rounds_on(nodes)):
                found[nodes] = []
        return dict(sorted(found.items()))

    def _seconds(self, nodes: int, jobs: list[Job]) -> float:
        """For these first launches and, if every one is needed, the relaunches after them."""
        first_s = self.pace.total_seconds(job for job in jobs if job.group.layout.nodes == nodes)
        return first_s + self.relaunching.seconds_left(nodes, first_s)

    def _seconds_left(self, finished: int = 0) -> float | None:
        jobs = [job for job in self.jobs[finished:] if not job.target.stopped]
        if not self.pace.knows(jobs):
            return None
        return sum(self._seconds(nodes, jobs) for nodes in self._by_nodes)

    def execute(self) -> int:
        print(self._overview(), flush=True)
        try:
            self._launch_all()
            summary = self._merge()
        except KeyboardInterrupt:
            # Merged first: Ctrl-C may also have ended whatever reads our output.
            summary = self._merge()
            print("Interrupted.")
            closing.report(summary, self.directory, interrupted=True)
            raise
        except HeadwayError:
            self._merge()
            raise
        except OSError as error:
            raise HeadwayError(
                f"cannot go on in {self.directory.path}: {error.strerror}. "
                f"What was measured is kept; go on with: {closing.resume_line(self.directory)}"
            ) from error
        return closing.report(summary, self.directory)

    def _launch_all(self) -> None:
        """A merge before each first round leaves a true table, however the run is cut short."""
        with Progress(len(self.jobs), self._seconds_left) as progress:
            runner = Runner(self.session, self.measurements, progress)

            def run(jobs: Iterable[Job]) -> None:
                for job in jobs:
                    runner.run(job)
                    self.pace.learn()

            for _, first_round in groupby(self.jobs, lambda job: job.repetition):
                self._merge()
                run(first_round)
            merge_due = time.monotonic()
            for relaunches in self.relaunching.rounds():
                if (began := time.monotonic()) >= merge_due:
                    self._merge()
                    merge_due = began + max(MERGE_EVERY_S, (time.monotonic() - began) / MERGE_SHARE)
                run(relaunches)

    def _merge(self) -> Summary:
        site = site_as_run(self.directory, self.session)
        variants = site.all_variants()
        planned = {
            Point(label, group.layout, case): (
                group.skipped.get(index) or setting.lacks(group.layout.cores_per_rank)
            )
            for group in self.groups
            for label, setting in variants.items()
            for index, case in group.cases.items()
        }
        plan = Plan(planned, self.sweep.first_launches, site.settings_by_label())
        return write_results(self.measurements, plan, self.options.job_nodes)

    def submit(self) -> int:
        summary = self._merge()
        if not self._by_nodes:
            return closing.report(summary, self.directory)
        print(self._overview())
        for nodes, jobs in self._by_nodes.items():
            write(self.directory.batch_script(nodes), self._script(nodes, jobs))
            job = slurm.submit(self.directory.batch_script(nodes))
            log = self.directory.slurm / f"n{nodes}-{job}.log"
            print(f"Submitted job {job} on {counted(nodes, 'node')}. Its log: {log}")
        print(f"Each job adds its rows to {self.directory.results}.")
        resume = closing.resume_line(self.directory)
        print(f"If one is cut short, submit what is missing with: {resume}")
        return 0

    def _time_limit_s(self, nodes: int, jobs: list[Job]) -> int:
        """Relaunches keep to their budget, so only the first launches need room to overrun."""
        assert self.session.site.slurm is not None
        first_s = self.pace.total_seconds(jobs)
        budget_s = self.relaunching.seconds_left(nodes, first_s)
        return slurm.time_limit_s(self.session.site.slurm, first_s, budget_s)

    def _script(self, nodes: int, jobs: list[Job]) -> str:
        site, limit_s = self.session.site.slurm, self._time_limit_s(nodes, jobs)
        assert site is not None
        flags = ["--resume", "--out", str(self.directory.path), "--job-nodes", str(nodes)]
        flags += ["--retry-failed"] * self.options.retry_failed
        flags += [f"--library={target.label}" for target in self.targets if self.options.library]
        groups = [group for group in self.groups if group.seconds and group.layout.nodes == nodes]
        needed = max(group.layout.cores_per_node for group in groups)
        tasks = min(needed, self.session.machine.cores_per_node)
        labels = ", ".join(sorted(target.label for target in self.targets))
        return slurm.script(site, nodes, tasks, limit_s, self.directory.slurm, labels, flags)

    def print_commands(self) -> int:
        machine = self.session.machine
        if machine.submits:
            for nodes, jobs in self._by_nodes.items():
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
            *dict.fromkeys(
                f"{target.label} is left out of {group.layout}: it {lack}."
                for group in self._own_groups
                for target in self.targets
                if group.seconds
                and (lack := target.variant.setting.lacks(group.layout.cores_per_rank))
            ),
            self._work_left(),
        ]
        return "\n".join(lines)

    def _work_left(self) -> str:
        work = f"{counted(len(self.jobs), 'launch')} to make"
        if self._by_nodes and not self.sweep.launches:
            work += ", then more where intervals are wide"
        if (seconds := self._seconds_left()) is None:
            return f"{work}. Their time is not known until each experiment has been launched once."
        return f"{work}, in {'about' if self.sweep.launches else 'up to about'} {clock(seconds)}."

    def _cost(self) -> str:
        expected = worst = 0.0
        for nodes, jobs in self._by_nodes.items():
            expected += nodes * self._seconds(nodes, jobs)
            worst += nodes * self._worst_case_s(nodes, jobs)
        bound = "the jobs' time limits" if self.session.machine.submits else "every point's timeout"
        known = self._seconds_left() is not None
        usual = f"about {expected / 3600:.3g}" if known else "not yet known"
        return f"Node-hours: {usual}; at worst {worst / 3600:.3g}, by {bound}."

    def _worst_case_s(self, nodes: int, jobs: list[Job]) -> float:
        if self.session.machine.submits:
            return self._time_limit_s(nodes, jobs)
        start_s = self.session.site.start_timeout
        first_s = sum(len(job.indices) * (start_s + job.group.timeout_s) for job in jobs)
        return first_s + self.relaunching.seconds_left(nodes, first_s)
