"""The figures that suit each benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from headway_plot.figures.scales import ScaleOptions
from headway_plot.points import Points
from headway_results.schema import DESIGN_AXES, PROGRESS_AXES, REPLAY

#: Columns that together name a series or a category. The first chooses its mark.
Group = tuple[str, ...]

LIBRARY: Group = ("library",)
SIZE: Group = ("size_bytes",)
PROGRESS: Group = (*PROGRESS_AXES, "rma")
SYNC: Group = ("sync", "rma")
AGGREGATE: Group = ("aggregate", "rma")
STRIDED: Group = ("strided", "rma")
SCHEDULE: Group = ("schedule", "rma")


@dataclass(frozen=True)
class Recipe:
    """How to draw one metric. Any axis that it leaves unplaced becomes a panel or a figure."""

    name: str
    subject: str
    benchmarks: tuple[str, ...]
    metric: str
    chart: str = "lines"  # or dots, heat, phases
    #: A point is drawn along the first of these axes that it is swept over.
    along: tuple[str, ...] = ("size_bytes",)
    #: The first of these groups that varies makes the series.
    series: tuple[Group, ...] = (LIBRARY,)
    #: The rows of a dot chart, which also takes the points that are swept along nothing.
    categories: Group = ()
    #: Lines: a metric for the horizontal axis, instead of the swept axis. Heat: the vertical axis.
    against: str = ""
    #: A metric that is drawn beside the measured one, and its name.
    ideal: tuple[str, str] | None = None
    #: Draws only the curves that have this metric too.
    needs: str = ""
    #: Sweeps that another figure shows. Here they stay at their commonest value.
    held: tuple[str, ...] = ()
    #: If given, the only axes that make panels; the others make figures.
    panels: Group | None = None
    #: Draws every kernel, whatever its name.
    kernels: bool = False
    metric_label: str = ""
    #: The user's title, and the user's names for series, panels and categories.
    title: str = ""
    names: Mapping[str, str] = field(default_factory=dict)
    #: What the swept axes are called, where the benchmark has a better name for them.
    along_labels: Mapping[str, str] = field(default_factory=dict)
    x: ScaleOptions = ScaleOptions()  # noqa: RUF009 (immutable)
    y: ScaleOptions = ScaleOptions()  # noqa: RUF009


def _pww(name: str, metric: str, chart: str = "lines") -> Recipe:
    return Recipe(
        f"pww-{name}", "Post, work, wait", ("pww",), metric, chart,
        along=("size_bytes", "ranks", "in_flight", "threads"),
        series=(LIBRARY, PROGRESS_AXES) if chart == "lines" else (),
        categories=("op", "side", *DESIGN_AXES) if chart == "lines" else (),
        held=("work_spec", "poll_interval_us"),
    )  # fmt: skip


def _polling(name: str, metric: str, against: str = "") -> Recipe:
    return Recipe(
        f"polling-{name}", "Polling method", ("polling",), metric,
        along=("poll_interval_us",), series=(LIBRARY, SIZE), against=against,
        categories=("op", "size_bytes") if not against else (),
        y=ScaleOptions(log=False),
    )  # fmt: skip


def _designs(
    benchmark: str, subject: str, group: Group, along: dict[str, str], metrics: dict[str, str]
) -> list[Recipe]:
    return [
        Recipe(
            f"{benchmark}-{name}", subject, (benchmark,), metric,
            along=tuple(along), series=(group, LIBRARY), categories=DESIGN_AXES, along_labels=along,
        )
        for name, metric in metrics.items()
    ]  # fmt: skip


RECIPES = (
    _pww("overlap", "overlap"),
    _pww("exposed", "exposed_us"),
    Recipe(
        "pww-heat", "Post, work, wait", ("pww",), "overlap", "heat",
        series=(), against="work_spec", held=("poll_interval_us",),
    ),
    _pww("phases", "total_us", "phases"),
    Recipe(
        "pww-poll", "Post, work, wait", ("pww",), "overlap",
        along=("poll_interval_us",), series=(LIBRARY, SIZE), held=("work_spec",),
    ),
    Recipe(
        "pww-wait", "Post, work, wait", ("pww",), "wait_us",
        along=("work_spec",), series=(LIBRARY, PROGRESS_AXES),
        held=("size_bytes", "poll_interval_us"), y=ScaleOptions(log=False),
    ),
    _pww("speedup", "speedup"),
    replace(
        _pww("blocking", "comm_us"), ideal=("blocking_us", "blocking call"), needs="blocking_us"
    ),
    Recipe(
        "pww-rate", "Post, work, wait", ("pww",), "operations_per_s",
        along=("in_flight",), series=(LIBRARY, SIZE), held=("work_spec", "poll_interval_us"),
    ),
    Recipe(
        "pww-done", "Post, work, wait", ("pww",), "done_us",
        along=("poll_interval_us",), series=(LIBRARY, SIZE), held=("work_spec",),
    ),
    _polling("comb", "bandwidth_mb_s", against="availability"),
    _polling("bandwidth", "bandwidth_mb_s"),
    _polling("availability", "availability"),
    Recipe(
        "busy-target", "An operation with a busy target", ("busy-target",), "total_us",
        along=("work_spec", "imbalance", "size_bytes"), series=(PROGRESS, LIBRARY),
        categories=DESIGN_AXES, metric_label="Completion time",
        along_labels={"work_spec": "Target's work", "imbalance": "Share of the ranks that compute"},
    ),
    Recipe(
        "first-message", "A message from a busy sender", ("busy-target",), "first_us", "dots",
        categories=("op", "size_bytes", "work_spec", *PROGRESS_AXES),
        ideal=("total_us", "later messages"),
    ),
    *_designs(
        "fence", "Fence designs", SYNC,
        {"ranks": "", "count": "Operations per target", "size_bytes": "", "late_us": "Lateness"},
        {"time": "comm_us", "overlap": "overlap", "exposed": "exposed_us"},
    ),
    *_designs(
        "aggregate", "Aggregation", AGGREGATE,
        {"count": "Operations", "size_bytes": "Operation size"},
        {"time": "comm_us", "exposed": "exposed_us"},
    ),
    *_designs(
        "strided", "Strided transfer", STRIDED,
        {"size_bytes": "Segment size", "count": "Segments"},
        {"bandwidth": "bandwidth_mb_s", "overlap": "overlap", "target-cpu": "target_cpu_us"},
    ),
    Recipe(
        "schedule", "Intra-epoch scheduling", ("schedule",), "total_us",
        along=("on_node_size", "size_bytes", "work_spec"), series=(SCHEDULE, LIBRARY),
        categories=DESIGN_AXES, ideal=("ideal_us", "model's ideal"),
        along_labels={"size_bytes": "Off-node size"},
    ),
    Recipe(
        "kernel-speedup", "Kernels", (), "speedup", "dots", categories=DESIGN_AXES, kernels=True,
        ideal=("ideal_speedup", "ideal"),
    ),
    Recipe(
        "kernel-scaling", "Kernels", (), "total_us", kernels=True,
        along=("ranks",), series=(DESIGN_AXES, LIBRARY),
        x=ScaleOptions(log=True), y=ScaleOptions(log=True),
    ),
    Recipe(
        "selftest", "Model operations (post/hidden/stolen/finish, µs)", ("selftest",), "overlap",
        "dots", categories=("model",), ideal=("true_overlap", "known answer"),
    ),
)  # fmt: skip


def standard(points: Points) -> list[Recipe]:
    """RECIPES, and plain figures for each microbenchmark that none draws.

    Replays have figures of their own.
    """
    drawn = {REPLAY, *(benchmark for recipe in RECIPES for benchmark in recipe.benchmarks)}
    along = {"size_bytes": "", "count": "", "ranks": ""}
    metrics = {"time": "total_us", "overlap": "overlap"}
    undrawn = sorted(set(points[~points.kernels()].distinct("benchmark")) - drawn)
    plain = [each for new in undrawn for each in _designs(new, new, DESIGN_AXES, along, metrics)]
    return [*RECIPES, *plain]
