/* `pww`'s put, get and accumulate, and the plans that other one-sided benchmarks share with it. */
#pragma once

#include "micro/traffic/pairs.h"
#include "micro/traffic/traffic.h"

/* Measures one operation of this rma_kind in each pair of ranks. */
void one_sided_run(struct run *run, int kind);

/* Completes a plan in which each sender addresses its receiver: who works, and who is timed. */
void one_sided_plan_pair(struct traffic_plan *plan, const struct point *point,
                         const struct pairing *pairing);

/* Sets the plan's form and count from --size, --datatype and --segment, and returns the size of an
 * item; or skips the point and returns a negative size. */
int64_t one_sided_plan_datatype(struct traffic_plan *plan, struct run *run);

/* The axes of every one-sided benchmark, with its default designs for each back end. */
#define AXES_OF_ONE_SIDED(ops, mpi_syncs, relay_syncs)                                             \
    [AXIS_OP] = {.defaults = (ops), .names = rma_kind_name},                                       \
    [AXIS_RMA] = {.defaults = "mpi,relay"},                                                        \
    [AXIS_SYNC] = {.defaults = (mpi_syncs), .relay_defaults = (relay_syncs)},                      \
    [AXIS_WINDOW] = {.defaults = "allocated"}
