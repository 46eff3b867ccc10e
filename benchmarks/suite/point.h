/* One point of a sweep: a value for each axis. cli/input/options.c declares their names and limits.
 */
#pragma once

#include "base/base.h"

/* In the order of expansion: whether an axis has a meaning depends only on those before it. */
enum axis {
    AXIS_OP,
    AXIS_MODEL,
    AXIS_CLOCKS,
    AXIS_MATRIX,
    AXIS_TRACE,
    AXIS_STRETCH,
    AXIS_CLASS,
    AXIS_SHAPE,
    AXIS_SCALING,
    AXIS_PHASE,
    AXIS_GRID,
    AXIS_HALO,
    AXIS_BLOCK,
    AXIS_STEPS,
    AXIS_EXCHANGE,
    AXIS_CHUNKS,
    AXIS_PATTERN,
    AXIS_PLACEMENT,
    AXIS_PAIR,
    AXIS_SIDE,
    AXIS_ARRIVAL,
    AXIS_DATATYPE,
    AXIS_SEGMENT,
    AXIS_IN_PLACE,
    AXIS_REDUCE_TYPE,
    AXIS_REDUCE_OP,
    AXIS_ROOT,
    AXIS_RMA,
    AXIS_SYNC,
    AXIS_WINDOW,
    AXIS_AGGREGATE,
    AXIS_STRIDED,
    AXIS_SCHEDULE,
    AXIS_PROGRESS,
    AXIS_POLL_INTERVAL,
    AXIS_HELPER_CORE,
    AXIS_HELPER_WAIT,
    AXIS_GHOSTS,
    AXIS_IMBALANCE,
    AXIS_LATE,
    AXIS_THREADS,
    AXIS_LOAD,
    AXIS_BUFFERS,
    AXIS_WORK,
    AXIS_WORK_SCALE,
    AXIS_COMMUNICATORS,
    AXIS_IN_FLIGHT,
    AXIS_COUNT,
    AXIS_ON_NODE_SIZE,
    AXIS_SIZE,
    AXES
};

enum side { SIDE_BOTH, SIDE_SENDER, SIDE_RECEIVER };
enum arrival { ARRIVAL_TOGETHER, ARRIVAL_SENDER_FIRST, ARRIVAL_RECEIVER_FIRST };
enum placement { PLACEMENT_AUTO, PLACEMENT_ACROSS, PLACEMENT_WITHIN };
enum datatype { DATATYPE_CONTIGUOUS, DATATYPE_VECTOR };
enum in_place { IN_PLACE_OFF, IN_PLACE_ON };
enum buffers { BUFFERS_WARM, BUFFERS_COLD };
enum clocks { CLOCKS_REAL, CLOCKS_SKEWED };
enum problem_class { CLASS_S, CLASS_W, CLASS_A, CLASS_B, CLASS_C, CLASS_D, CLASS_E };
enum exchange_kind { EXCHANGE_BLOCKING, EXCHANGE_NONBLOCKING, EXCHANGE_ONE_SIDED };
enum scaling { SCALING_STRONG, SCALING_WEAK };

struct work {
    double amount; /* microseconds, or a multiple of the communication time */
    bool relative;
};

/* An axis with no value is negative, or NULL. A choice is its index among the option's names. */
struct point {
    int op, pattern, shape, phase; /* the benchmark names these itself */
    int clocks, problem_class, scaling, exchange;
    int placement, side, arrival, datatype, load, buffers;
    int in_place, reduce_type, reduce_op;
    int rma, sync, window, aggregate, strided, schedule;
    int progress, helper_core, helper_wait;
    int64_t size_bytes, count, on_node_size_bytes, segment_bytes, pair, ghosts;
    int64_t root, threads, communicators, in_flight;
    int64_t grid, halo, block, steps, chunks;
    double poll_interval_us, late_us, imbalance, stretch_us, work_scale;
    struct work work;
    const char *model, *matrix, *trace;
    uint64_t asked; /* bit (1 << axis) for each axis that the user named */
};

static inline bool point_asks(const struct point *point, enum axis axis)
{
    return point->asked & (1ULL << axis);
}
