/* The operations of `pww` and `busy-target`. Each family keeps its own table; this numbers them
 * all. */
#pragma once

#include "suite/benchmark.h"

/* Who computes in busy-target. */
struct busy {
    int target;
    bool works; /* this rank */
};

struct operation_family {
    name_fn *name;
    /* Optional. What the library lacks to run the operation, or NULL. */
    name_fn *lacks;
    /* Whether an axis that not all operations have, such as --side, applies to this one. */
    bool (*means)(int operation, const struct point *point, enum axis axis);
    void (*run)(struct run *run, int operation);
    /* The same for busy-target. NULL for one-sided operations, which it plans itself. */
    void (*run_busy)(struct run *run, int operation, const struct busy *busy);
};

extern const struct operation_family send_family, collective_family;

name_fn operation_name, operation_lacks;

/* The family of --op, and the operation's number within it. */
const struct operation_family *operation_family(int index, int *operation);

/* The same for the point; or NULL, after skipping it, if the library lacks the operation. */
const struct operation_family *operation_find(struct run *run, int *operation);

/* A benchmark's `means`, as far as the operation decides it. */
bool operation_means(const struct point *point, enum axis axis);

/* The axes that only sends and collectives have. */
#define AXES_OF_TWO_SIDED                                                                          \
    [AXIS_ARRIVAL] = {.defaults = "together"}, [AXIS_COUNT] = {.defaults = "4"},                   \
    [AXIS_IN_FLIGHT] = {.defaults = "1"}, [AXIS_COMMUNICATORS] = {.defaults = "1"},                \
    [AXIS_IN_PLACE] = {.defaults = "off"}, [AXIS_ROOT] = {.defaults = "0"},                        \
    [AXIS_REDUCE_TYPE] = {.defaults = "uint32"}, [AXIS_REDUCE_OP] = {.defaults = "sum"}
