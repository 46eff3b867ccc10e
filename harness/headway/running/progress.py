"""Shows how far a run has come: a bar on a terminal, plain lines in a log."""

import sys
import time

from rich import progress as bars

from headway.running.schedule import Job, total_seconds
from headway_results import counted
from headway_results.units import clock

#: Drawing takes a little time from a core that may be measuring.
REDRAW_EVERY_S = 1.0


class Progress:
    """The time left is the estimate for what remains, scaled by how the estimate has fared."""

    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = len(jobs)
        self._total, self._done, self._finished = total_seconds(jobs), 0.0, 0
        self._began = self._drawn = time.monotonic()
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.description}", markup=False),
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=self._total)
        self._on_terminal = sys.stdout.isatty()

    def __enter__(self) -> "Progress":
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def say(self, text: str) -> None:
        print(text, flush=True)

    def begin(self, job: Job) -> None:
        if self._on_terminal:
            self._draw(job, self._done)
            return
        self.say(
            f"[{self._finished + 1}/{self._jobs}] {_title(job)}, "
            f"{counted(len(job.indices), 'point')}; {self._time_left(self._done)}"
        )

    def rows(self, job: Job, count: int) -> None:
        if self._on_terminal and time.monotonic() > self._drawn + REDRAW_EVERY_S:
            self._draw(job, self._done + job.seconds * count / len(job.indices))

    def end(self, job: Job) -> None:
        self._done += job.seconds
        self._finished += 1

    def _draw(self, job: Job, done: float) -> None:
        text = f"{self._time_left(done)}  {_title(job)}"
        self._bar.update(self._task, completed=done, description=text, refresh=True)
        self._drawn = time.monotonic()

    def _time_left(self, done: float) -> str:
        # Until a fiftieth has been done, the estimate counts for more than what has been seen.
        prior = self._total / 50
        pace = (time.monotonic() - self._began + prior) / (done + prior)
        return f"about {clock((self._total - done) * pace)} left"


def _title(job: Job) -> str:
    return f"{job.target.label}: {job.group.benchmark}, {job.group.layout}, launch {job.repetition}"
