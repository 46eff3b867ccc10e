"""Records in a run directory what is being run, so that it can be resumed and repeated."""

import json
import shlex
import shutil
import sys
from datetime import datetime, timezone
from pathlib import Path

from headway.config import files
from headway.config.site import Site
from headway.config.sweep import Sweep
from headway.storage.directory import RunDirectory, write
from headway.system import build
from headway.system.session import Session
from headway_results import HeadwayError, runs


def check_format(directory: RunDirectory) -> None:
    """A run of an earlier format goes on, and is merged again from its launches."""
    if "format_version" not in runs.read_record(directory.manifest):
        raise HeadwayError(f"{directory.manifest} is not the manifest of a run")
    runs.refuse_newer_format(directory.manifest)


def launches_of_format_1(directory: RunDirectory) -> int | None:
    """Such a run has a fixed number of launches, even where its sweep file names none."""
    manifest = runs.read_record(directory.manifest)
    return manifest["launches"] if manifest["format_version"] == 1 else None


def choices_of_run(directory: RunDirectory) -> Site:
    """What the run chose by itself, and so what a site file that is given again does not say."""
    site = files.load(Site, directory.site)
    tried = runs.read_record(directory.manifest).get("tried_settings")
    return site if tried else site.model_copy(update={"libraries": {}})


def site_as_run(directory: RunDirectory, session: Session) -> Site:
    """With what was discovered written in, and the libraries and settings that the run had."""
    earlier = files.load(Site, directory.site).libraries if directory.holds_run() else {}
    libraries = earlier | session.site.libraries
    for name, library in session.site.libraries.items():
        if library.settings and name in earlier:
            settings = earlier[name].settings | library.settings
            libraries[name] = library.model_copy(update={"settings": settings})
    cores_per_rank = session.cores_per_rank
    found = {
        "nodes": session.nodes,
        "cores_per_node": session.machine.cores_per_node,
        "cores_per_rank": cores_per_rank if cores_per_rank > 1 else session.site.cores_per_rank,
        "libraries": libraries,
    }
    return session.site.model_copy(update=found)


def record_run(
    directory: RunDirectory,
    sweep: Sweep,
    session: Session,
    version: str,
    built: dict[str, Path],
    tried_settings: bool,
) -> None:
    """The manifest comes last: it is what makes the directory a run."""
    for library in session.libraries:
        if library.name in built:
            program = directory.program(library.name)
            write(directory.origin(library.name), build.origin_digest(library))
            Path(shutil.copy(built[library.name], program.with_suffix(".draft"))).replace(program)
    command = ["headway", *sys.argv[1:]]
    manifest: runs.Record = {
        "version": version,
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "command": command,
    }
    if directory.holds_run():
        manifest = runs.read_record(directory.manifest)
        manifest["resumed_by"] = [*manifest.get("resumed_by", []), command]
    sweep_file, site_file = (
        directory.given / path.name for path in (directory.sweep, directory.site)
    )
    reproduce = ["headway", "run", str(sweep_file), "--site", str(site_file)]
    manifest["format_version"] = runs.FORMAT_VERSION
    manifest |= {"reproduce": shlex.join(reproduce), "launches": sweep.launches, "seed": sweep.seed}
    manifest["study"] = sweep.study and sweep.study.model_dump()
    manifest["tried_settings"] = tried_settings or manifest.get("tried_settings", False)
    write(directory.sweep, files.dumps(sweep))
    write(directory.site, files.dumps(site_as_run(directory, session)))
    write(directory.manifest, json.dumps(manifest, indent=1) + "\n")
