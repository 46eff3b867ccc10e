"""Shows how far a run has come: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable

from rich import progress as bars

from headway.running.schedule import Job
from headway_results import counted
from headway_results.units import clock

#: Drawing takes a little time from a core that may be measuring.
REDRAW_EVERY_S = 1.0


class Progress:
    def __init__(self, first_jobs: int, seconds_left: Callable[[int], float | None]) -> None:
        """`seconds_left` is given the number of jobs done, and returns None if it cannot tell."""
        self._first_jobs, self._seconds_left = first_jobs, seconds_left
        self._finished = 0
        self._began = self._drawn = time.monotonic()
        self._ends: float | None = None
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.description}", markup=False),
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=1)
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
        left_s = self._seconds_left(self._finished)
        self._ends = None if left_s is None else time.monotonic() + left_s
        if self._on_terminal:
            self._draw(job)
            return
        first = self._finished < self._first_jobs
        place = f"{self._finished + 1}/{self._first_jobs}" if first else "relaunch"
        points = counted(len(job.indices), "point")
        self.say(f"[{place}] {_title(job)}, {points}; {self._time_left()}")

    def tick(self, job: Job) -> None:
        if self._on_terminal and time.monotonic() > self._drawn + REDRAW_EVERY_S:
            self._draw(job)

    def end(self) -> None:
        self._finished += 1

    def _draw(self, job: Job) -> None:
        self._drawn = now = time.monotonic()
        if self._ends is None:
            share = self._finished / self._first_jobs
        else:
            share = (now - self._began) / (max(self._ends, now) - self._began)
        text = f"{self._time_left()}  {_title(job)}"
        self._bar.update(self._task, completed=share, description=text, refresh=True)

    def _time_left(self) -> str:
        if self._ends is None:
            return "time left not yet known"
        return f"about {clock(max(self._ends - time.monotonic(), 0))} left"


def _title(job: Job) -> str:
    return f"{job.target.label}: {job.group.benchmark}, {job.group.layout}, round {job.repetition}"
