/* Every MPI request of the relay, so that one call tests them all, with a callback for each. */
#pragma once

#include <mpi.h>

#include "base/base.h"

/* It may add requests, but never polls or waits. */
typedef void requests_callback_fn(void *argument);

struct requests {
    int count, capacity;
    MPI_Request *handles;
    struct continuation *continuations, *due;
    int *indices;
    MPI_Status *statuses;
};

/* Where the next MPI call is to put its request. */
MPI_Request *requests_add(struct requests *requests, requests_callback_fn *callback,
                          void *argument);

/* Runs the callback of each completed request. Returns whether there was any. */
bool requests_poll(struct requests *requests);

void requests_free(struct requests *requests);
