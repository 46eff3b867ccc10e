"""The `[study]` of a sweep file: the questions that its report answers."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from headway.config.files import Count, Table, listed, one_of, option_text
from headway_results import designs, suggestion

#: What a question may compare: a time of which less is better.
METRICS = (
    "exposed_us", "total_us", "comm_us", "comm_mean_us", "total_mean_us", "total_p95_us",
    "post_us", "wait_us", "target_cpu_us",
)  # fmt: skip
#: A question names its benchmark itself, and is answered for each library.
OPTIONS = [name for name in designs.COLUMNS if name not in ("benchmark", "library")]


def _option(name: str) -> str:
    option = name.replace("_", "-")
    if option not in OPTIONS:
        raise ValueError(f"unknown option '{name}'; {suggestion(name, OPTIONS)}")
    return option


def _value(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"should be one value of an option (found {value!r})")
    if ".." in str(value) and "/" not in str(value):
        raise ValueError(f"'{value}' is a range; name each value")
    return option_text(value).strip()


def _conditions(table: Any) -> Any:
    return {_option(key): table[key] for key in table} if isinstance(table, dict) else table


Prose = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
Value = Annotated[str, BeforeValidator(_value)]
Values = Annotated[list[Value], BeforeValidator(listed), Field(min_length=1)]


class Needs(Table):
    """What a machine must have for an answer to mean anything. Counts are the least that do."""

    nodes: Count = 1
    ranks: Count = 1
    ranks_per_node: Count = 1
    offload: bool = False


class Question(Table):
    """Two values of one option. All else is held equal."""

    ask: Prose
    benchmark: str
    vary: Annotated[str, AfterValidator(_option)]
    baseline: Value
    design: Value
    where: Annotated[dict[str, Values], BeforeValidator(_conditions)] = Field(default={})
    metric: Annotated[str, one_of(*METRICS)] | None = None
    needs: Needs = Needs()

    @model_validator(mode="after")
    def _two_sides(self) -> "Question":
        axis = designs.COLUMNS[self.vary]
        if not self.ask:
            raise ValueError("ask: write the question")
        if designs.spelling(axis, self.baseline) == designs.spelling(axis, self.design):
            raise ValueError("baseline and design are the same")
        if self.vary in self.where:
            raise ValueError(f"where: {self.vary} is the option that varies")
        return self


class Study(Table):
    title: Prose
    hardware: Prose = ""
    source: Prose = ""
    question: Annotated[list[Question], BeforeValidator(listed), Field(min_length=1)]
