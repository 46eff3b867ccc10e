"""How long launches take, learnt from those that the run has made."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from headway.running.estimate import LAUNCH_S
from headway.running.plan import Group
from headway.running.schedule import Job
from headway.storage.measurements import Launch, Measurements

#: Only the latest launches count, so that each estimate stays quick.
REMEMBERED = 15


class Pace:
    """A launch takes the library's time to start and end, and a multiple of its points' guesses.

    The multiple depends on the network, the library and the benchmark, and may be a hundred. So an
    experiment's time is known only once some library has run it on that layout.
    """

    def __init__(self, groups: list[Group], done: Measurements) -> None:
        self._done = done
        self._guesses = {
            (group.layout, group.cases[index]): (group, guess_s)
            for group in groups
            for index, guess_s in group.seconds.items()
        }
        #: By what they are of: a library with a layout or a group, and then all libraries.
        self._overheads: dict[object, list[float]] = defaultdict(list)
        self._multiples: dict[object, list[float]] = defaultdict(list)
        self._seen: set[str] = set()
        self.learn()

    def learn(self) -> None:
        """Takes in the launches that have ended since the last time."""
        for launch in self._done.launches():
            name = launch.files.directory.name
            if name not in self._seen and launch.record.seconds and launch.cases:
                self._seen.add(name)
                self._add(launch, launch.record.seconds)

    def _add(self, launch: Launch, seconds: float) -> None:
        record, layout = launch.record, launch.record.expected.layout
        known = [found for case in launch.cases if (found := self._guesses.get((layout, case)))]
        if len(known) < len(launch.cases):
            return
        # Runs of format 1 recorded only the whole.
        measuring_s = record.measuring_s or max(seconds - LAUNCH_S, seconds / 2)
        multiple = measuring_s / sum(guess_s for _, guess_s in known)
        for library in (record.library, None):
            self._multiples[library, known[0][0]].append(multiple)
            if not record.faults:
                self._overheads[library, layout].append(max(seconds - measuring_s, 0))

    def knows(self, jobs: Iterable[Job]) -> bool:
        return all((None, job.group) in self._multiples for job in jobs)

    def seconds(self, job: Job) -> float:
        """Only a guess, unless the job is known."""
        label = job.target.label
        overhead_s = _typical(self._overheads, label, job.group.layout, LAUNCH_S)
        return overhead_s + job.guess_s * _typical(self._multiples, label, job.group, 1)

    def total_seconds(self, jobs: Iterable[Job]) -> float:
        return sum(map(self.seconds, jobs))


def _typical(seen: dict[object, list[float]], library: str, key: object, guess: float) -> float:
    values = seen.get((library, key)) or seen.get((None, key)) or [guess]
    return median(values[-REMEMBERED:])
