"""The files of a run, and how it was made: its command, and the context of its launches."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headway_results import HeadwayError

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    name: str
    #: The harness's run.json; empty for a bare CSV.
    manifest: Record
    contexts: list[Record]
    #: The sweep and site files as run, by name.
    files: dict[str, str]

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
    if not path.is_dir():
        return path
    if not (path / "results.csv").exists():
        raise HeadwayError(f"{path} has no results.csv: name a run directory, or the CSV files")
    return path / "results.csv"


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
    return Run(directory.resolve().name, read_record(manifest), contexts, files)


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
