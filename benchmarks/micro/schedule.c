/* schedule: an epoch with an on-node copy and an off-node transfer, in each order. */
#include <math.h>

#include "micro/traffic/one_sided.h"

/* The next rank on this node, wrapping around; this rank itself if it is alone there. */
static int node_peer(const struct team *team)
{
    return node_map_rank(&team->map, team->node, (team->node_rank + 1) % team->node_size);
}

/* Measures comm_us with only the transfers on `paths`. An error here fails the whole row. */
static double part_us(struct traffic *traffic, struct run *run, enum path paths)
{
    if (run->error->status != STATUS_OK)
        return NAN;
    struct point point = *run->point;
    struct result result = result_empty();
    struct run part = *run;
    point.work = (struct work){.amount = 1};
    part.point = &point;
    part.result = &result;
    part.aside = true;
    traffic_measure(traffic, &part, paths);
    return result.comm_us;
}

/* The ideal time, if the network needs no CPU once started and a copy needs all of it. */
static double ideal_us(int schedule, double work_us, double network_us, double copy_us)
{
    if (schedule == RMA_INTERLEAVED)
        return fmax(work_us + copy_us, network_us);
    return fmax(work_us, network_us) + copy_us;
}

static void add_ideal(struct traffic *traffic, struct run *run)
{
    double network_us = part_us(traffic, run, PATH_OFF_NODE);
    double copy_us = part_us(traffic, run, PATH_ON_NODE);
    /* Both parts include the epoch's synchronisation, which belongs to the network. */
    copy_us -= part_us(traffic, run, PATH_NONE);
    if (run->error->status == STATUS_OK)
        run->result->ideal_us =
            ideal_us(run->point->schedule, run->result->work_us, network_us, fmax(copy_us, 0));
}

static void run_schedule(struct run *run)
{
    const struct point *point = run->point;
    if (run->team->nodes < 2) {
        error_skip(run->error, "needs two nodes: on one, no transfer crosses the network");
        return;
    }
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return;
    /* The copy is issued first, since only then can a schedule gain by reordering. */
    struct traffic_transfer transfers[] = {{node_peer(run->team), point->on_node_size_bytes},
                                           {pairing.partner, point->size_bytes}};
    struct traffic_plan plan = {
        .kind = point->op,
        .count = 1,
        .transfers = transfers,
        .transfer_count = COUNT_OF(transfers),
    };
    one_sided_plan_pair(&plan, point, &pairing);

    /* The ideal time assumes no helper, and an order that the relay controls. */
    bool modelled = point->schedule >= 0 && !run->progress->strategy->queues_copies;
    struct traffic *traffic = traffic_create(run, &plan);
    if (traffic && traffic_measure(traffic, run, PATH_MIXED) && modelled)
        add_ideal(traffic, run);
    traffic_free(traffic);
}

const struct benchmark schedule_benchmark = {
    .name = "schedule",
    .summary = "an epoch with an on-node copy and an off-node transfer, in each order",
    .min_ranks = 2,
    .axes =
        {
            [AXIS_OP] = {.defaults = "put", .names = rma_move_name},
            AXES_OF_DESIGNS("plain", "fused"),
            AXES_OF_PROGRESS,
            AXES_OF_WORK("200us"),
            [AXIS_PLACEMENT] = {.defaults = "across", .only = "across"},
            [AXIS_SIDE] = {.defaults = "both"},
            [AXIS_SCHEDULE] = {.defaults = "issue-order,serial,interleaved"},
            [AXIS_ON_NODE_SIZE] = {.defaults = "1M,8M"},
            [AXIS_SIZE] = {.defaults = "256K,1M"},
        },
    .run = run_schedule,
};
