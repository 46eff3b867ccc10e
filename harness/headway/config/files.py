"""Reads the TOML files that users write, and explains their mistakes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from headway import SOURCE
from headway_results import HeadwayError, suggestion, units
from headway_results.runs import read_toml


class Table(BaseModel):
    """A TOML table whose keys are all known."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, dict) and cls.model_config["extra"] == "forbid":
            for key in table:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'; {suggestion(key, cls.model_fields)}")
        return table


T = TypeVar("T", bound=Table)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces ${NAME} and ${NAME:-default}. Nothing else is special: no shell sees the text."""

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in variables:
            raise ValueError(f"the environment variable {name} is not set")
        return variables.get(name) or default or ""

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)


def resolve(text: str, directory: Path) -> str:
    """A path as a file means it: relative to that file, with ~ and variables."""
    return os.path.abspath(directory / os.path.expanduser(expand(text, os.environ)))


def _seconds(value: Any) -> Any:
    amount = units.seconds(value) if isinstance(value, str) else value
    if amount is None:
        raise ValueError(f'{value!r} is not a duration such as "90s", "5min" or "2h"')
    return amount


def listed(value: Any) -> Any:
    """Lets one value stand for a list of one."""
    return value if isinstance(value, list) else [value]


def option_text(value: str | float) -> str:
    """As headway-bench takes it: `8` is "8", and `true` is "on"."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)


def one_of(*choices: str) -> AfterValidator:
    """Accepts only these words, and suggests the nearest."""

    def check(word: str) -> str:
        if word not in choices:
            raise ValueError(f"unknown value '{word}'; {suggestion(word, choices)}")
        return word

    return AfterValidator(check)


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(f"{text!r} holds a line break or another control character")
    return text


def _path(text: str, info: ValidationInfo) -> str:
    return resolve(text, info.context["directory"]) if info.context else text


def _program(text: str, info: ValidationInfo) -> str:
    """A bare name is left for PATH, which modules may yet change."""
    text = expand(text, os.environ)
    return _path(text, info) if "/" in text else text


Line = Annotated[str, AfterValidator(_one_line)]
Text = Annotated[Line, AfterValidator(lambda text: expand(text, os.environ))]
FilePath = Annotated[Line, AfterValidator(_path)]
Program = Annotated[Line, AfterValidator(_program)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=units.LONGEST_S)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Counts = Annotated[list[Count], BeforeValidator(listed), Field(min_length=1)]


def locate(name: str, folder: str) -> Path:
    """The file that the user named, or else the one of that name that ships in `folder`."""
    shipped = {path.stem: path for path in sorted((SOURCE / folder).glob("*.toml"))}
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path
    if (stem := name.removeprefix(f"{folder}/").removesuffix(".toml")) in shipped:
        return shipped[stem]
    raise HeadwayError(f"{name} is not a file, nor a shipped name; {suggestion(name, shipped)}")


def load(model: type[T], path: Path) -> T:
    table = read_toml(path)
    if not table:
        raise HeadwayError(f"{path} is empty")
    try:
        return model.model_validate(table, context={"directory": path.parent})
    except ValidationError as error:
        raise HeadwayError(f"{path}: {_describe(error)}") from error


def _describe(error: ValidationError) -> str:
    """The first mistake, as in "experiment 2: nodes 1: input should be ... (found 0)"."""
    first = error.errors()[0]
    key = "".join(f" {at + 1}" if isinstance(at, int) else f".{at}" for at in first["loc"])
    if first["type"] == "value_error":
        problem = str(first["ctx"]["error"])
    elif first["type"] == "missing":
        problem = "this key is missing"
    elif first["type"] in ("model_type", "dict_type"):
        problem = "should be a table, written under a [heading]"
    else:
        problem = f"{first['msg'].removeprefix('Input ')} (found {first['input']!r:.60})"
    key = (
        re.sub(r"(\d)\.", r"\1: ", key[1:])
        if key.startswith((".experiment", ".study"))
        else key[1:]
    )
    return f"{key}: {problem}" if key else problem


def dumps(table: Table) -> str:
    """TOML that `load` reads back as the same table, from any directory."""
    return tomli_w.dumps(table.model_dump(exclude_none=True, exclude_defaults=True))
