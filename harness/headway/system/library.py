"""Turns a site's description of an MPI library into programs and an environment."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from headway.config.files import expand
from headway.config.site import Library, Setting, Site
from headway.system import launchers
from headway.system.machine import Layout, Machine
from headway.system.tools import ask, ask_quietly
from headway_results import HeadwayError

#: Run by bash with a script to source (or "") and the modules to load. Names travel as arguments,
#: so the shell never reads them as code. Lmod and Environment Modules both set MODULESHOME.
PRINT_ENVIRONMENT = """
script=$1 modules=("${@:2}")
set --
if ((${#modules[@]})); then
  type module >/dev/null 2>&1 || . "${MODULESHOME:?there is no module command}/init/bash" || exit
  module load "${modules[@]}" >&2 || exit
fi
[[ -z $script ]] || . "$script" >&2 || exit
exec env -0
"""
SHELL_OWN = ("_", "SHLVL", "PWD", "OLDPWD")
#: Through ssh, Open MPI passes on only its own variables. These of the user's shell tune it too.
FORWARDED = r"LD_LIBRARY_PATH|LD_PRELOAD|(UC[XC]|FI|PSM[23]?|HCOLL)_\w+"


@dataclass(frozen=True)
class Variant:
    """A library under one of its settings: what results call a `library`."""

    label: str
    setting: Setting
    library: "Installation"
    #: What the launcher gets on top of the library's environment.
    variables: dict[str, str]

    @property
    def environment(self) -> dict[str, str]:
        return self.library.environment | self.variables

    @property
    def packs(self) -> bool:
        """Whether ranks are to be packed in order, rather than where the user puts them."""
        pinning = {"I_MPI_PIN_DOMAIN", "I_MPI_PIN_ORDER"} & self.setting.env.keys()
        pins_itself = pinning and self.library.launcher in ("intel", "template")
        return self.setting.bind != "none" and not pins_itself

    def launch_command(self, layout: Layout, machine: Machine, *forward: str) -> list[str]:
        """The words before the program."""
        library = self.library
        loaded = [
            name
            for name, value in library.environment.items()
            if os.environ.get(name) != value and re.fullmatch(r"[A-Za-z]\w*", name)
        ]
        inherited = [name for name in os.environ if re.fullmatch(FORWARDED, name)]
        names = {*loaded, *inherited, *self.setting.env, *forward}
        layers = self.setting.preload
        if layers:
            # What is preloaded already stays, so that the layers are the only difference.
            layers = [*layers, *self.environment.get("LD_PRELOAD", "").split()]
            names.discard("LD_PRELOAD")
        request = launchers.Request(
            layout,
            machine,
            bind=self.setting.bind != "none",
            forward=sorted(names),
            preload=":".join(layers),
            own=self.setting.env,
        )
        if library.spec.template:
            words = launchers.from_template(library.spec.template + self.setting.args, request)
        else:
            options = launchers.LAUNCHERS[library.launcher](request)
            words = [library.mpiexec, *options, *self.setting.args]
        return words + launchers.preloading(library.launcher, request)

    def users_line(self, layout: Layout, machine: Machine) -> str:
        """What goes before a user's own program, in a later job that will have other hosts."""
        if machine.is_allocated and layout.even:
            machine = replace(machine, hosts=[], nodes=None)
        own = {
            name: value
            for name, value in self.variables.items()
            if name in self.setting.env or not name.startswith("SLURM_")
        }
        return replace(self, variables=own).shell_line(self.launch_command(layout, machine))

    def shell_line(self, command: list[str]) -> str:
        """The command as a user would type it, with its modules and variables."""
        spec = self.library.spec
        steps = [["module", "load", *spec.modules]] if spec.modules else []
        steps += [[".", spec.source]] if spec.source else []
        # A value that came from the user's environment may be a secret: show where it came from.
        assignments = [
            f"{name}={_quote_around_variables(self.setting.env.get(name, value))} "
            for name, value in self.variables.items()
        ]
        return " && ".join([*map(shlex.join, steps), "".join(assignments) + shlex.join(command)])


def _quote_around_variables(text: str) -> str:
    parts = re.split(r"(\$\{\w+(?::-[\w/.,:-]*)?\})", text)
    quoted = [f'"{p}"' if at % 2 else shlex.quote(p) for at, p in enumerate(parts) if p]
    return "".join(quoted)


class Installation:
    """One library of a site, with its modules loaded and its programs found."""

    def __init__(self, name: str, site: Site, machine: Machine, compiles: bool) -> None:
        self.name = name
        self.spec = site.libraries[name]
        try:
            if self.spec.bench and not os.access(self.spec.bench, os.X_OK):
                raise HeadwayError(f"bench: found no program {self.spec.bench}")
            self.environment = _environment(self.spec)
            # It shapes a job. In a step, it would bind a launcher's daemon to a single core.
            self.environment.pop("SLURM_NTASKS_PER_CORE", None)
            builds = compiles and not self.spec.bench
            self.mpicc = self._find("mpicc") if builds else ""
            self.make = self._expanded(self.spec.make) if builds else {}
            self.mpiexec, self.launcher = self._find_launcher()
            launchers.check_hosts(self.launcher, machine)
            self.variants = [
                self.variant(label, setting, machine)
                for label, setting in site.variants(name).items()
            ]
        except (HeadwayError, ValueError) as error:
            raise HeadwayError(f"libraries.{name}: {error}") from error

    def _expanded(self, variables: dict[str, str]) -> dict[str, str]:
        """With the library's modules loaded, so that a value can name what they set."""
        return {name: expand(value, self.environment) for name, value in variables.items()}

    def _find(self, key: str) -> str:
        """The program that a key names, or by default the one under the prefix."""
        if self.spec.prefix and not getattr(self.spec, key):
            return self._which(key, f"{self.spec.prefix}/bin/{key}")
        return self._which(key, getattr(self.spec, key) or key)

    def _which(self, key: str, program: str) -> str:
        directories = [f"{self.spec.prefix}/bin"] if self.spec.prefix else []
        search = os.pathsep.join([*directories, *os.get_exec_path(self.environment)])
        path = shutil.which(program, path=search)
        if not path:
            raise HeadwayError(f"{key}: found no program {program}")
        return os.path.abspath(path)

    def _find_launcher(self) -> tuple[str, str]:
        if self.spec.template:
            return self._which("template", self.spec.template[0]), "template"
        if self.spec.launcher == "srun" or Path(self.spec.mpiexec or "").name == "srun":
            return self._which("mpiexec", self.spec.mpiexec or "srun"), "srun"
        if self.spec.mpiexec or not (self.spec.mpicc or "").count("mpicc"):
            mpiexec = self._find("mpiexec")
        else:
            mpiexec = self._which("mpiexec", str(launchers.beside(Path(self._find("mpicc")))))
        launcher = self.spec.launcher or launchers.recognise(
            ask_quietly([mpiexec, "--version"], self.environment)
        )
        if not launcher:
            raise HeadwayError(f"cannot tell what kind {mpiexec} is: set launcher, or a template")
        return mpiexec, launcher

    def variant(self, label: str, setting: Setting, machine: Machine) -> Variant:
        for layer in setting.preload:
            if not Path(layer).is_file():
                raise HeadwayError(f"preload: there is no file {layer}")
            if re.search(r"[ :]", layer):
                raise HeadwayError(
                    f"preload: the loader splits paths at spaces and colons: {layer}"
                )
        own = self._expanded(setting.env)
        user = " ".join([*self.environment, *own, *setting.args])
        defaults = launchers.default_variables(self.launcher, machine, user)
        defaults |= launchers.slurm_variables(self.launcher, machine)
        return Variant(label, setting, self, defaults | own)


def _environment(spec: Library) -> dict[str, str]:
    if not (spec.modules or spec.source):
        return dict(os.environ)
    printed = ask(["bash", "-c", PRINT_ENVIRONMENT, "modules", spec.source or "", *spec.modules])
    pairs = (entry.partition("=") for entry in printed.split("\0") if entry)
    return {name: value for name, _, value in pairs if name not in SHELL_OWN}
