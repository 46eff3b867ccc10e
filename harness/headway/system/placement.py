"""Checks, from a launch's context record, on which nodes and sockets its ranks ran."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import Any

from headway.system.machine import Layout

ADVICE = 'Make the launcher pack them in order, or set bind = "none" to take what it gives'


def hosts_by_rank(context: dict[str, Any]) -> list[str]:
    hosts = {thread["rank"]: thread["host"] for thread in context["threads"]}
    return [hosts[rank] for rank in sorted(hosts)]


def unpacked(context: dict[str, Any], layout: Layout, usable_cores: int) -> str:
    """Why the ranks are not in blocks, on as few sockets as hold them, or "".

    A job that has only `usable_cores` of a node may have them on any of its sockets.
    """
    hosts = hosts_by_rank(context)
    if not _in_blocks(hosts):
        return f"the launcher placed the ranks round-robin over the nodes. {ADVICE}"
    sockets_on = defaultdict(list)
    for host, socket in zip(hosts, context.get("rank_sockets", ()), strict=False):
        sockets_on[host].append(socket)
    nodes = context.get("node_hardware", ())
    for (host, sockets), node in zip(sockets_on.items(), nodes, strict=False):
        if not node["sockets"]:
            continue
        reach = len(sockets) * layout.cores_per_rank + max(node["cores"] - usable_cores, 0)
        enough = math.ceil(reach * node["sockets"] / node["cores"])
        if len(set(sockets)) > enough or not _in_blocks(sockets):
            return f"the launcher spread the ranks of {host} over its sockets. {ADVICE}"
    return ""


def _in_blocks(places: Sequence[Hashable]) -> bool:
    return len(list(groupby(places))) == len(set(places))
