"""Makes a library name its transport, and reads the answer from its output."""

import re
from typing import Any

VERBOSE = {
    "UCX_LOG_LEVEL": "info",
    "I_MPI_DEBUG": "2",
    "MPIR_CVAR_DEBUG_SUMMARY": "1",
    "MPICH_ENV_DISPLAY": "1",
    "MPICH_OFI_VERBOSE": "1",
    "OMPI_MCA_bml_base_verbose": "100",
    "OMPI_MCA_btl_base_verbose": "100",
    "OMPI_MCA_mtl_base_verbose": "100",
    "OMPI_MCA_opal_common_ofi_verbose": "1",
}
PATTERNS = {
    "UCX": r"\btag\((?!self)([^)]*)\)",
    "libfabric": r"(?:libfabric provider:|mtl:ofi:prov(?:ider)?:|Using provider:?"
    r"|MPICH_OFI_USE_PROVIDER +=) ([\w;]+)",
    "btl": r"Using (?!self)(\w+) btl for send",
}


def transports(output: str, context: dict[str, Any]) -> list[str]:
    """What carried a launch's ping-pong, as far as the library says."""
    if context["latency_path"] == "on-node" and _has_own_shared_memory(context["library_version"]):
        return ["shared memory"]
    return [
        f"{layer} {name}"
        for layer, pattern in PATTERNS.items()
        for name in dict.fromkeys(re.findall(pattern, output))
    ]


def _has_own_shared_memory(version: str) -> bool:
    """The MPICH family starts its network layer on one node too, and then goes around it. An MPICH
    that was built for UCX alone does not, unless it was configured to."""
    if re.search(r"Device:\s+ch4:ucx\s*$", version, re.MULTILINE):
        return bool(re.search("--with-ch4-shmmods=(?!no|auto)", version))
    return "Open MPI" not in version
