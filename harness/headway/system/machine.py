"""The hosts and cores at hand, and how ranks are laid out on them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from headway.config.site import Site, check_host
from headway.system.tools import ask
from headway_results import HeadwayError, counted
from headway_results.runs import read_text

#: Schedulers other than Slurm, and the variable that names a job's host file.
HOST_FILES = ("PBS_NODEFILE", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE")
#: What may follow a host on its line: Grid Engine's slots, queue and processors, or options.
AFTER_HOST = r"\d+( \S+@\S+( \S+)?)?|(\d+ )?([\w-]+ ?= ?\S+( |$))*"


class Layout(NamedTuple):
    nodes: int
    ranks: int
    cores_per_rank: int = 1

    def counts(self) -> list[int]:
        """Ranks on each node. The last nodes take the remainder, so that of three ranks on two
        nodes rank 0, a one-sided origin, is alone."""
        each, extra = divmod(self.ranks, self.nodes)
        return [each] * (self.nodes - extra) + [each + 1] * extra

    @property
    def ranks_per_node(self) -> int:
        return -(-self.ranks // self.nodes)

    @property
    def cores_per_node(self) -> int:
        return self.ranks_per_node * self.cores_per_rank

    @property
    def even(self) -> bool:
        return self.ranks % self.nodes == 0

    def __str__(self) -> str:
        cores = f", {self.cores_per_rank} cores each" if self.cores_per_rank > 1 else ""
        return f"{counted(self.ranks, 'rank')} on {counted(self.nodes, 'node')}{cores}"


@dataclass(frozen=True)
class Machine:
    #: Empty for this host alone, and where a scheduler will choose them.
    hosts: list[str]
    cores_per_node: int
    #: None where a scheduler will provide as many as are asked for.
    nodes: int | None
    ssh: str | None = None
    #: Launches are made by batch jobs that are yet to be submitted.
    submits: bool = False
    #: The hosts are those of a scheduler's job.
    is_allocated: bool = False

    @property
    def is_local(self) -> bool:
        return not self.hosts and self.nodes == 1

    def lacks(self, layout: Layout) -> str:
        """Why the layout cannot be launched here, or ""."""
        if self.nodes is not None and layout.nodes > self.nodes:
            return f"needs {layout.nodes} nodes, and this site has {self.nodes}"
        if layout.ranks < layout.nodes:
            return f"{counted(layout.ranks, 'rank')} cannot fill {layout.nodes} nodes"
        if layout.cores_per_rank > 1 and layout.cores_per_node > self.cores_per_node:
            return f"needs {layout.cores_per_node} cores on a node, which has {self.cores_per_node}"
        if layout.cores_per_rank > 1 and not layout.even:
            return "cores_per_rank needs the same number of ranks on every node"
        return ""

    def widened(self, layout: Layout, cores_per_rank: int) -> Layout:
        """With so many cores for each rank, if the nodes have room."""
        wider = layout._replace(cores_per_rank=cores_per_rank)
        return layout if self.lacks(wider) else wider


def in_slurm_job() -> bool:
    return "SLURM_JOB_NODELIST" in os.environ


def detect_machine(site: Site) -> Machine:
    """What the site names; else the allocation that we are in; else this host."""
    hostfile = site.hostfile or next(filter(None, map(os.environ.get, HOST_FILES)), None)
    cores = site.cores_per_node
    if site.hosts:
        hosts = list(dict.fromkeys(site.hosts))
    elif in_slurm_job() and not site.hostfile:
        names = os.environ["SLURM_JOB_NODELIST"]
        hosts = ask(["scontrol", "show", "hostnames", names]).split()
        granted = re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_JOB_CPUS_PER_NODE", ""))
        cores = cores or min([_slurm_cores(f"--nodes={names}"), *map(int, granted)])
    elif site.slurm is not None:
        where = [f"--partition={site.slurm.partition}"] if site.slurm.partition else []
        return Machine([], cores or _slurm_cores(*where), nodes=None, submits=True)
    elif hostfile:
        hosts = read_hosts(Path(hostfile))
    elif "FLUX_URI" in os.environ:
        return Machine([], cores or _local_cores(), nodes=None)
    else:
        hosts = []
    allocated = bool(hosts) and not (site.hosts or site.hostfile)
    cores = cores or _local_cores()
    return Machine(hosts, cores, nodes=len(hosts) or 1, ssh=site.ssh, is_allocated=allocated)


def read_hosts(path: Path) -> list[str]:
    """The hosts of a Hydra, Open MPI, PBS, LSF or Grid Engine host file, each once.

    Slot counts are passed over: the sweep says how many ranks a node gets.
    """
    hosts = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        try:
            hosts.append(_host(words[0]))
            if not re.fullmatch(AFTER_HOST, rest := " ".join(words[1:])):
                raise ValueError(f"{rest!r} is not a slot count")
        except ValueError as error:
            raise HeadwayError(f"{path}, line {number}: {error}; write one host a line") from error
    if not hosts:
        raise HeadwayError(f"{path} names no host")
    return list(dict.fromkeys(hosts))


def _host(word: str) -> str:
    """Without its slot count. Beside an IPv6 address, a count needs the address in brackets."""
    match = re.fullmatch(r"(?:\[([^]]*)\]|([^:]*))(?::\d+)?(?::\w+=[^:,]*)*", word)
    return check_host(match[1] or match[2] or word) if match else check_host(word)


def _local_cores() -> int:
    """Physical cores that this process may use."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    paths = [Path(topology.format(cpu)) for cpu in os.sched_getaffinity(0)]
    return len({path.read_text() if path.exists() else path for path in paths})


def _slurm_cores(*selection: str) -> int:
    """Physical cores of the smallest node: of the default partition, unless others are chosen."""
    rows = [
        line.split() for line in ask(["sinfo", "-hNe", "-o", "%P %X %Y", *selection]).splitlines()
    ]
    chosen = rows if selection else [row for row in rows if row[0].endswith("*")] or rows
    if not chosen:
        raise HeadwayError(f"sinfo {' '.join(selection)} lists no node: check slurm.partition")
    return min(int(sockets) * int(cores) for _, sockets, cores in chosen)
