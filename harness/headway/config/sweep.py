"""Sweep files: what to measure. Options of headway-bench are checked later, by headway-bench."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from headway.config.files import Count, Counts, Seconds, Table, listed, resolve
from headway.config.study import Study
from headway_results.schema import REPLAY


def _ranks_or_all(value: Any) -> Any:
    if value != "all" and (type(value) is not int or not 1 <= value <= 100_000):
        raise ValueError(f'should be a number of ranks or "all" (found {value!r})')
    return value


def _find_inputs(table: Any, info: ValidationInfo) -> Any:
    if not (info.context and isinstance(table, dict)):
        return table
    found = {}
    for key in table.keys() & {"matrix", "trace"}:
        paths = listed(table[key])
        if not paths or not all(type(path) in (str, int) and path != "" for path in paths):
            raise ValueError(f"{key}: should be a path in quotes, or a list of them")
        found[key] = [resolve(str(path), info.context["directory"]) for path in paths]
    return table | found


def _is_open_replay(experiment: Any) -> bool:
    """Whether it is a replay that takes the sweep's traces."""
    is_replay = isinstance(experiment, dict) and experiment.get("benchmark") == REPLAY
    return is_replay and "trace" not in experiment


Launches = Annotated[Count, Field(le=1000)]
RanksPerNode = Annotated[int | Literal["all"], BeforeValidator(_ranks_or_all)]


class Defaults(Table):
    """The keys that a sweep sets for all its experiments, and that each may set for itself."""

    nodes: Counts | None = None
    ranks: Counts | None = None
    ranks_per_node: (
        Annotated[list[RanksPerNode], BeforeValidator(listed), Field(min_length=1)] | None
    ) = None
    cores_per_rank: Counts | None = None
    timeout: Seconds | None = None

    @model_validator(mode="after")
    def _one_way_to_count_ranks(self) -> "Defaults":
        if self.ranks and self.ranks_per_node:
            raise ValueError("give ranks or ranks_per_node, not both")
        return self


class Experiment(Defaults):
    """One benchmark. Its other keys are options of headway-bench."""

    model_config = ConfigDict(extra="allow")

    benchmark: str

    @model_validator(mode="before")
    @classmethod
    def _with_inputs_found(cls, table: Any, info: ValidationInfo) -> Any:
        if isinstance(table, dict) and "trace" in table:
            table = {"benchmark": REPLAY} | table
        return _find_inputs(table, info)


class Sweep(Defaults):
    #: Exactly this many of every point. Without it, points are launched where they are needed.
    launches: Launches | None = None
    min_launches: Annotated[Launches, Field(ge=2)] = 5
    time_budget: Seconds | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1
    options: Annotated[dict[str, Any], BeforeValidator(_find_inputs)] = Field(default={})
    #: Only names the key: it is moved into `options` as the file is read.
    trace: None = None
    study: Study | None = None
    experiment: Annotated[list[Experiment], BeforeValidator(listed), Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _with_a_replay(cls, table: Any) -> Any:
        """A trace for the whole sweep is replayed, whether or not an experiment says so."""
        if not (isinstance(table, dict) and isinstance(options := table.get("options", {}), dict)):
            return table
        if "trace" in table:
            if "trace" in options:
                raise ValueError("trace: given twice, at the top and under [options]")
            options = options | {"trace": table["trace"]}
        if "trace" not in options:
            return table
        experiments = listed(table.get("experiment", []))
        if not any(map(_is_open_replay, experiments)):
            experiments = [*experiments, {"benchmark": REPLAY}]
        return table | {"trace": None, "options": options, "experiment": experiments}

    @model_validator(mode="after")
    def _one_way_to_count_launches(self) -> "Sweep":
        if self.launches and {"min_launches", "time_budget"} & self.model_fields_set:
            raise ValueError(
                "launches fixes their number: drop it, or min_launches and time_budget"
            )
        return self

    @property
    def first_launches(self) -> int:
        """How many every point gets."""
        return self.launches or self.min_launches

    def with_launches(self, launches: int | None, time_budget: float | None) -> "Sweep":
        """With one of the two in place of what the file says."""
        if launches:
            least = Sweep.model_fields["min_launches"].default
            return self.model_copy(
                update={"launches": launches, "min_launches": least, "time_budget": None}
            )
        if time_budget:
            return self.model_copy(update={"launches": None, "time_budget": time_budget})
        return self

    def with_traces(self, paths: list[str]) -> "Sweep":
        """With these in place of every trace that the file names."""
        table = self.model_dump(exclude_none=True, exclude_defaults=True)
        for part in (table.get("options", {}), *table["experiment"]):
            part.pop("trace", None)
        return Sweep.model_validate(table | {"trace": paths})

    def experiments(self) -> list[Experiment]:
        """The experiments, each with the sweep's defaults filled in."""
        filled = []
        for experiment in self.experiment:
            keys = [key for key in Defaults.model_fields if getattr(experiment, key) is None]
            if experiment.ranks or experiment.ranks_per_node:
                keys = [key for key in keys if not key.startswith("ranks")]
            filled.append(experiment.model_copy(update={key: getattr(self, key) for key in keys}))
        return filled
