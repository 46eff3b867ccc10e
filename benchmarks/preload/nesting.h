/* What all exported symbols share. Each is defined as MPI_Name and as PMPI_Name, since the Fortran
 * bindings call either, and each passes on to the next definition of its own name, so that other
 * layers still run. So one call of the program may come through several times. */
#pragma once

#include "base/base.h"

#define EXPORTED __attribute__((visibility("default")))

/* Whether this thread is already in MPI. Its calls are then only passed on. */
extern _Thread_local bool nesting_is_inside __attribute__((tls_model("initial-exec")));

/* The next definition of a symbol, looked up once. */
struct next {
    const char *name;
    void *_Atomic function;
};

void *nesting_look_up(struct next *next);

/* The next definition, as a function of the same type as `model`. */
#define NEXT(model, next) ((__typeof__(&(model)))nesting_next(next))

ALWAYS_INLINE void *nesting_next(struct next *next)
{
    void *function = next->function;
    return function ? function : nesting_look_up(next);
}
