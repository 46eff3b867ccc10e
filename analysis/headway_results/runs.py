"""The files of a run, and how it was made: its command, and the context of its launches."""

import json
import re
import shlex
import sys
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headway_results import HeadwayError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Record = dict[str, Any]

#: Of results and run directories. This and every earlier one can be read.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Run:
    name: str
    #: The harness's run.json; empty for a bare CSV.
    manifest: Record
    contexts: list[Record]
    #: The sweep and site files as run, by name.
    files: dict[str, str]
    #: The site file's tables.
    site: Record = field(default_factory=dict)

    @property
    def launches_due(self) -> int:
        """For format 1, which has no `missing` rows: a point with fewer shows an interruption."""
        return self.manifest.get("launches", 0) if self.manifest.get("format_version") == 1 else 0

    @property
    def command(self) -> str:
        if self.manifest:
            return str(self.manifest.get("reproduce", ""))
        for context in self.contexts:
            words = ["mpiexec", "-n", context.get("ranks", 2), *context.get("command", [])]
            return shlex.join(map(str, words))
        return ""


def csv_path(path: str | Path) -> Path:
    """The file that holds the results of a run directory or of a CSV file."""
    path = Path(path)
    file = path / "results.csv" if path.is_dir() else path
    of_run = file.name == "results.csv" and file.with_name("run.json").exists()
    record = file.with_name("run.json") if of_run else file.with_suffix(".context.json")
    if record.exists():
        refuse_newer_format(record)
    if path.is_dir() and not file.exists():
        raise HeadwayError(
            f"{path} has no results.csv: name a run directory, a trace, or CSV files"
        )
    return file


def refuse_newer_format(record: Path) -> None:
    """`record` is a run's manifest, or the context of a bare CSV."""
    version = read_record(record).get("format_version", 1)
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise HeadwayError(
            f"{record} has results format {version}, and this Headway reads formats up to "
            f"{FORMAT_VERSION}: upgrade Headway"
        )


def read(path: Path) -> Run:
    """A result that has lost its context files is still a result."""
    file = csv_path(path)
    directory, manifest = file.parent, file.parent / "run.json"
    if file.name != "results.csv" or not manifest.exists():
        beside = file.with_suffix(".context.json")
        return Run(path.resolve().name, {}, [read_record(beside)] if beside.exists() else [], {})
    contexts = [read_record(each) for each in sorted(directory.glob("contexts/*.context.json"))]
    sources = [each for name in ("sweep.toml", "site.toml") if (each := directory / name).exists()]
    files = {source.name: read_text(source, "replace") for source in sources}
    site = read_toml(directory / "site.toml") if "site.toml" in files else {}
    return Run(directory.resolve().name, read_record(manifest), contexts, files, site)


def read_text(path: Path, errors: str = "strict", save_as: str = "UTF-8") -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors=errors)
    except OSError as error:
        raise HeadwayError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise HeadwayError(f"{path} is not UTF-8 text: save it as {save_as}") from error


def read_record(path: Path) -> Record:
    try:
        record = json.loads(read_text(path, "replace"))
    except json.JSONDecodeError as error:
        raise HeadwayError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(record, dict):
        raise HeadwayError(f"{path} is not a JSON object")
    return record


def read_toml(path: Path) -> Record:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise HeadwayError(
            f"{path} is not valid TOML: {error}{_syntax_hint(text, error)}"
        ) from error
    return table


def _syntax_hint(text: str, error: Exception) -> str:
    place = re.search(r"line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if not found.isascii():
        return f"; the character there is {unicodedata.name(found, 'not ASCII')}"
    if re.match("Invalid value|Expected newline", str(error)):
        return '; text goes in straight quotes, as in size = "1K..4M"'
    return ""
