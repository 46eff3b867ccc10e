/* busy-target: how long an operation holds up a rank that waits, while another computes. */
#include "micro/ops/operation.h"
#include "micro/traffic/one_sided.h"
#include "micro/traffic/pattern.h"

static bool is_send(const struct point *point)
{
    int operation;
    return operation_family(point->op, &operation) == &send_family;
}

static bool busy_target_means(const struct point *point, enum axis axis)
{
    if (axis == AXIS_SIDE)
        return is_send(point);
    return axis == AXIS_PLACEMENT || operation_means(point, axis);
}

/* Nothing that takes an agreement between ranks can come before the first message. */
static void check_first(const struct point *point, struct error *error)
{
    const bool is_partitioned = point->count >= 0;
    if (!is_send(point) || is_partitioned || point->side != SIDE_SENDER)
        error_skip(error, "--first needs --op isend, issend or persistent, and --side sender");
    else if (point->progress != PROGRESS_NONE && point->progress != PROGRESS_POLL)
        error_skip(error, "--first needs --progress none or poll");
    else if (point->work.relative)
        error_skip(error, "--first needs --work as a time");
    else if (point->threads > 1 || point->communicators > 1)
        error_skip(error, "--first needs one thread and one communicator");
    else if (point->size_bytes * point->in_flight > 256 * MIB)
        error_skip(error, "--first sends at most 256 MiB");
}

/* The first rank after rank 0 that --placement allows, or -1. A first message leaves before the
 * nodes are known, so it is the last rank's, which is the likeliest to be on another node. */
static int find_target(const struct run *run)
{
    const struct team *team = run->team;
    const int placement = run->point->placement, last = team->size - 1;
    if (run->is_first || (run->settings->first && placement == PLACEMENT_AUTO))
        return last;
    bool across = placement == PLACEMENT_AUTO ? team->nodes > 1 : placement == PLACEMENT_ACROSS;
    for (int rank = run->settings->first ? last : 1; rank <= last; rank++)
        if ((node_map_node(&team->map, rank) != 0) == across)
            return rank;
    return -1;
}

static void run_one_sided(struct run *run, int kind, const struct busy *busy)
{
    struct traffic_transfer transfer = {.target = busy->target};
    struct traffic_plan plan = {
        .kind = kind,
        .goal = GOAL_COMPLETION,
        .transfers = &transfer,
        .transfer_count = run->team->rank == 0,
        .works = busy->works,
        .timed = run->team->rank == 0,
    };
    transfer.item_bytes = one_sided_plan_datatype(&plan, run);
    if (transfer.item_bytes >= 0)
        traffic_run(run, &plan);
}

static void run_busy_target(struct run *run)
{
    const struct team *team = run->team;
    const struct point *point = run->point;
    struct busy busy = {.target = find_target(run)};
    if (busy.target < 0) {
        error_skip(run->error, "rank 0 has no target %s%s",
                   point->placement == PLACEMENT_ACROSS ? "on another node" : "on its node",
                   run->settings->first ? ": under --first it is the last rank" : "");
        return;
    }
    busy.works = pattern_computes(team->rank, team->size, busy.target, point->imbalance);
    int operation;
    const struct operation_family *family = operation_find(run, &operation);
    if (family)
        (family->run_busy ? family->run_busy : run_one_sided)(run, operation, &busy);
}

const struct benchmark busy_target_benchmark = {
    .name = "busy-target",
    .summary = "completion of an operation while its target computes",
    .min_ranks = 2,
    .axes =
        {
            [AXIS_OP] = {.defaults = "put,get,accumulate", .names = operation_name},
            [AXIS_RMA] = {.defaults = "mpi,relay"},
            [AXIS_SYNC] = {.defaults = "lock"},
            [AXIS_WINDOW] = {.defaults = "allocated"},
            [AXIS_SIDE] = {.defaults = "sender,receiver", .only = "sender,receiver"},
            AXES_OF_TWO_SIDED,
            [AXIS_THREADS] = {.defaults = "1"},
            AXES_OF_WORK("1ms"),
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_DATATYPE] = {.defaults = "contiguous"},
            [AXIS_SEGMENT] = {.defaults = "1K"},
            [AXIS_STRIDED] = {.defaults = "datatype", .relay_defaults = "auto"},
            [AXIS_PROGRESS] = {.defaults = "none,poll,thread",
                               .relay_defaults = "none,poll,thread,ghost,steal"},
            [AXIS_POLL_INTERVAL] = {.defaults = "20us"},
            [AXIS_HELPER_CORE] = {.defaults = "auto"},
            [AXIS_HELPER_WAIT] = {.defaults = "auto"},
            [AXIS_GHOSTS] = {.defaults = "1"},
            [AXIS_IMBALANCE] = {.defaults = "0"},
            [AXIS_SIZE] = {.defaults = "8,64K"},
        },
    .means = busy_target_means,
    .check_first = check_first,
    .run = run_busy_target,
};
