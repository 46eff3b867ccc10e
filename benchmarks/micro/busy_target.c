/* busy-target: the time that rank 0's one-sided operation takes while its target computes. */
#include "micro/traffic/one_sided.h"
#include "micro/traffic/pattern.h"

static bool busy_target_means(const struct point *point, enum axis axis)
{
    return axis != AXIS_STRIDED || point->datatype == DATATYPE_VECTOR;
}

/* The first rank after the origin that --placement allows, or -1. */
static int find_target(const struct team *team, int placement)
{
    bool across = placement == PLACEMENT_AUTO ? team->nodes > 1 : placement == PLACEMENT_ACROSS;
    for (int rank = 1; rank < team->size; rank++)
        if ((team->node_of[rank] != team->node_of[0]) == across)
            return rank;
    return -1;
}

static void run_busy_target(struct run *run)
{
    const struct team *team = run->team;
    const struct point *point = run->point;
    struct traffic_transfer transfer = {.target = find_target(team, point->placement)};
    if (transfer.target < 0) {
        error_skip(run->error, "rank 0 has no target %s",
                   point->placement == PLACEMENT_ACROSS ? "on another node" : "on its node");
        return;
    }
    struct traffic_plan plan = {
        .kind = point->op,
        .goal = GOAL_COMPLETION,
        .transfers = &transfer,
        .transfer_count = team->rank == 0,
        .works = pattern_computes(team->rank, team->size, transfer.target, point->imbalance),
        .timed = team->rank == 0,
    };
    transfer.item_bytes = one_sided_plan_datatype(&plan, run);
    if (transfer.item_bytes >= 0)
        traffic_run(run, &plan);
}

const struct benchmark busy_target_benchmark = {
    .name = "busy-target",
    .summary = "completion of a one-sided operation while its target computes",
    .min_ranks = 2,
    .axes =
        {
            AXES_OF_ONE_SIDED("put,get,accumulate", "lock", "lock"),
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
    .run = run_busy_target,
};
