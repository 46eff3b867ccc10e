"""Runs a job despite crashes and hangs: each of its points ends with a row or a recorded cause."""

import signal
import time

from headway.running import launch, replays, resume
from headway.running.failure_limits import LIBRARY_TIMEOUTS, SERIES_TIMEOUTS, FailureLimits
from headway.running.progress import Progress
from headway.running.schedule import Job
from headway.storage.directory import Fault, Record
from headway.storage.measurements import Measurements, Point, is_skipped
from headway.system import slurm
from headway.system.machine import Machine, in_slurm_job
from headway.system.session import Session
from headway_results import HeadwayError, counted

#: At the wall limit, Slurm ends the ranks a moment before it signals the batch script.
SLURM_SIGNAL_DELAY_S = 2.0


def new_record(job: Job, machine: Machine) -> Record:
    return Record(
        library=job.target.label,
        repetition=job.repetition,
        expected=job.target.expectation(job.group.layout, machine),
        settings=job.group.settings,
        fingerprint=job.target.fingerprint | job.group.inputs,
        launch_line=job.target.variant.users_line(job.group.layout, machine),
    )


class Runner:
    def __init__(self, session: Session, measurements: Measurements, progress: Progress) -> None:
        self.machine, self.start_timeout_s = session.machine, session.site.start_timeout
        self.bench, self.directory = measurements.bench, measurements.directory
        self.measurements, self.progress = measurements, progress
        self._limits = FailureLimits(self.bench.case_columns.index("size_bytes"))

    def run(self, job: Job) -> None:
        self.progress.begin(job)
        samples = self.measurements.samples
        left = [i for i in job.indices if not is_skipped(samples.get(job.point(i), {}))]
        while left := self._still_to_try(job, left):
            left = self._launch(job, left)
        self.progress.end()

    def _still_to_try(self, job: Job, indices: list[int]) -> list[int]:
        """Gives up on the other points, and records why."""
        if job.target.stopped:
            return self._give_up(job, indices, "failed", job.target.stopped, final=False)
        if failure := self._limits.start_failure(job):
            return self._give_up(job, indices, *failure, final=False)
        dropped = {
            index
            for index in indices
            if self._limits.drops_series(job.point(index)) and not self._worked(job.point(index))
        }
        reason = f"dropped: its series had timed out {SERIES_TIMEOUTS} times"
        self._give_up(job, sorted(dropped), "timeout", reason, final=True)
        return [index for index in indices if index not in dropped]

    def _worked(self, point: Point) -> bool:
        return any(
            sample.status == "ok" for sample in self.measurements.samples.get(point, {}).values()
        )

    def _launch(self, job: Job, indices: list[int]) -> list[int]:
        """Launches once, and returns the points that are still open."""
        files = self.directory.next_launch(job.group.layout.nodes)
        record = new_record(job, self.machine)
        record.expected.hardware = self.measurements.hardware(job.group.layout.nodes)
        if self._is_untried_setting(job):
            record.expected.crippled_above_us = job.target.crippled_above_us
        words = launch.command(job.target, self.machine, record, job.arguments(indices, files))
        limits = launch.Limits(self.start_timeout_s, job.group.timeout_s, len(indices))
        outcome = launch.run(
            job.target, words, files, record, limits, lambda: self.progress.tick(job)
        )
        resume.refuse_other_hardware(files, record)
        replays.refuse_replaced(job.group.inputs, self.bench, files)
        written = self.measurements.add(files, record)
        if written != [job.group.cases[index] for index in indices[: len(written)]]:
            raise HeadwayError(f"{files.rows} holds other points than were planned")
        left = indices[len(written) :]
        if written:
            self._limits.wrote_rows(job)
        if outcome.started:
            self._limits.started(job)
        if left:
            self._rule_out_outside_causes()
            point = (
                self.bench.describe(job.group.cases[left[0]]) if outcome.started else "the start"
            )
            if not outcome.crippled:
                self.progress.say(
                    f"{job.target.label}: {outcome.cause}\n  at {point}\n  log: {files.log}"
                )
            left = self._record_failure(job, left, outcome, record)
        elif outcome.timed_out:
            self.progress.say(f"{job.target.label}: ended a launch that hung after its last row")
        files.save(record)
        if record.faults:
            self.measurements.add(files, record)
        if outcome.started and outcome.timed_out and self._limits.drops_launch(job):
            reason = f"dropped: the library had timed out {LIBRARY_TIMEOUTS} times in a row"
            return self._give_up(job, left, "timeout", reason, final=False)
        return left

    def _is_untried_setting(self, job: Job) -> bool:
        """Once a setting has rows, dropping its slow launches would flatter it."""
        is_setting = job.target.label != job.target.variant.library.name
        return is_setting and (job.target.label, job.group.layout) not in self.measurements.contexts

    def _rule_out_outside_causes(self) -> None:
        """A full disk raises an error here, and the end of the allocation an interruption."""
        if in_slurm_job():
            if slurm.time_is_up():
                self.progress.say("The job has reached its time limit.")
                raise KeyboardInterrupt(signal.SIGTERM)
            time.sleep(SLURM_SIGNAL_DELAY_S)
        self.directory.check_space()

    def _record_failure(
        self, job: Job, left: list[int], outcome: launch.Outcome, record: Record
    ) -> list[int]:
        """Rows come in order, so the first point without one is the one that went wrong."""
        status = "skipped" if outcome.crippled else "timeout" if outcome.timed_out else "failed"
        words = launch.command(job.target, self.machine, record, job.arguments(left[:1], None))
        record.repeat = job.target.variant.shell_line(words)
        if not outcome.started:
            self._limits.failed_to_start(job, status, outcome.cause)
            if not self._limits.start_failure(job):
                return left
            if outcome.crippled:
                self.progress.say(f"{job.target.label} is left out: {outcome.cause}")
            record.faults.append(self._fault(job, left, status, outcome.cause, final=False))
            return []
        if outcome.timed_out:
            self._limits.timed_out(job.point(left[0]), self._worked(job.point(left[0])))
        record.faults.append(self._fault(job, left[:1], status, outcome.cause, final=True))
        return left[1:]

    def _fault(self, job: Job, indices: list[int], status: str, reason: str, final: bool) -> Fault:
        points = [self.bench.cells(job.group.cases[index]) for index in indices]
        return Fault(status=status, reason=reason, points=points, final=final)

    def _give_up(
        self, job: Job, indices: list[int], status: str, reason: str, final: bool
    ) -> list[int]:
        if indices:
            record = new_record(job, self.machine)
            record.seconds = 0
            record.faults.append(self._fault(job, indices, status, reason, final))
            files = self.directory.next_launch(job.group.layout.nodes)
            files.save(record)
            self.measurements.add(files, record)
            if job.repetition == 1:
                self.progress.say(f"{job.target.label}: {counted(len(indices), 'point')}: {reason}")
        return []
