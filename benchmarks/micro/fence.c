/* fence: the time and overlap of one epoch, under each way of closing it. */
#include <stdlib.h>

#include "base/memory.h"
#include "micro/traffic/one_sided.h"
#include "micro/traffic/pattern.h"

static bool fence_means(const struct point *point, enum axis axis)
{
    if (axis == AXIS_PLACEMENT)
        return point->pattern == PATTERN_PAIR;
    return one_sided_kind_has(point->op, axis) && (axis != AXIS_SIZE || point->count != 0);
}

/* Lists this rank's targets. Returns their number, or -1 if the point was skipped. */
static int find_targets(struct run *run, int *targets)
{
    if (run->point->pattern != PATTERN_PAIR)
        return pattern_targets(run->point->pattern, run->team->rank, run->team->size,
                               (uint64_t)run->settings->seed, targets);
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return -1;
    targets[0] = pairing.partner;
    return pairing.partner >= 0;
}

static void run_fence(struct run *run)
{
    const struct point *point = run->point;
    size_t most = (size_t)pattern_most_targets(point->pattern, run->team->size);
    int *targets = memory_new(most, sizeof *targets);
    struct traffic_transfer *transfers = memory_new(most, sizeof *transfers);
    int count = find_targets(run, targets);
    for (int i = 0; i < count; i++)
        transfers[i] =
            (struct traffic_transfer){targets[i], one_sided_size_bytes(point->op, point)};
    struct traffic_plan plan = {
        .kind = point->op,
        .form = TRAFFIC_SCATTERED,
        .count = point->count,
        .all_to_all = point->pattern == PATTERN_ALL_TO_ALL,
        .transfers = transfers,
        .transfer_count = count,
        .works = true,
        .timed = true,
        .delay_us = run->team->rank == 0 ? point->late_us : 0,
    };
    if (count >= 0)
        traffic_run(run, &plan);
    free(targets);
    free(transfers);
}

const struct benchmark fence_benchmark = {
    .name = "fence",
    .summary = "one epoch of one-sided operations, under each way of closing it",
    .min_ranks = 2,
    .axes =
        {
            AXES_OF_ONE_SIDED("put", "plain,asserted,pscw,flush,notified",
                              "deferred,naive,targeted,counted,fused"),
            AXES_OF_PROGRESS,
            AXES_OF_WORK(DEFAULT_WORK),
            [AXIS_PATTERN] = {.defaults = "ring", .names = pattern_name},
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_AGGREGATE] = {.defaults = "off", .relay_defaults = "on"},
            [AXIS_LATE] = {.defaults = "0us"},
            [AXIS_COUNT] = {.defaults = "0,1,16"},
            [AXIS_SIZE] = {.defaults = "8,32K"},
        },
    .means = fence_means,
    .run = run_fence,
};
