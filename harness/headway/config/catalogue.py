"""The catalogue: settings of MPI libraries that bear on overlap, and where each applies."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from headway.config import files
from headway.config.site import Setting, Variables

#: As in "MPICH", "Intel MPI >= 2021.9" and "MPICH >= 4.3, < 5".
LIBRARY_RANGE = r"([A-Za-z][\w ]*?)(?: >= ([\d.]+)(?:, < ([\d.]+))?)?"


class Entry(files.Table):
    name: str
    #: Empty for a setting of a transport that every library leaves alone.
    libraries: list[Annotated[str, Field(pattern=f"^{LIBRARY_RANGE}$")]] = Field(default=[])
    #: A regular expression, for one of the transports that the library says that it uses.
    transport: str = ""
    env: Variables
    min_cores_per_rank: files.Count | None = None
    effect: str
    source: str
    #: Empty if the entry rests on its source alone.
    run_on: str = ""

    @property
    def setting(self) -> Setting:
        return Setting(env=self.env, min_cores_per_rank=self.min_cores_per_rank)

    def applies(self, library: str, transports: Sequence[str]) -> bool:
        """`library` is as headway-bench names it, such as "Open MPI 4.1.4"."""
        if self.libraries and not any(_is_within(library, each) for each in self.libraries):
            return False
        return not self.transport or any(re.search(self.transport, each) for each in transports)


class Catalogue(files.Table):
    setting: list[Entry]


def entries() -> list[Entry]:
    return files.load(Catalogue, Path(__file__).with_suffix(".toml")).setting


def applicable(library: str, transports: Sequence[str]) -> list[Entry]:
    """The first entry of each name that applies."""
    found: dict[str, Entry] = {}
    for entry in entries():
        if entry.applies(library, transports):
            found.setdefault(entry.name, entry)
    return list(found.values())


def _is_within(library: str, library_range: str) -> bool:
    [(family, since, before)] = re.findall(f"^{LIBRARY_RANGE}$", library_range)
    name, _, version = library.rpartition(" ")
    if name != family or _numbers(version) < _numbers(since):
        return False
    return not before or _numbers(version) < _numbers(before)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
