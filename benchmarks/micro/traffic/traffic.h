/* The subject of every one-sided microbenchmark: a set of transfers that make up one epoch.
 *
 * The timed interval holds the operations and one whole epoch's synchronisation, or on a passive
 * window one flush, or a lock and an unlock for each target. The data changes on every iteration,
 * and is checked where it arrives. */
#pragma once

#include "suite/benchmark.h"

/* How a transfer's `count` items lie. A single item is contiguous either way. */
enum traffic_form {
    TRAFFIC_SCATTERED, /* an operation each; packed at the origin, shuffled at the target */
    TRAFFIC_STRIDED,   /* one operation; at both ends an equal gap follows each item */
};

struct traffic_transfer {
    int target;
    int64_t item_bytes;
};

struct traffic_plan {
    /* The same on every rank. */
    enum rma_kind kind;
    enum traffic_form form;
    int64_t count;
    enum goal goal;
    bool all_to_all;   /* open epochs with no list of neighbours */
    bool targets_wait; /* passive: origins tell their targets within the timed interval */

    /* This rank's part: what it starts, in order, on distinct targets. */
    const struct traffic_transfer *transfers;
    int transfer_count;
    bool works, timed;
    double delay_us;
};

/* Collective. NULL on every rank, with the error set, if it cannot run. */
struct traffic *traffic_create(struct run *run, const struct traffic_plan *plan);
void traffic_free(struct traffic *traffic);

/* Collective. Measures only the transfers on the given paths. Returns as run_measure does. */
bool traffic_measure(struct traffic *traffic, struct run *run, enum path paths);

/* Collective. The CPU time per iteration that the busiest target spent in the last measurement. */
double traffic_served_us(const struct traffic *traffic);

/* Collective. Creates, measures everything, and frees. */
void traffic_run(struct run *run, const struct traffic_plan *plan);
