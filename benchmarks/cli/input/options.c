#include "cli/input/options.h"

#include "measure/load.h"
#include "micro/ops/reduction.h"

#define NAMES(function, ...)                                                                       \
    static const char *function(int index)                                                         \
    {                                                                                              \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return NAME_AT(names, index);                                                              \
    }

NAMES(clocks_name, "real", "skewed")
NAMES(class_name, "S", "W", "A", "B", "C", "D", "E")
NAMES(scaling_name, "strong", "weak")
NAMES(exchange_name, "blocking", "nonblocking", "one-sided")
NAMES(placement_name, "auto", "across", "within")
NAMES(side_name, "both", "sender", "receiver")
NAMES(arrival_name, "together", "sender-first", "receiver-first")
NAMES(datatype_name, "contiguous", "vector")
NAMES(buffers_name, "warm", "cold")
NAMES(off_on_name, "off", "on")
NAMES(blocking_name, "auto", "on", "off")
NAMES(bind_name, "auto", "none")

const char *option_type_name(int index)
{
    static const char *const names[] = {"choice", "size", "integer", "duration",
                                        "number", "work", "text",    "flag"};
    return NAME_AT(names, index);
}

#define SIZE_MAX_BYTES (64.0 * GIB)
#define MINUTE_US 60e6

#define AXIS(name_, column_, type_, field, help_, ...)                                             \
    {                                                                                              \
        .name = name_, .column = column_, .type = type_, .offset = offsetof(struct point, field),  \
        .help = help_, __VA_ARGS__                                                                 \
    }
#define CHOICE(name, column, field, help, names_)                                                  \
    AXIS(name, column, OPTION_CHOICE, field, help, .names = (names_))
#define RANGE(name, column, type, field, help, min_, max_)                                         \
    AXIS(name, column, type, field, help, .min = (min_), .max = (max_))
#define QUIET(name, column, type, field, help, ...)                                                \
    AXIS(name, column, type, field, help, .is_quiet = true, __VA_ARGS__)

/* clang-format off */
const struct option option_axes[AXES] = {
    [AXIS_OP] = CHOICE("op", "op", op, "the operation", NULL),
    [AXIS_MODEL] = AXIS("model", "model", OPTION_TEXT, model,
        "a model operation's costs in microseconds, as post/hidden/stolen/finish", ),
    [AXIS_CLOCKS] = CHOICE("clocks", "clocks", clocks,
        "skewed puts every other rank's clock 1 s ahead and 50 ppm fast", clocks_name),
    [AXIS_MATRIX] = AXIS("matrix", "matrix", OPTION_TEXT, matrix,
        "a Matrix Market file; repeat the option for several", .is_path = true),
    [AXIS_TRACE] = AXIS("trace", "trace", OPTION_TEXT, trace,
        "a directory that headway-exec --record wrote; repeat the option for several",
        .is_path = true),
    [AXIS_STRETCH] = RANGE("stretch", "stretch_us", OPTION_DURATION, stretch_us,
        "about how much of the run to replay, unless MPI_Pcontrol marked a part", 1, 60 * MINUTE_US),
    [AXIS_CLASS] = CHOICE("class", "class", problem_class, "the problem size", class_name),
    [AXIS_SHAPE] = CHOICE("shape", "shape", shape,
        "a stencil's dimensions and points, or how ft divides its grid", NULL),
    [AXIS_SCALING] = CHOICE("scaling", "scaling", scaling,
        "whether the size is that of the whole problem or of each rank's part", scaling_name),
    [AXIS_PHASE] = CHOICE("phase", "phase", phase, "which cost dominates", NULL),
    [AXIS_GRID] = RANGE("grid", "grid", OPTION_INTEGER, grid,
        "points or rows along each edge, instead of the class's", 1, 2e9),
    [AXIS_HALO] = RANGE("halo", "halo", OPTION_INTEGER, halo, "the halo's width", 1, 64),
    [AXIS_BLOCK] = RANGE("block", "block", OPTION_INTEGER, block,
        "rows of a block or panel, instead of the class's", 1, 16384),
    [AXIS_STEPS] = RANGE("steps", "steps", OPTION_INTEGER, steps,
        "iterations in the timed section, instead of the class's", 1, 1e6),
    [AXIS_EXCHANGE] = CHOICE("exchange", "exchange", exchange, "how a kernel communicates",
        exchange_name),
    [AXIS_CHUNKS] = RANGE("chunks", "chunks", OPTION_INTEGER, chunks,
        "stages of a pipelined exchange", 1, 1024),
    [AXIS_PATTERN] = CHOICE("pattern", "pattern", pattern, "who sends to whom", NULL),
    [AXIS_PLACEMENT] = CHOICE("placement", "placement", placement,
        "pairs across nodes or within them; auto is across where there are several",
        placement_name),
    [AXIS_PAIR] = RANGE("pair", "pair", OPTION_INTEGER, pair,
        "time only this pair, counted from 0, while all run; `each` gives a row per pair", 0, 1e7),
    [AXIS_SIDE] = CHOICE("side", "side", side, "which end of a pair computes; a one-sided operation's sender is its origin",
        side_name),
    [AXIS_ARRIVAL] = CHOICE("arrival", "arrival", arrival, "who posts first", arrival_name),
    [AXIS_DATATYPE] = CHOICE("datatype", "datatype", datatype,
        "vector leaves a gap as long as the segment after each segment", datatype_name),
    [AXIS_SEGMENT] = RANGE("segment", "segment_bytes", OPTION_SIZE, segment_bytes,
        "bytes in each segment of a vector", 1, 1.0 * GIB),
    [AXIS_IN_PLACE] = QUIET("in-place", "in_place", OPTION_CHOICE, in_place,
        "whether a collective takes MPI_IN_PLACE", .names = off_on_name),
    [AXIS_REDUCE_TYPE] = QUIET("reduce-type", "reduce_type", OPTION_CHOICE, reduce_type,
        "the elements of a reduction", .names = reduction_type_name),
    [AXIS_REDUCE_OP] = QUIET("reduce-op", "reduce_op", OPTION_CHOICE, reduce_op,
        "the operator of a reduction; user is a sum made with MPI_Op_create",
        .names = reduction_op_name),
    [AXIS_ROOT] = QUIET("root", "root", OPTION_INTEGER, root, "the root of a collective",
        .max = 1e8),
    [AXIS_RMA] = CHOICE("rma", "rma", rma, "whose one-sided calls: the library's, or Headway's relay, built on messages", rma_backend_name),
    [AXIS_SYNC] = CHOICE("sync", "sync", sync, "how one-sided operations complete", rma_sync_name),
    [AXIS_WINDOW] = CHOICE("window", "window", window, "MPI_Win_allocate or MPI_Win_create",
        rma_window_name),
    [AXIS_AGGREGATE] = CHOICE("aggregate", "aggregate", aggregate,
        "gather small operations; indexed is one library call with a datatype", rma_aggregate_name),
    [AXIS_STRIDED] = CHOICE("strided", "strided", strided, "how strided data moves",
        rma_strided_name),
    [AXIS_SCHEDULE] = CHOICE("schedule", "schedule", schedule,
        "the order of an epoch's on-node and off-node transfers", rma_schedule_name),
    [AXIS_PROGRESS] = CHOICE("progress", "progress", progress,
        "who moves data while a rank computes", progress_name),
    [AXIS_POLL_INTERVAL] = RANGE("poll-interval", "poll_interval_us", OPTION_DURATION,
        poll_interval_us, "work between polls", 0.01, MINUTE_US),
    [AXIS_HELPER_CORE] = CHOICE("helper-core", "helper_core", helper_core,
        "where the helper thread runs; auto takes the first that exists",
        progress_helper_core_name),
    [AXIS_HELPER_WAIT] = CHOICE("helper-wait", "helper_wait", helper_wait,
        "what the helper thread does between steps; auto spins only on a spare core", progress_helper_wait_name),
    [AXIS_GHOSTS] = RANGE("ghosts", "ghosts", OPTION_INTEGER, ghosts,
        "ranks of each node that do no work, and serve the others", 1, 256),
    [AXIS_IMBALANCE] = RANGE("imbalance", "imbalance", OPTION_NUMBER, imbalance,
        "busy-target: the share of the ranks besides the origin that compute, the target always "
        "among them; selftest: how much less every other rank's operation costs", 0, 1),
    [AXIS_LATE] = RANGE("late", "late_us", OPTION_DURATION, late_us,
        "how late one rank reaches the epoch", 0, MINUTE_US),
    [AXIS_THREADS] = QUIET("threads", "threads", OPTION_INTEGER, threads,
        "threads of each rank that share its work, and its partitions", .min = 1, .max = 1024),
    [AXIS_LOAD] = CHOICE("load", "load", load, "the kind of work", load_name),
    [AXIS_BUFFERS] = CHOICE("buffers", "buffers", buffers,
        "whether message buffers start in the caches; --load stream is always cold", buffers_name),
    [AXIS_WORK] = RANGE("work", "work_spec", OPTION_WORK, work,
        "a time (2ms), or a multiple of the communication time (1.5x)", 0.001, MINUTE_US),
    [AXIS_WORK_SCALE] = RANGE("work-scale", "work_scale", OPTION_NUMBER, work_scale,
        "a factor on the recorded computation: 0.5 is twice as fast", 0.001, 1000),
    [AXIS_COMMUNICATORS] = QUIET("communicators", "communicators", OPTION_INTEGER, communicators,
        "spread the operations in flight over this many communicators", .min = 1, .max = 1024),
    [AXIS_IN_FLIGHT] = QUIET("in-flight", "in_flight", OPTION_INTEGER, in_flight,
        "sends or collectives that are posted together; times are for all of them",
        .min = 1, .max = 65536),
    [AXIS_COUNT] = RANGE("count", "count", OPTION_INTEGER, count,
        "how many operations, segments, partitions or messages in flight", 0, 1e8),
    [AXIS_ON_NODE_SIZE] = RANGE("on-node-size", "on_node_size", OPTION_SIZE, on_node_size_bytes,
        "bytes copied within the node", 0, SIZE_MAX_BYTES),
    [AXIS_SIZE] = RANGE("size", "size_bytes", OPTION_SIZE, size_bytes,
        "bytes per operation, segment or peer", 0, SIZE_MAX_BYTES),
};

#define SETTING(name_, type_, field, help_, ...)                                                   \
    {.name = name_, .type = type_, .offset = offsetof(struct launch, field), .help = help_,        \
     __VA_ARGS__}

static const struct option settings[] = {
    SETTING("csv", OPTION_TEXT, csv,
        "write rows to this file, and the context beside it as NAME.context.json", ),
    SETTING("raw", OPTION_TEXT, raw, "write every rank's time in every sample to this CSV file", ),
    SETTING("force", OPTION_FLAG, force, "replace output files that exist", ),
    SETTING("quiet", OPTION_FLAG, quiet, "print no table", ),
    SETTING("library", OPTION_TEXT, library,
        "the text of the library column, instead of the library's name and version", ),
    SETTING("papi", OPTION_TEXT, papi, "PAPI events to count in each phase, up to 8", ),
    SETTING("precision", OPTION_NUMBER, settings.precision,
        "stop a point at this 95% half-width: absolute for overlap, relative for a time",
        .min = 1e-4, .max = 1, .default_text = "0.02"),
    SETTING("budget", OPTION_DURATION, settings.budget_us,
        "stop a point after this long, even if it is still noisy",
        .min = 0, .max = 60 * MINUTE_US, .default_text = "50ms"),
    SETTING("rounds", OPTION_INTEGER, settings.min_rounds,
        "take at least this many samples of a point; 0 means 7, or fewer if it is slow",
        .min = 0, .max = 1e5, .default_text = "0"),
    SETTING("seed", OPTION_INTEGER, settings.seed, "seeds every random order and pattern",
        .min = 0, .max = 4294967295.0, .default_text = "1"),
    SETTING("stall-limit", OPTION_DURATION, settings.stall_limit_us,
        "a replay fails when one call takes this long; 0 chooses it from the trace",
        .min = 0, .max = 60 * MINUTE_US, .default_text = "0"),
    SETTING("blocking", OPTION_CHOICE, settings.blocking,
        "pww: time the blocking call too; auto does in the first rounds, and prints no columns",
        .names = blocking_name, .default_text = "auto"),
    SETTING("first", OPTION_CHOICE, settings.first,
        "busy-target: also time the first message, before anything else has connected the pair",
        .names = off_on_name, .default_text = "off"),
    SETTING("bind", OPTION_CHOICE, bind, "auto binds ranks that the launcher left unbound",
        .names = bind_name, .default_text = "auto"),
    SETTING("plan", OPTION_FLAG, plan, "print the points as CSV, without starting MPI", ),
    SETTING("ranks", OPTION_INTEGER, ranks,
        "the number of ranks to plan for; a launch with another number is refused",
        .min = 0, .max = 1e8, .default_text = "0"),
    SETTING("only", OPTION_TEXT, only, "run only these points of the plan, such as 0-9,14", ),
};
/* clang-format on */

const struct option *option_get(int index)
{
    if (index < AXES)
        return &option_axes[index];
    return index - AXES < COUNT_OF(settings) ? &settings[index - AXES] : NULL;
}

const char *option_default(const struct option *option, const struct benchmark *benchmark)
{
    bool is_budget =
        option->default_text && option->offset == offsetof(struct launch, settings.budget_us);
    return is_budget && benchmark && benchmark->budget ? benchmark->budget : option->default_text;
}

const char *option_name(int index)
{
    return option_get(index) ? option_get(index)->name : NULL;
}
