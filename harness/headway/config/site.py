"""Site files: where to measure, and with which MPI libraries."""

import ipaddress
import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from headway.config.files import (
    Count,
    Counts,
    FilePath,
    Line,
    Program,
    Seconds,
    Table,
    Text,
    listed,
    one_of,
)
from headway_results import HeadwayError, counted, suggestion
from headway_results.schema import printed

PLACEHOLDERS = ("ranks", "nodes", "ranks_per_node", "cores_per_rank", "hosts")


def _variables(table: Any) -> Any:
    """Lets `NAME = 1` stand for `NAME = "1"`."""
    if not isinstance(table, dict):
        return table
    for name in table:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not the name of a variable")
    return {
        name: str(int(value)) if isinstance(value, int) else value for name, value in table.items()
    }


def _words(value: Any) -> Any:
    """Lets one string stand for its words, quoted as in a shell."""
    if isinstance(value, list):
        return [str(word) if type(word) is int else word for word in value]
    return shlex.split(value) if isinstance(value, str) else value


def _placeholders(words: list[str]) -> list[str]:
    for name in re.findall(r"\{(\w*)\}", " ".join(words)):
        if name not in PLACEHOLDERS:
            raise ValueError(f"unknown placeholder {{{name}}}; {suggestion(name, PLACEHOLDERS)}")
    return words


def _label(text: str) -> str:
    if not text or text != text.strip():
        raise ValueError("a name cannot be empty, nor start or end with a space")
    return text


def check_host(name: str) -> str:
    if ":" in name:
        try:
            return str(ipaddress.IPv6Address(name))
        except ValueError as error:
            raise ValueError(f"{name!r} is not a host name, nor an IPv6 address") from error
    if not re.fullmatch(r"\w[\w.@-]*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a host name")
    return name


def _slurm_time(text: str) -> str:
    if not re.fullmatch(r"(\d+-)?\d+:\d\d:\d\d", text):
        raise ValueError(f'{text!r} is not a time limit such as "2:00:00" or "1-12:00:00"')
    return text


Variables = Annotated[dict[str, Line], BeforeValidator(_variables)]
Words = Annotated[list[Text], BeforeValidator(_words)]
Label = Annotated[Line, AfterValidator(_label)]
Binding = Annotated[str, one_of("core", "none")]
Positive = Annotated[float, Field(gt=0)]


class Setting(Table):
    """What can change from launch to launch with no new build."""

    env: Variables = Field(default={})
    args: Words = Field(default=[])
    preload: Annotated[list[FilePath], BeforeValidator(listed)] = Field(default=[])
    bind: Binding | None = None
    max_latency_us: Positive | None = None
    min_bandwidth_mb_s: Positive | None = None
    min_cores_per_rank: Count | None = None

    def lacks(self, cores_per_rank: int) -> str:
        """Why ranks with so many cores cannot run under this setting, or ""."""
        needed = self.min_cores_per_rank or 1
        if cores_per_rank >= needed:
            return ""
        spare = counted(needed - 1, "spare core")
        return f"needs {spare} for each rank, and has {cores_per_rank - 1 or 'none'}"


class Library(Setting):
    prefix: FilePath | None = None
    mpicc: Program | None = None
    mpiexec: Program | None = None
    launcher: Annotated[str, one_of("hydra", "intel", "openmpi", "srun")] | None = None
    template: Annotated[Words, AfterValidator(_placeholders), Field(min_length=1)] | None = None
    modules: Words = Field(default=[])
    source: FilePath | None = None
    make: Variables = Field(default={})
    bench: FilePath | None = None
    settings: dict[Label, Setting] = Field(default={})

    @model_validator(mode="after")
    def _one_launcher(self) -> "Library":
        if self.template and (self.launcher or self.mpiexec):
            raise ValueError("template is the whole launch command: drop launcher and mpiexec")
        return self


class Slurm(Table):
    partition: Text | None = None
    account: Text | None = None
    qos: Text | None = None
    constraint: Text | None = None
    time: Annotated[Text, AfterValidator(_slurm_time)] | None = None
    options: Words = Field(default=["--exclusive"])


class Site(Setting):
    hosts: Annotated[list[Annotated[Text, AfterValidator(check_host)]], BeforeValidator(listed)] = (
        Field(default=[])
    )
    hostfile: FilePath | None = None
    ssh: Program | None = None
    nodes: Counts | None = None
    cores_per_node: Count | None = None
    cores_per_rank: Count | None = None
    start_timeout: Seconds = 60.0
    slurm: Slurm | None = None
    libraries: dict[Label, Library] = Field(default={})

    @model_validator(mode="after")
    def _one_source_of_hosts(self) -> "Site":
        if sum((bool(self.hosts), bool(self.hostfile), self.slurm is not None)) > 1:
            raise ValueError("give only one of hosts, hostfile and [slurm]")
        return self

    def labels(self) -> list[str]:
        return [label for name in self.libraries for label in self.variants(name)]

    def inherit_from(self, earlier: "Site") -> None:
        """Takes over its cores for each rank and its libraries' settings, where we name none."""
        self.cores_per_rank = self.cores_per_rank or earlier.cores_per_rank
        for name in self.libraries.keys() & earlier.libraries.keys():
            library = self.libraries[name]
            library.settings = earlier.libraries[name].settings | library.settings

    def choose(self, chosen: list[str]) -> None:
        """Keeps these: a library with all its settings, or one setting by its printed name."""
        valid = list(dict.fromkeys([*self.libraries, *self.labels()]))
        for name in chosen:
            if name not in valid:
                raise HeadwayError(f"no library '{name}'; {suggestion(name, valid)}")
        kept = {}
        for name, library in self.libraries.items():
            settings = {k: v for k, v in library.settings.items() if printed(name, k) in chosen}
            if name in chosen or settings:
                only = {} if name in chosen else {"settings": settings}
                kept[name] = library.model_copy(update=only)
        self.libraries = kept

    def settings_by_label(self) -> dict[str, str]:
        return {
            printed(name, setting): setting
            for name, library in self.libraries.items()
            for setting in library.settings
        }

    def variants(self, name: str) -> dict[str, Setting]:
        """A library under each of its settings, by label."""
        library = self.libraries[name]
        if not library.settings:
            return {name: layered(self, library)}
        return {
            printed(name, label): layered(self, library, setting)
            for label, setting in library.settings.items()
        }

    def all_variants(self) -> dict[str, Setting]:
        return {k: v for name in self.libraries for k, v in self.variants(name).items()}


def layered(*layers: Setting) -> Setting:
    """The innermost table, which comes last, wins."""
    merged = Setting()
    for layer in layers:
        merged = Setting.model_construct(
            env=merged.env | layer.env,
            args=merged.args + layer.args,
            preload=merged.preload + layer.preload,
            bind=layer.bind or merged.bind,
            max_latency_us=layer.max_latency_us or merged.max_latency_us,
            min_bandwidth_mb_s=layer.min_bandwidth_mb_s or merged.min_bandwidth_mb_s,
            min_cores_per_rank=layer.min_cores_per_rank or merged.min_cores_per_rank,
        )
    return merged
