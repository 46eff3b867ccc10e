/* strided: one strided operation, under each way of moving it, and the same bytes without gaps. */
#include "micro/traffic/one_sided.h"

static void run_strided(struct run *run)
{
    const struct point *point = run->point;
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return;
    struct traffic_transfer transfer = {pairing.partner, point->size_bytes};
    struct traffic_plan plan = {
        .kind = point->op,
        .form = TRAFFIC_STRIDED,
        .count = point->count,
        .transfers = &transfer,
        .transfer_count = 1,
    };
    one_sided_plan_pair(&plan, point, &pairing);
    if (point->strided == RMA_CONTIGUOUS && plan.count > 0) {
        transfer.item_bytes *= plan.count;
        plan.count = 1;
    }

    struct traffic *traffic = traffic_create(run, &plan);
    if (traffic && traffic_measure(traffic, run, PATH_MIXED))
        run->result->target_cpu_us = traffic_served_us(traffic);
    traffic_free(traffic);
}

const struct benchmark strided_benchmark = {
    .name = "strided",
    .summary = "one strided one-sided operation, under each way of moving it",
    .min_ranks = 2,
    .axes =
        {
            [AXIS_OP] = {.defaults = "put", .names = rma_move_name},
            AXES_OF_DESIGNS("plain", "fused"),
            AXES_OF_PROGRESS,
            AXES_OF_WORK(DEFAULT_WORK),
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_PAIR] = {.defaults = ""},
            [AXIS_SIDE] = {.defaults = "both"},
            [AXIS_STRIDED] = {.defaults = "datatype,contiguous",
                              .relay_defaults = "packed,segments,assisted,auto,contiguous"},
            [AXIS_COUNT] = {.defaults = "32,512"},
            [AXIS_SIZE] = {.defaults = "8,128,1K,8K"},
        },
    .run = run_strided,
};
