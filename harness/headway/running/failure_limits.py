"""When to stop trying, so that one library's hangs do not use up everybody's allocation."""

from collections import Counter
from collections.abc import Hashable

from headway.running.schedule import Job
from headway.storage.measurements import Point

#: Timeouts after which a series' points that have never worked are dropped.
SERIES_TIMEOUTS = 3
#: Timeouts with no row between them, after which each launch of the library gets one chance.
LIBRARY_TIMEOUTS = 9
#: Failed starts in a row that stop one experiment, and all of a library's on that layout.
EXPERIMENT_STARTS = 2
LAYOUT_STARTS = 6


class FailureLimits:
    def __init__(self, size_column: int) -> None:
        self._size_column = size_column
        self._series_timeouts: Counter[Hashable] = Counter()
        self._library_timeouts: Counter[Hashable] = Counter()
        self._failed_starts: Counter[Hashable] = Counter()
        self._start_failure: dict[Hashable, tuple[str, str]] = {}

    def _series(self, point: Point) -> Hashable:
        """A series is the points that differ only in size."""
        at = self._size_column
        return point._replace(case=point.case[:at] + point.case[at + 1 :])

    def timed_out(self, point: Point, has_worked: bool) -> None:
        self._series_timeouts[self._series(point)] += not has_worked
        self._library_timeouts[point.library, point.layout] += 1

    def wrote_rows(self, job: Job) -> None:
        self._library_timeouts[job.target.label, job.group.layout] = 0

    def drops_series(self, point: Point) -> bool:
        return self._series_timeouts[self._series(point)] >= SERIES_TIMEOUTS

    def drops_launch(self, job: Job) -> bool:
        return self._library_timeouts[job.target.label, job.group.layout] >= LIBRARY_TIMEOUTS

    def started(self, job: Job) -> None:
        for scope in _scopes(job):
            self._failed_starts[scope] = 0

    def failed_to_start(self, job: Job, status: str, cause: str) -> None:
        for scope in _scopes(job):
            self._failed_starts[scope] += 1
            self._start_failure[scope] = status, cause

    def start_failure(self, job: Job) -> tuple[str, str] | None:
        """The status and cause, if the job is not to be started again."""
        for scope, limit in zip(_scopes(job), (EXPERIMENT_STARTS, LAYOUT_STARTS), strict=True):
            if self._failed_starts[scope] >= limit:
                return self._start_failure[scope]
        return None


def _scopes(job: Job) -> tuple[Hashable, Hashable]:
    layout = job.target.label, job.group.layout
    return (*layout, job.group.experiment), layout
