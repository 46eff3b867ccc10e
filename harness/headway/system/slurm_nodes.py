"""How many physical cores Slurm lets a job use on a node."""

import math
import os
import re
from dataclasses import dataclass

from headway.config.site import Slurm
from headway.system.tools import ask
from headway_results import HeadwayError


@dataclass(frozen=True)
class Node:
    #: Without those that Slurm keeps for the system, its specialised cores.
    cores: int
    threads_per_core: int
    features: set[str]


def cores_of_smallest(slurm: Slurm) -> int:
    """Of the nodes that a job with this partition and constraint may get."""
    selection = [f"--partition={slurm.partition}"] if slurm.partition else []
    rows = [line.split() for line in ask(["sinfo", "-hN", "-o", "%N %P", *selection]).splitlines()]
    if not selection:
        rows = [row for row in rows if row[1].endswith("*")] or rows
    if not rows:
        raise HeadwayError(f"sinfo {' '.join(selection)} lists no node: check slurm.partition")
    known = _nodes()
    nodes = [known[name] for name, _ in rows if name in known]
    chosen = [node for node in nodes if may_satisfy(slurm.constraint or "", node.features)]
    if not chosen:
        raise HeadwayError(f"no node of the partition meets slurm.constraint, {slurm.constraint}")
    return min(node.cores for node in chosen)


def cores_of_this_job() -> int:
    """The fewest that it has on any node.

    SLURM_JOB_CPUS_PER_NODE counts threads or cores, by the cluster's and the job's options. The
    job's CPU_IDs always list every thread of its cores.
    """
    nodes = _nodes(os.environ["SLURM_JOB_NODELIST"]).values()
    threads = max(node.threads_per_core for node in nodes)
    job = ask(["scontrol", "--details", "show", "job", os.environ["SLURM_JOB_ID"]])
    granted = [math.ceil(_count(ids) / threads) for ids in re.findall(r" CPU_IDs=(\S+)", job)]
    return min([*(node.cores for node in nodes), *granted])


def may_satisfy(constraint: str, features: set[str]) -> bool:
    """Whether a job with this --constraint may get a node with these features."""
    # With a count, as in "gpu*2", the job's other nodes can be any.
    if not constraint or "*" in constraint:
        return True
    text = re.sub(r"[^&,|()[\]\s]+", lambda name: str(int(name[0] in features)), constraint)
    groups = 1
    while groups:
        text, groups = re.subn(r"[([]([^()[\]]*)[])]", lambda it: str(int(_holds(it[1]))), text)
    return _holds(text)


def _holds(flat: str) -> bool:
    return any("0" not in alternative for alternative in flat.split("|"))


def _nodes(*names: str) -> dict[str, Node]:
    # Without --all, Slurm leaves out the nodes of hidden partitions.
    shown = ask(["scontrol", "--all", "--oneliner", "show", "nodes", *names])
    nodes = {}
    for line in re.findall(r"^NodeName=.*", shown, re.MULTILINE):
        # The first of each key counts: free text, such as a reason, comes later in the line.
        keys = dict(reversed(re.findall(r"(\w+)=(\S*)", line)))
        threads = int(keys["ThreadsPerCore"])
        kept_cpus = _count(keys.get("CPUSpecList", ""))
        kept = int(keys.get("CoreSpecCount", 0)) or math.ceil(kept_cpus / threads)
        cores = int(keys["Sockets"]) * int(keys["CoresPerSocket"]) - kept
        nodes[keys["NodeName"]] = Node(cores, threads, set(keys["AvailableFeatures"].split(",")))
    if not nodes:
        raise HeadwayError("scontrol shows no node, so set cores_per_node")
    return nodes


def _count(ids: str) -> int:
    """Of a list such as 0-5,8."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", ids)
    return sum(int(last or first) - int(first) + 1 for first, last in ranges)
