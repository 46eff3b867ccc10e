/* COMB's post-work-wait method: post an operation, work without calling MPI, then wait. */
#include "micro/ops/operation.h"

static bool means(const struct point *point, enum axis axis)
{
    int operation;
    switch (axis) {
    case AXIS_PLACEMENT:
    case AXIS_PAIR:
    case AXIS_SIDE:
    case AXIS_ARRIVAL:
    case AXIS_DATATYPE:
    case AXIS_RMA:
    case AXIS_STRIDED:
    case AXIS_BUFFERS:
    case AXIS_COUNT:
    case AXIS_SIZE: {
        const struct operation_family *family = operation_family(point->op, &operation);
        return family->means(operation, point, axis);
    }
    default:
        return true;
    }
}

static void run(struct run *run)
{
    int operation;
    const struct operation_family *family = operation_family(run->point->op, &operation);
    const char *lacks = operation_lacks(run->point->op);
    if (lacks)
        error_skip(run->error, "this MPI library lacks %s", lacks);
    else
        family->run(run, operation);
}

const struct benchmark pww_benchmark = {
    .name = "pww",
    .summary = "post an operation, work, wait: how much of it was hidden",
    .min_ranks = 2,
    .axes =
        {
            [AXIS_OP] = {.defaults = "isend", .names = operation_name},
            [AXIS_SIZE] = {.defaults = "4..4M"},
            [AXIS_COUNT] = {.defaults = "4"},
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_PAIR] = {.defaults = ""},
            [AXIS_SIDE] = {.defaults = "both"},
            [AXIS_ARRIVAL] = {.defaults = "together"},
            [AXIS_DATATYPE] = {.defaults = "contiguous"},
            [AXIS_SEGMENT] = {.defaults = "64"},
            [AXIS_RMA] = {.defaults = "mpi"},
            [AXIS_SYNC] = {.defaults = "plain,pscw,lock", .relay_defaults = "fused,lock"},
            [AXIS_WINDOW] = {.defaults = "allocated"},
            [AXIS_STRIDED] = {.defaults = "datatype", .relay_defaults = "auto"},
            AXES_OF_PROGRESS,
            AXES_OF_WORK(DEFAULT_WORK),
        },
    .means = means,
    .run = run,
};
