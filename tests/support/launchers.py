"""Launch lines that keep a test's traffic on shared memory, loopback or a test network."""

import os
from pathlib import Path

from support.process import ROOT

TWO_HOSTS = ROOT / "scripts" / "two-hosts"
HOP = "/run/two-hosts/hop"
CORES = len(os.sched_getaffinity(0))
GUEST_CORES = 2


def family_of(version_text):
    """Name a launcher's kind, from what its --version prints."""
    if "Intel" in version_text:
        return "intel"
    if "HYDRA" in version_text:
        return "hydra"
    if "OpenRTE" in version_text or "(Open MPI) 4." in version_text:
        return "openmpi4"
    return "openmpi5" if "Open MPI" in version_text else "other"


def oversubscribed(layout, cores=CORES):
    return max(layout) > cores // len(layout)


def launch_line(family, mpiexec, layout, rate=None):
    """The words before the program. `layout` holds the ranks of each host, one host or two."""
    settings, options = _FAMILIES[family](mpiexec, layout)
    network = [TWO_HOSTS, *(["--rate", rate] if rate else [])] if len(layout) == 2 else []
    return [*network, "env", *settings, mpiexec, *options, "-n", sum(layout)]


def helper_layers(family, layout):
    """The files of tests/layers that this launch needs preloaded."""
    needed = {
        "hydra": {"yield": oversubscribed(layout), "no_disconnect": len(layout) == 2},
        "mpich-rdma": {"yield": oversubscribed(layout, GUEST_CORES), "no_disconnect": True},
        "openmpi-rdma": {"nodes": True, "no_disconnect": True},
    }
    return [name for name, wanted in needed.get(family, {}).items() if wanted]


def _hosts(layout):
    return f"a:{layout[0]},b:{layout[1]}"


def _hydra(_mpiexec, layout):
    if len(layout) == 1:
        settings = ["UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"]
        return settings, ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
    options = ["-launcher", "ssh", "-launcher-exec", HOP, "-hosts", _hosts(layout)]
    return ["UCX_TLS=tcp,self", "FI_PROVIDER=tcp"], options


def _intel(_mpiexec, layout):
    settings = ["I_MPI_PIN=0", "FI_PROVIDER=tcp"]
    if oversubscribed(layout):
        settings.append("I_MPI_THREAD_YIELD=2")
    if len(layout) == 1:
        options = ["-bootstrap", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
        return [*settings, "I_MPI_FABRICS=shm"], options
    hosts = ",".join(["a"] * layout[0] + ["b"] * layout[1])
    return settings, ["-bootstrap", "ssh", "-bootstrap-exec", HOP, "-hosts", hosts, "-ppn", 1]


def _open_mpi(layout, cores=CORES, pml="ob1", **parameters):
    parameters |= {"pml": pml, "mpi_yield_when_idle": int(oversubscribed(layout, cores))}
    # Without this, every launch that fails spends two seconds between signals to its ranks.
    parameters["odls_base_sigkill_timeout"] = 0
    settings = ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    settings += [f"OMPI_MCA_{name}={value}" for name, value in parameters.items()]
    hosts = _hosts(layout) if len(layout) == 2 else f"localhost:{layout[0]}"
    return settings, ["--oversubscribe", "--bind-to", "none", "-H", hosts]


def _open_mpi_4(_mpiexec, layout):
    if len(layout) == 1:
        return _open_mpi(layout, btl="self,vader", osc="^ucx", oob_tcp_if_include="lo")
    return _open_mpi(layout, btl="self,vader,tcp", osc="sm,pt2pt", plm_rsh_agent=HOP)


def _open_mpi_5(mpiexec, layout):
    if len(layout) == 1:
        return _open_mpi(layout, btl="self,sm", osc="^ucx")
    settings, options = _open_mpi(layout, btl="self,sm,tcp", osc="^ucx")
    prefix = Path(mpiexec).parents[1]
    return settings, [*options, "--prefix", prefix, "--prtemca", "plm_ssh_agent", HOP]


# The next two are for scripts/soft-roce. Half of the ranks form each of two nodes. Each node is
# bound to a core, since both would otherwise pick the first.
_VERBS = ["UCX_TLS=rc_v,ud_v,self", "UCX_IB_GID_INDEX=1"]


def _open_mpi_over_verbs(_mpiexec, layout):
    ucx = {"opal_common_ucx_tls": "any", "opal_common_ucx_devices": "any"}
    settings, _ = _open_mpi(layout, GUEST_CORES, pml="ucx", osc="ucx", btl="self", **ucx)
    # UCX's default fence breaks the connection on this device: see docs/library-faults.md.
    settings += ["UCX_FENCE_MODE=weak", f"RANKS_PER_NODE={layout[0] // 2}"]
    places = ["-H", f"localhost:{layout[0]}", "--map-by", "core:oversubscribe", "--rank-by", "fill"]
    return settings + _VERBS, [*places, "--bind-to", "core:overload-allowed"]


def _mpich_over_verbs(mpiexec, layout):
    names = ["CH4_NETMOD=ucx", "NUM_CLIQUES=2", "CLIQUES_BY_BLOCK=1"]
    cores = ",".join(str(2 * rank // layout[0]) for rank in range(layout[0]))
    options = [*_hydra(mpiexec, layout)[1], "-bind-to", f"user:{cores}"]
    return [f"MPIR_CVAR_{name}" for name in names] + _VERBS, options


_FAMILIES = {
    "hydra": _hydra,
    "intel": _intel,
    "openmpi4": _open_mpi_4,
    "openmpi5": _open_mpi_5,
    "openmpi-rdma": _open_mpi_over_verbs,
    "mpich-rdma": _mpich_over_verbs,
    "other": lambda _mpiexec, _layout: ([], []),
}
