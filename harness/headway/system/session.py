"""What `run` and `check` share: the site, its machine, and its libraries ready to launch."""

from dataclasses import dataclass
from pathlib import Path

from headway.config import files
from headway.config.site import Site
from headway.system import discover
from headway.system.library import Installation
from headway.system.machine import Machine, detect_machine
from headway_results import HeadwayError


@dataclass(frozen=True)
class Session:
    site: Site
    machine: Machine
    #: The site's libraries that were chosen.
    libraries: list[Installation]

    @property
    def nodes(self) -> list[int]:
        """For experiments that name none: two if possible, as overlap matters most across nodes."""
        return self.site.nodes or [min(2, self.machine.nodes or 2)]

    @property
    def cores_per_rank(self) -> int:
        """For experiments that name none. Every setting gets what the neediest does, so that
        they differ in nothing else."""
        needs = [setting.min_cores_per_rank or 1 for setting in self.site.all_variants().values()]
        return self.site.cores_per_rank or max(needs)

    def with_site(self, site: Site) -> "Session":
        libraries = [Installation(name, site, self.machine, True) for name in site.libraries]
        return Session(site, self.machine, libraries)


def site_path(name: str | None) -> Path | None:
    return files.locate(name, "configs/sites") if name else None


def open_session(
    path: Path | None, chosen: list[str] | None, compiles: bool = True, earlier: Site | None = None
) -> Session:
    site = files.load(Site, path) if path else Site()
    site.libraries = site.libraries or discover.find_libraries()
    if earlier:
        site.inherit_from(earlier)
    try:
        if chosen:
            site.choose(chosen)
        labels = site.labels()
        if twice := {label for label in labels if labels.count(label) > 1}:
            raise HeadwayError(f"two libraries or settings are called '{twice.pop()}'")
        machine = detect_machine(site)
        libraries = [Installation(name, site, machine, compiles) for name in site.libraries]
    except HeadwayError as error:
        raise HeadwayError(f"{path}: {error}" if path else error) from error
    return Session(site, machine, libraries)
