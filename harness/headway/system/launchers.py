"""Launch commands. A launcher is a function from a request to its options."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from headway.system.machine import Layout, Machine, in_slurm_job

#: On a lone host ranks talk through shared memory. These keep the TCP transports, which would open
#: the outside interface, on loopback or out of use. They leave every other transport as it was.
LOOPBACK = {
    "UCX_TLS": "^tcp",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
}
LOOPBACK_OF_OPEN_MPI = {
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
#: Containers run as root, which Open MPI otherwise refuses.
ROOT_FOR_OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
#: How Intel MPI starts ranks in each scheduler's job. Its mpirun script sets this, and its mpiexec,
#: given hosts, would use ssh.
INTEL_BOOTSTRAPS = {"SLURM_JOB_NODELIST": "slurm", "PE_HOSTFILE": "sge", "PBS_NODEFILE": "pbs"}


@dataclass(frozen=True)
class Request:
    layout: Layout
    machine: Machine
    bind: bool
    #: Variables of the launcher's environment that must reach the ranks.
    forward: list[str]
    #: LD_PRELOAD for the ranks alone: a layer must not enter the launcher.
    preload: str
    #: Those of `forward` that the site itself sets, rather than a module or the shell.
    own: Collection[str] = ()

    @property
    def oversubscribed(self) -> bool:
        return self.layout.cores_per_node > self.machine.cores_per_node

    @property
    def binds(self) -> bool:
        """With too few cores, headway-bench does what can be done, and flags its rows."""
        return self.bind and not self.oversubscribed

    def slots(self, per_rank: int = 1) -> str:
        pairs = zip(self.machine.hosts, self.layout.counts(), strict=False)
        return ",".join(f"{host}:{count * per_rank}" for host, count in pairs)

    def host_of_each_rank(self) -> str:
        pairs = zip(self.machine.hosts, self.layout.counts(), strict=False)
        return ",".join(host for host, count in pairs for _ in range(count))


def _hydra_common(request: Request, placement: list[str]) -> list[str]:
    options = ["-n", str(request.layout.ranks)]
    if request.machine.hosts:
        options += placement
    elif request.machine.is_local:
        options += ["-iface", "lo"]
    else:
        options += ["-ppn", str(request.layout.ranks_per_node)]
    if request.preload:
        options += ["-genv", "LD_PRELOAD", request.preload]
    return options


def hydra(request: Request) -> list[str]:
    """MPICH and MVAPICH."""
    options = _hydra_common(request, ["-hosts", request.slots()])
    if request.machine.ssh:
        options += ["-launcher", "ssh", "-launcher-exec", request.machine.ssh]
    if request.binds:
        options += ["-bind-to", f"core:{request.layout.cores_per_rank}"]
    return options


def intel(request: Request) -> list[str]:
    """Intel MPI's Hydra, which has other words for the same things."""
    layout = request.layout
    if layout.even:
        hosts = ",".join(request.machine.hosts[: layout.nodes])
        options = _hydra_common(request, ["-hosts", hosts, "-ppn", str(layout.ranks_per_node)])
    else:
        options = _hydra_common(request, ["-hosts", request.host_of_each_rank(), "-ppn", "1"])
    if request.machine.ssh:
        options += ["-bootstrap", "ssh", "-bootstrap-exec", request.machine.ssh]
    if not request.binds:
        return [*options, "-genv", "I_MPI_PIN", "0"]
    if "I_MPI_PIN_DOMAIN" in request.own:
        return options
    # The default order shares the ranks out between the sockets, and a numeric domain counts
    # hardware threads unless its cell is a core.
    pinning = {"DOMAIN": "core", "ORDER": "compact"}
    if layout.cores_per_rank > 1:
        pinning |= {"DOMAIN": str(layout.cores_per_rank), "CELL": "core"}
    for name, value in pinning.items():
        if f"I_MPI_PIN_{name}" not in request.own:
            options += ["-genv", f"I_MPI_PIN_{name}", value]
    return options


def openmpi(request: Request) -> list[str]:
    """Open MPI 4 and 5. Version 5 passes version 4's name for the ssh agent on to PRRTE."""
    layout = request.layout
    options = ["-n", str(layout.ranks)]
    if request.machine.hosts:
        options += ["-H", request.slots(layout.cores_per_rank)]
    if request.machine.ssh:
        options += ["--mca", "plm_rsh_agent", request.machine.ssh]
    mapping = f"ppr:{layout.ranks_per_node}:node" if layout.even else "slot"
    if request.binds and layout.cores_per_rank > 1:
        mapping += f":PE={layout.cores_per_rank}"
    if request.oversubscribed:
        mapping += ":OVERSUBSCRIBE"
    options += ["--map-by", mapping, "--bind-to", "core" if request.binds else "none"]
    for name in request.forward:
        options += ["-x", name]
    return [*options, "-x", f"LD_PRELOAD={request.preload}"] if request.preload else options


def srun(request: Request) -> list[str]:
    layout = request.layout
    options = [f"--nodes={layout.nodes}", f"--ntasks={layout.ranks}", "--kill-on-bad-exit=1"]
    if layout.even:
        # The second word is for sockets, over which srun would place the ranks round-robin.
        options += [f"--ntasks-per-node={layout.ranks_per_node}", "--distribution=block:block"]
    else:
        places = request.host_of_each_rank()
        options = [*options[1:], "--distribution=arbitrary", f"--nodelist={places}"]
    if request.oversubscribed:
        options.append("--overcommit")
    # An arbitrary distribution takes no word for sockets, so headway-bench binds those ranks.
    if request.binds and layout.even:
        # Without the hint, a CPU is a hardware thread on many clusters.
        options += [f"--cpus-per-task={layout.cores_per_rank}", "--threads-per-core=1"]
    options.append(f"--cpu-bind={'cores' if request.binds and layout.even else 'none'}")
    return [*options, "--export=ALL"]


LAUNCHERS: dict[str, Callable[[Request], list[str]]] = {
    "hydra": hydra,
    "intel": intel,
    "openmpi": openmpi,
    "srun": srun,
}


def from_template(words: list[str], request: Request) -> list[str]:
    """Any other launcher. The placeholders are those of site.PLACEHOLDERS."""
    hosts = ",".join(request.machine.hosts[: request.layout.nodes]) or "localhost"

    def value(match: re.Match[str]) -> str:
        return hosts if match[1] == "hosts" else str(getattr(request.layout, match[1]))

    return [re.sub(r"\{(\w+)\}", value, word) for word in words]


def preloading(launcher: str, request: Request) -> list[str]:
    """Words between the launcher's and the program, where no option does it: srun's --export gives
    way to an LD_PRELOAD that is already set."""
    if not request.preload or launcher not in ("srun", "template"):
        return []
    # Not `env`, which would take a program whose path holds a = for another variable.
    return ["sh", "-c", 'LD_PRELOAD="$0" exec "$@"', request.preload]


def check_hosts(launcher: str, machine: Machine) -> None:
    """Launchers take HOST:SLOTS, so they would cut an IPv6 address short."""
    for host in machine.hosts:
        if ":" in host and launcher != "template":
            raise ValueError(
                f"the launcher cannot take the IPv6 address {host}: give the hosts names, in "
                "/etc/hosts or ~/.ssh/config, or launch with a template"
            )


def beside(mpicc: Path) -> Path:
    """A compiler wrapper's own mpiexec. The one on PATH may be another library's."""
    return mpicc.with_name(mpicc.name.replace("mpicc", "mpiexec"))


def recognise(version: str) -> str | None:
    """The launcher that prints this for --version."""
    kinds = {"Intel(R) MPI": "intel", "HYDRA": "hydra", "OpenRTE": "openmpi", "Open MPI": "openmpi"}
    return next((kind for text, kind in kinds.items() if text in version), None)


def default_variables(launcher: str, machine: Machine, user: str) -> dict[str, str]:
    """Variables to launch with, except where `user`, all that the user set, mentions them."""
    variables = dict(LOOPBACK) if machine.is_local else {}
    if launcher == "openmpi":
        if machine.is_local and not re.search(r"tcp_if_(in|ex)clude", user):
            variables |= LOOPBACK_OF_OPEN_MPI
        if os.geteuid() == 0:
            variables |= ROOT_FOR_OPEN_MPI
    if launcher == "intel" and machine.is_allocated and not machine.ssh:
        bootstraps = [kind for name, kind in INTEL_BOOTSTRAPS.items() if name in os.environ]
        variables |= {"I_MPI_HYDRA_BOOTSTRAP": bootstraps[0]} if bootstraps else {}
    return {name: value for name, value in variables.items() if name not in user}


def slurm_variables(launcher: str, machine: Machine) -> dict[str, str]:
    """Those of Slurm's own variables that must change for a launch to have the whole job."""
    variables: dict[str, str] = {}
    if in_slurm_job() and "SLURM_STEP_ID" in os.environ:
        # Inside `srun --pty`, a new step would wait for the shell's CPUs, and take its binding.
        variables |= {"SLURM_OVERLAP": "1", "SLURM_CPU_BIND": "none"}
    if in_slurm_job() and machine.is_allocated and launcher == "openmpi":
        # Its slots are the job's tasks, which -H can only lower. Allowing it to oversubscribe
        # them would make its ranks yield while they wait.
        variables["SLURM_TASKS_PER_NODE"] = f"{machine.cores_per_node}(x{machine.nodes})"
    return variables
