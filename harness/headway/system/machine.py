"""The hosts and cores at hand, and how ranks are laid out on them."""

import os
import re
import socket
import sys
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from headway.config.site import Site, check_host
from headway.system import slurm_nodes
from headway.system.tools import ask, ask_quietly
from headway_results import HeadwayError, counted
from headway_results.runs import read_text

#: Schedulers other than Slurm, and the variable that names a job's host file.
HOST_FILES = ("PBS_NODEFILE", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE")
#: What may follow a host on its line: Grid Engine's slots, queue and processors, or options.
AFTER_HOST = r"\d+( \S+@\S+( \S+)?)?|(\d+ )?([\w-]+ ?= ?\S+( |$))*"
THREADS_OF_CORE = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
UNATTENDED_SSH = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10")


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
    #: What a Slurm job has of a node that it shares, where cores_per_node is the site's number.
    granted_cores: int | None = None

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
    cores, granted = site.cores_per_node, None
    if site.hosts:
        hosts = list(dict.fromkeys(site.hosts))
    elif in_slurm_job() and not site.hostfile:
        hosts = ask(["scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]]).split()
        # Where Slurm keeps its nodes private, the site's number must do.
        with suppress(HeadwayError) if cores else nullcontext():
            granted = slurm_nodes.cores_of_this_job()
        cores = cores or granted
    elif site.slurm is not None:
        cores = cores or slurm_nodes.cores_of_smallest(site.slurm)
        return Machine([], cores, nodes=None, submits=True)
    elif hostfile:
        hosts = read_hosts(Path(hostfile))
    elif "FLUX_URI" in os.environ:
        return Machine([], cores or _local_cores(), nodes=None)
    else:
        hosts = []
    allocated = bool(hosts) and not (site.hosts or site.hostfile)
    if not cores:
        is_here = allocated or not hosts or any(map(_is_this_host, hosts))
        cores = _local_cores() if is_here else _cores_of(hosts[0], site.ssh)
    nodes = len(hosts) or 1
    return Machine(hosts, cores, nodes, site.ssh, is_allocated=allocated, granted_cores=granted)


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


def _is_this_host(host: str) -> bool:
    name = host.rpartition("@")[2]
    here = ("localhost", "127", "::1", socket.gethostname().partition(".")[0])
    return name.partition(".")[0] in here


def _local_cores() -> int:
    """Physical cores that this process may use."""
    paths = [Path(THREADS_OF_CORE.format(cpu)) for cpu in os.sched_getaffinity(0)]
    return len({path.read_text() if path.exists() else path for path in paths})


def _cores_of(host: str, ssh: str | None) -> int:
    """A login node is seldom like the compute nodes. But a launcher may reach them without ssh."""
    shell = [ssh] if ssh else UNATTENDED_SSH
    printed = ask_quietly([*shell, host, f"cat {THREADS_OF_CORE.format('[0-9]*')}"])
    # The remote shell's start-up files may print other lines.
    if cores := set(re.findall(r"^\d[\d,-]*$", printed, re.MULTILINE)):
        return len(cores)
    here = _local_cores()
    print(
        f"headway: cannot count the cores of {host} through {shell[0]}. If it does not have "
        f"{here}, as this host does, set cores_per_node",
        file=sys.stderr,
    )
    return here
