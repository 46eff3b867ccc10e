/* aggregate: many small scattered one-sided operations, sent one by one or combined. */
#include "micro/traffic/one_sided.h"

static bool aggregate_means(const struct point *point, enum axis axis)
{
    return one_sided_kind_has(point->op, axis);
}

static void run_aggregate(struct run *run)
{
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return;
    bool paired = pairing.partner >= 0;
    struct traffic_transfer transfer = {pairing.partner,
                                        one_sided_size_bytes(run->point->op, run->point)};
    struct traffic_plan plan = {
        .kind = run->point->op,
        .form = TRAFFIC_SCATTERED,
        .count = run->point->count,
        .transfers = &transfer,
        .transfer_count = paired,
        .works = paired,
        .timed = paired && pairing.selected,
    };
    traffic_run(run, &plan);
}

const struct benchmark aggregate_benchmark = {
    .name = "aggregate",
    .summary = "many small scattered one-sided operations, one by one and gathered",
    .min_ranks = 2,
    .axes =
        {
            AXES_OF_ONE_SIDED("put", "plain", "fused"),
            AXES_OF_PROGRESS,
            AXES_OF_WORK(DEFAULT_WORK),
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_PAIR] = {.defaults = ""},
            [AXIS_AGGREGATE] = {.defaults = "off,indexed", .relay_defaults = "off,on"},
            [AXIS_COUNT] = {.defaults = "10,100,1000"},
            [AXIS_SIZE] = {.defaults = "8,256"},
        },
    .means = aggregate_means,
    .run = run_aggregate,
};
