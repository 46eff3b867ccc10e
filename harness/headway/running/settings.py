"""`headway settings` and --try-settings: lists the catalogue, and adds what applies to a site."""

import argparse
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path

from headway.config import catalogue, files
from headway.config.site import Setting, Site, layered
from headway.running.probe import Prober
from headway.storage.directory import RunDirectory
from headway.system import slurm
from headway.system.session import Session
from headway.system.target import Target, targets_of
from headway_results import HeadwayError, units
from headway_results.schema import printed

#: The name of a library's own behaviour, once it has settings.
BASELINE = "default"


def main(_options: argparse.Namespace) -> int:
    for entry in catalogue.entries():
        where = "; ".join(entry.libraries) or "any library"
        print(f"{entry.name}: {where}{f', over {entry.transport}' if entry.transport else ''}")
        facts = {
            "sets": " ".join(f"{name}={value}" for name, value in entry.env.items()),
            "effect": entry.effect,
            "needs": entry.min_cores_per_rank and f"{entry.min_cores_per_rank} cores for each rank",
            "source": entry.source,
            "run on": entry.run_on or "nothing yet: it rests on its source alone",
        }
        for name, fact in facts.items():
            if fact:
                start = f"  {name:<7} "
                print(textwrap.fill(fact, 100, initial_indent=start, subsequent_indent=" " * 10))
        print()
    return 0


def with_catalogue(prober: Prober, targets: list[Target]) -> Site:
    """The site with the entries that apply and pass a probe. Prints what becomes of each."""
    site = prober.session.site
    libraries = dict(site.libraries)
    for name, target in {target.variant.library.name: target for target in targets}.items():
        own = libraries[name].settings
        if added := _settings_for(target, prober):
            # The first setting is the one with which the report compares the others.
            plain = next((label for label in own if own[label] == Setting()), BASELINE)
            settings = {plain: Setting()} | own | added
            libraries[name] = libraries[name].model_copy(update={"settings": settings})
    return site.model_copy(update={"libraries": libraries})


def _settings_for(target: Target, prober: Prober) -> dict[str, Setting]:
    library, session = target.variant.library, prober.session

    def under(name: str, setting: Setting) -> Target:
        whole = layered(session.site, library.spec, setting)
        variant = library.variant(printed(library.name, name), whole, session.machine)
        return replace(target, variant=variant)

    plain = under(BASELINE, Setting())
    probe = prober.probe(plain)
    if probe.problem:
        print(f"{library.name}: no setting is tried, as it fails without: {probe.problem}")
        return {}
    entries = catalogue.applicable(probe.context["library"], probe.transports)
    known = "" if entries else "; the catalogue has nothing for it"
    print(
        f"Settings for {library.name} ({probe.context['library']}, {probe.transport_text}){known}"
    )
    added = {}
    for entry in entries:
        candidate = under(entry.name, entry.setting)
        if entry.name in library.spec.settings:
            kept, verdict = False, "the site has a setting of this name"
        elif entry.env.items() <= plain.variant.environment.items():
            kept, verdict = False, "left out: the library already runs with it"
        else:
            kept, verdict = _try(candidate, prober)
        print(f"  {candidate.label}: {verdict}", flush=True)
        if kept:
            added[entry.name] = entry.setting
    return added


def _try(candidate: Target, prober: Prober) -> tuple[bool, str]:
    """Whether the site gets it, and why. One that lacks a core gets rows that say so."""
    if lack := candidate.variant.setting.lacks(prober.layout(candidate).cores_per_rank):
        return True, f"left out: {lack}"
    probe = prober.probe(candidate)
    if probe.problem:
        return False, f"left out: {probe.problem}{f' (see {probe.log})' if probe.log else ''}"
    return True, f"ok, latency {units.duration(probe.context['latency_us'])}"


def added_to_run(
    session: Session, targets: list[Target], nodes: int, directory: RunDirectory
) -> tuple[Session, list[Target]]:
    """Probes beside the run directory, which every node sees."""
    folder = directory.path.parent
    folder.mkdir(parents=True, exist_ok=True)
    if session.machine.submits:
        site = _probed_in_allocation(session, nodes, folder)
    else:
        site = with_catalogue(Prober(session, nodes, folder), targets)
    session = session.with_site(site)
    earlier = {target.variant.library.name: target for target in targets}
    targets = []
    for library in session.libraries:
        target = earlier[library.name]
        if target.stopped:
            targets += [replace(target, variant=variant) for variant in library.variants]
        else:
            targets += targets_of(library, target.program)
    return session, targets


def _probed_in_allocation(session: Session, nodes: int, folder: Path) -> Site:
    with tempfile.TemporaryDirectory(prefix=".headway-", dir=folder) as scratch:
        before = Path(scratch, "site.toml")
        after = Path(f"{scratch}.toml")
        before.write_text(files.dumps(session.site), encoding="utf-8")
        check = ["check", f"--site={before}", f"--nodes={nodes}", "--try-settings"]
        slurm.run_in_allocation(session, nodes, [*check, f"--save-site={after}"])
    if not after.exists():
        raise HeadwayError("the probes for --try-settings did not finish, so nothing is submitted")
    site = files.load(Site, after)
    after.unlink()
    return site
