"""Checks, from a launch's context record, that the launch is the one that was asked for."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from headway.system import placement
from headway.system.machine import Layout

#: The families of network adapters that MPI uses directly. Their numbers, and the names of other
#: interfaces, differ between nodes of one kind.
FABRICS = r"mlx\d|hfi|qib|cxi|efa|rdmap|bnxt_re|[ie]rdma|ibp|roce|opap"


def hardware_of(node: dict[str, Any]) -> dict[str, str]:
    """What tells one kind of node from another. A context describes rank 0's."""
    matches = [re.match(FABRICS, name) for name in node.get("network_devices", ())]
    fabrics = sorted({match[0] for match in matches if match})
    return {"CPU": node.get("cpu", ""), "network adapter": ", ".join(fabrics) or "none"}


def mix_of(context: dict[str, Any]) -> dict[str, str]:
    """How many of a launch's nodes are of each kind. Empty if its program did not record them."""
    kinds = Counter(
        "{CPU} (network adapter: {network adapter})".format_map(hardware_of(node))
        for node in context.get("node_hardware", ())
    )
    mix = " and ".join(f"{count} of {kind}" for kind, count in sorted(kinds.items()))
    return {"mix of nodes": mix} if mix else {}


class Expectation(BaseModel):
    layout: Layout
    library_path: str | None = None
    #: The file that the context's path led to when the launch ended. A link may be moved later.
    loaded_library: str | None = None
    max_latency_us: float | None = None
    min_bandwidth_mb_s: float | None = None
    crippled_above_us: float | None = None
    #: That of the run's earlier rows, as `hardware_of` and `mix_of` give it.
    hardware: dict[str, str] = {}
    #: Whether the nodes must have their numbers of ranks in the layout's order. Stored launches
    #: are judged again whenever they are read, by what was asked of them then.
    in_order: bool = False
    #: The cores of a node that the launch may use, if its ranks must be packed on them.
    packed_on: int | None = None

    def mismatch(self, context: dict[str, Any]) -> str:
        """Why the launch's rows must not be used, or ""."""
        checks = (self.other_hardware, self._misplaced, self.wrong_library)
        reasons = (check(context) for check in (*checks, self.crippled, self._slow))
        return next(filter(None, reasons), "")

    def crippled(self, context: dict[str, Any]) -> str:
        latency, limit = context["latency_us"], self.crippled_above_us
        if not (limit and latency) or latency <= limit or context["shared_cores"]:
            return ""
        return (
            f"crippled: a small message takes {latency / 1000:.3g} ms. If a progress thread "
            "shares its rank's core, set min_cores_per_rank = 2; to measure it as it is, raise "
            "max_latency_us"
        )

    def other_hardware(self, context: dict[str, Any]) -> str:
        now = hardware_of(context) | mix_of(context)
        differences = (
            f"its {part} is {now[part]}, where the run's was {then}"
            for part, then in self.hardware.items()
            if now.get(part, then) != then
        )
        return next(differences, "")

    def _misplaced(self, context: dict[str, Any]) -> str:
        got = Layout(context["nodes"], context["ranks"])
        if got[:2] != self.layout[:2]:
            return f"asked for {Layout(*self.layout[:2])}, but the launcher gave {got}"
        hosts = placement.hosts_by_rank(context)
        if len(hosts) != got.ranks:
            return ""
        counts = list(Counter(hosts).values())
        if (counts if self.in_order else sorted(counts)) != got.counts():
            return f"asked for {got.counts()} ranks on the nodes, but the launcher gave {counts}"
        return placement.unpacked(context, self.layout, self.packed_on) if self.packed_on else ""

    def wrong_library(self, context: dict[str, Any]) -> str:
        loaded, wanted = context["library_path"], self.library_path
        if not (loaded and wanted):
            return ""
        if (found := self.loaded_library or os.path.realpath(loaded)) == wanted:
            return ""
        # After an upgrade the link leads to a new file, but earlier launches were as expected.
        upgraded = not os.path.exists(wanted) and Path(found).parent == Path(wanted).parent
        return "" if upgraded else f"the ranks loaded {loaded}, not {wanted}"

    def _slow(self, context: dict[str, Any]) -> str:
        latency, bandwidth = context["latency_us"], context["bandwidth_mb_s"]
        # Ranks that take turns on a core say nothing about the network.
        if latency is None or context["shared_cores"]:
            return ""
        advice = "has the library fallen back to TCP?"
        if self.max_latency_us and latency > self.max_latency_us:
            return f"latency is {latency:.3g} us, over max_latency_us: {advice}"
        if self.min_bandwidth_mb_s and bandwidth < self.min_bandwidth_mb_s:
            return f"bandwidth is {bandwidth:.0f} MB/s, under min_bandwidth_mb_s: {advice}"
        return ""


def read_context(path: Path) -> dict[str, Any] | None:
    """None until the whole record is there."""
    try:
        context: dict[str, Any] = json.loads(path.read_text(encoding="utf-8", errors="replace"))
    except (FileNotFoundError, json.JSONDecodeError):
        return None
    return context
