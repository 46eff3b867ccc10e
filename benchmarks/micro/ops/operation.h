/* The operations of `pww`. Each family keeps its own table; this numbers them all. */
#pragma once

#include "suite/benchmark.h"

struct operation_family {
    name_fn *name;
    /* Optional. What the library lacks to run the operation, or NULL. */
    name_fn *lacks;
    /* Whether an axis that not all operations have, such as --side, applies to this one. */
    bool (*means)(int operation, const struct point *point, enum axis axis);
    void (*run)(struct run *run, int operation);
};

extern const struct operation_family send_family, collective_family;

name_fn operation_name, operation_lacks;

/* The family of --op, and the operation's number within it. */
const struct operation_family *operation_family(int index, int *operation);

/* Collective. `code` is what the call that creates a request returned under MPI_ERRORS_RETURN.
 * If it is an error on any rank, skips the point and returns false. */
bool operation_accepted(struct run *run, int code);
