"""`headway check`: builds for each library and makes one short launch, to see what it gets."""

import argparse
from pathlib import Path

from headway.config import files
from headway.running import settings
from headway.running.probe import Probe, Prober
from headway.system import build, slurm
from headway.system.library import Installation
from headway.system.session import open_session, site_path
from headway.system.target import Target, targets_of
from headway_results import HeadwayError, units


def main(options: argparse.Namespace) -> int:
    saved = options.save_site
    if saved and (saved.exists() or not saved.parent.is_dir()):
        raise HeadwayError(f"--save-site: {saved} must be a new file in a folder that exists")
    session = open_session(site_path(options.site), options.library)
    nodes = options.nodes or min(2, max(session.nodes))
    prober = Prober(session, nodes, saved.absolute().parent if saved else Path.cwd())
    targets = [target for library in session.libraries for target in targets_of(library)]
    recorders = {library.name: _recorder(library) for library in session.libraries}
    if session.machine.submits:
        # The builds above are kept, so the allocation is spent on the probes alone.
        again = ["check", f"--site={options.site}", f"--nodes={nodes}"]
        again += [f"--library={name}" for name in options.library or ()]
        again += ["--try-settings"] * options.try_settings
        again += [f"--save-site={saved}"] if saved else []
        return slurm.run_in_allocation(session, nodes, again)
    passed = [_check(target, prober) for target in targets]
    for name, recorder in recorders.items():
        print(f"headway-exec for {name}: {recorder}")
    site = settings.with_catalogue(prober, targets) if options.try_settings else session.site
    if saved:
        saved.write_text(files.dumps(site), encoding="utf-8")
    return int(not all(passed))


def _recorder(library: Installation) -> str:
    """Its path, or why there is none. The benchmarks do not need it."""
    try:
        files = build.build_exec(library)
    except HeadwayError as error:
        return f"none: {error}"
    return str(files[-1]) if files else "none beside the site's `bench`"


def _check(target: Target, prober: Prober) -> bool:
    layout, variant = prober.layout(target), target.variant
    if lack := variant.setting.lacks(layout.cores_per_rank):
        print(f"{target.label}: left out: {lack}")
        return True
    probe = prober.probe(target)
    facts = _facts(probe) if probe.context else {}
    if not target.stopped:
        facts["launch"] = variant.shell_line(variant.launch_command(layout, prober.session.machine))
    if probe.log:
        facts["log"] = str(probe.log)
    print(f"{target.label}: {f'FAILED: {probe.problem}' if probe.problem else 'ok'}")
    for name, fact in facts.items():
        print(f"  {name:<13} {fact}", flush=True)
    return not probe.problem


def _facts(probe: Probe) -> dict[str, str]:
    context = probe.context
    ranks = {thread["rank"]: thread for thread in reversed(context["threads"])}
    binding = [
        f"rank {rank} on {ranks[rank]['host']}:{ranks[rank]['cores']}" for rank in sorted(ranks)
    ]
    shared = " (ranks share a core: rows will be flagged)" if context["shared_cores"] else ""
    return {
        "library": f"{context['library']} ({context['library_path']})",
        "latency": f"{units.duration(context['latency_us'])}, {context['latency_path']}",
        "bandwidth": f"{context['bandwidth_mb_s']:,.0f} MB/s",
        "binding": ", ".join(binding[:8]) + shared,
        "thread level": context["thread_level"],
        "transport": probe.transport_text,
    }
