/* `pww`'s one-sided operations, and the plans that other one-sided benchmarks share with it. */
#pragma once

#include "micro/traffic/pairs.h"
#include "micro/traffic/traffic.h"

/* Measures one operation of this rma_kind in each pair of ranks. */
void one_sided_run(struct run *run, int kind);

/* Whether an axis applies to an operation: an atomic has one size, and no datatype. */
bool one_sided_kind_has(int kind, enum axis axis);

/* The bytes of one operation: --size, or a word for an atomic. */
int64_t one_sided_size_bytes(int kind, const struct point *point);

/* Completes a plan in which each sender addresses its receiver: who works, and who is timed. */
void one_sided_plan_pair(struct traffic_plan *plan, const struct point *point,
                         const struct pairing *pairing);

/* Sets the plan's form and count from --size, --datatype and --segment, and returns the size of an
 * item; or skips the point and returns a negative size. */
int64_t one_sided_plan_datatype(struct traffic_plan *plan, struct run *run);

/* The axes of every one-sided benchmark, with its default designs for each back end. */
#define AXES_OF_DESIGNS(mpi_syncs, relay_syncs)                                                    \
    [AXIS_RMA] = {.defaults = "mpi,relay"},                                                        \
    [AXIS_SYNC] = {.defaults = (mpi_syncs), .relay_defaults = (relay_syncs)},                      \
    [AXIS_WINDOW] = {.defaults = "allocated"}

/* The same, with every kind of operation. */
#define AXES_OF_ONE_SIDED(ops, mpi_syncs, relay_syncs)                                             \
    [AXIS_OP] = {.defaults = (ops), .names = rma_kind_name}, AXES_OF_DESIGNS(mpi_syncs, relay_syncs)
