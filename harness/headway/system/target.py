"""A library under one setting, with its program: something that can be launched."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from headway.system import build
from headway.system.expectation import Expectation
from headway.system.library import Installation, Variant
from headway.system.machine import Layout, Machine
from headway_results import HeadwayError

TUNING = r"(UC[XC]|FI|OMPI_MCA|MPIR_CVAR|MPICH|I_MPI|MV2|MVP|PSM[23]?|HCOLL)_|LD_PRELOAD$"
#: The parts of a fingerprint that may differ between a login node and a job.
NODE_DEPENDENT = ("MPI library", "MPI variables")
#: No cluster's network takes this long over a small message, but a rank that waits for its turn on
#: a core does.
CRIPPLED_US = 1000.0


@dataclass(frozen=True)
class Target:
    variant: Variant
    program: Path
    #: Why it cannot be launched at all, or "".
    stopped: str = ""
    library_path: str | None = None
    #: Rows are merged only while none of these digests changes.
    fingerprint: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.variant.label

    @property
    def is_built(self) -> bool:
        return bool(self.fingerprint)

    @property
    def crippled_above_us(self) -> float:
        return max(CRIPPLED_US, self.variant.setting.max_latency_us or 0)

    def expectation(self, layout: Layout, machine: Machine) -> Expectation:
        """A site's minimums describe its network, or its one host if it has no other."""
        expected = Expectation(layout=layout, library_path=self.library_path, in_order=True)
        if self.variant.packs and layout.cores_per_node <= machine.cores_per_node:
            expected.packed_on = machine.granted_cores or machine.cores_per_node
        if layout.nodes > 1 or machine.is_local:
            expected.max_latency_us = self.variant.setting.max_latency_us
            expected.min_bandwidth_mb_s = self.variant.setting.min_bandwidth_mb_s
        return expected


def targets_of(
    library: Installation, kept: Path | None = None, builds: bool = True
) -> list[Target]:
    """With the program that a run has kept, or a fresh one. A failure stops only this library."""
    try:
        if kept and not kept.exists():
            raise HeadwayError(f"there is no program {kept}: did its build fail?")
        program = kept or (build.build if builds else build.already_built)(library)
        if not program:
            return [Target(variant, Path()) for variant in library.variants]
        return [_target(variant, program) for variant in library.variants]
    except HeadwayError as error:
        return [Target(variant, Path(), stopped=str(error)) for variant in library.variants]


def _tuning(environment: dict[str, str]) -> list[str]:
    """Variables that change what MPI does, but for those that Slurm sets for the launchers."""
    return [
        f"{name}={value}"
        for name, value in sorted(environment.items())
        if re.match(TUNING, name) and not re.search("BOOTSTRAP|slurm", name)
    ]


def _target(variant: Variant, program: Path) -> Target:
    loaded = build.loaded_library(program, variant.environment)
    spec, setting = variant.library.spec, variant.setting
    fingerprint = {
        "program": build.digest(program.read_bytes()),
        "MPI library": build.digest(Path(loaded).read_bytes() if loaded else ""),
        "preloaded layer": build.digest(*(Path(layer).read_bytes() for layer in setting.preload)),
        "env": build.digest(json.dumps(setting.env, sort_keys=True)),
        "MPI variables": build.digest(*_tuning(variant.environment)),
        "launch line": build.digest(json.dumps([spec.template, setting.args, setting.bind])),
        "build": build.digest(json.dumps([spec.prefix, spec.mpicc, spec.modules, spec.make])),
    }
    return Target(variant, program, library_path=loaded, fingerprint=fingerprint)
