"""A program's call sites by file and line, from its trace or from a replay."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from headway_plot.replays import sources
from headway_plot.replays.sources import Place

#: A function, a module and an offset.
Address = tuple[str, str, int]

#: Sites with a smaller share of the time are not worth a word on why they have no line.
NOTABLE = 0.005


@dataclass(frozen=True)
class Site:
    """Its numbers are sums over its calls, and means over the ranks."""

    function: str
    #: As in heat.c:58, or longer where that would name two places.
    where: str
    place: Place
    calls: float
    time_us: float
    #: The same in the program, where `time_us` is a replay's.
    recorded_us: float
    work_before_us: float
    #: The part of `recorded_us` that a replay spends as work.
    gap_us: float
    #: The rest only a replay tells. This is the time with messages of one element.
    waiting_us: float = 0
    #: What its messages take when there is no work between the calls.
    alone_us: float = 0
    window_us: float = 0

    @property
    def name(self) -> str:
        return f"{self.function} at {self.where}"

    @property
    def transfer_us(self) -> float:
        """Negative where larger messages move the waiting to another call."""
        return self.time_us - self.waiting_us

    @property
    def cost_us(self) -> float:
        """Its time, or the waiting that would move to it, if that is more."""
        return max(self.time_us, self.waiting_us)


@dataclass(frozen=True)
class Profile:
    #: The costliest first.
    sites: list[Site]
    #: The time of which the sites take their shares.
    whole_us: float
    is_replayed: bool
    #: Why lines are missing.
    notes: list[str]
    names: dict[Address, str]


def of_sites(table: pd.DataFrame, whole_us: float, recorded_s: float, scale: float = 1) -> Profile:
    """From the sites of a description or of one replay, whose work was scaled so.

    Offsets that share a line, as in an unrolled loop, become one site.
    """
    is_replayed = "total_us" in table
    numbers = {
        "calls": table["calls"],
        "time_us": table["total_us" if is_replayed else "recorded_us"],
        "recorded_us": table["recorded_us"],
        "gap_us": table["gap_us"],
        "work_before_us": table["work_before_us"] * scale,
    }
    if is_replayed:
        numbers["waiting_us"] = table["ideal_us"]
        numbers["alone_us"] = table["comm_us"] - table["floor_us"]
        numbers["window_us"] = table["window_us"] * scale
    addresses: list[Address] = [
        (function, module, int(offset))
        for function, module, offset in table[["function", "module", "offset"]].to_numpy()
    ]
    places: dict[Address, Place] = {}
    notes = []
    for module, at in table.groupby("module", sort=False).indices.items():
        own = [addresses[each] for each in at]
        found, note = sources.locate(str(module), [offset for *_, offset in own], recorded_s)
        places |= dict(zip(own, found, strict=True))
        if note and numbers["time_us"].iloc[at].sum() >= NOTABLE * whole_us:
            notes.append(note)
    uses = Counter(short for short, _ in {(p.short, p.whole) for p in places.values()})
    lines = [(address[0], places[address].whole) for address in addresses]
    ids, _ = pd.factorize(pd.Series(lines), sort=True)
    _, firsts = np.unique(ids, return_index=True)
    sums: list[Any] = pd.DataFrame(numbers, dtype=float).groupby(ids).sum().to_dict("records")
    sites = []
    for first, own_sums in zip(firsts, sums, strict=True):
        place = places[addresses[first]]
        where = place.short if uses[place.short] == 1 else place.whole
        sites.append(Site(addresses[first][0], where, place, **own_sums))
    names = {address: sites[at].name for address, at in zip(addresses, ids, strict=True)}
    sites.sort(key=lambda site: -site.cost_us)
    return Profile(sites, whole_us, is_replayed, notes, names)
