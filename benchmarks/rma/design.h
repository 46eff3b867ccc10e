/* The one-sided designs, their names, and the back ends that have each. */
#pragma once

#include "base/base.h"

enum rma_backend_kind { RMA_MPI, RMA_RELAY };
enum rma_kind { RMA_PUT, RMA_GET, RMA_ACCUMULATE, RMA_FETCH_AND_OP, RMA_COMPARE_AND_SWAP };
enum rma_window_kind { RMA_ALLOCATED, RMA_CREATED };
enum rma_aggregate { RMA_AGGREGATE_OFF, RMA_AGGREGATE_ON, RMA_AGGREGATE_INDEXED };
enum rma_schedule { RMA_ISSUE_ORDER, RMA_SERIAL, RMA_INTERLEAVED };

enum rma_sync {
    RMA_PLAIN,
    RMA_ASSERTED,
    RMA_PSCW,
    RMA_FLUSH,
    RMA_NOTIFIED,
    RMA_DEFERRED,
    RMA_NAIVE,
    RMA_TARGETED,
    RMA_COUNTED,
    RMA_FUSED,
    RMA_LOCK,
    RMA_LOCK_SHARED,
    RMA_LOCK_EXCLUSIVE,
};

/* An atomic works on one word, and fetches its old value. The other kinds move any data. */
static inline bool rma_kind_is_atomic(int kind)
{
    return kind >= RMA_FETCH_AND_OP;
}

/* Whether targets take no part in completing operations. */
static inline bool rma_sync_is_passive(int sync)
{
    return sync >= RMA_LOCK;
}

/* Whether an origin locks each target for as long as it addresses it. */
static inline bool rma_sync_locks_targets(int sync)
{
    return sync >= RMA_LOCK_SHARED;
}

/* RMA_CONTIGUOUS is the `strided` benchmark's baseline: the same bytes with no gaps. */
enum rma_strided { RMA_PACKED, RMA_SEGMENTS, RMA_ASSISTED, RMA_AUTO, RMA_DATATYPE, RMA_CONTIGUOUS };

/* As in struct point, a choice that was not made is negative. rma_start then takes the back end's
 * best: allocated, off and datatype for `mpi`; on, auto and interleaved for `relay`. */
struct rma_design {
    int backend, sync, window, aggregate, strided, schedule;
};

name_fn rma_backend_name, rma_kind_name, rma_window_name, rma_sync_name, rma_aggregate_name,
    rma_strided_name, rma_schedule_name;
name_fn rma_move_name; /* the kinds that are not atomic */

/* The back ends that have a design, as a set of (1 << enum rma_backend_kind). */
enum { RMA_ON_MPI = 1 << RMA_MPI, RMA_ON_RELAY = 1 << RMA_RELAY, RMA_ON_BOTH = 3 };
unsigned rma_sync_backends(int sync);
unsigned rma_aggregate_backends(int aggregate);
unsigned rma_strided_backends(int strided);

/* Whether closing an epoch sends a message from every rank to every rank. */
bool rma_sync_is_quadratic(int sync, bool has_neighbours);
