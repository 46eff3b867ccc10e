/* COMB's post-work-wait method: post an operation, work without calling MPI, then wait. */
#include "micro/ops/operation.h"

static void run(struct run *run)
{
    int operation;
    const struct operation_family *family = operation_find(run, &operation);
    if (family)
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
            AXES_OF_TWO_SIDED,
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_PAIR] = {.defaults = ""},
            [AXIS_SIDE] = {.defaults = "both"},
            [AXIS_DATATYPE] = {.defaults = "contiguous"},
            [AXIS_SEGMENT] = {.defaults = "64"},
            [AXIS_RMA] = {.defaults = "mpi"},
            [AXIS_SYNC] = {.defaults = "plain,pscw,lock", .relay_defaults = "fused,lock"},
            [AXIS_WINDOW] = {.defaults = "allocated"},
            [AXIS_STRIDED] = {.defaults = "datatype", .relay_defaults = "auto"},
            AXES_OF_PROGRESS,
            [AXIS_THREADS] = {.defaults = "1"},
            AXES_OF_WORK(DEFAULT_WORK),
        },
    .means = operation_means,
    .run = run,
};
