/* Every MPI request of the relay, with a callback for each.
 *
 * A poll must not take longer because many are outstanding. While they are few, one call tests them
 * all. Otherwise a poll tests three spans: the oldest and the newest, which are the likeliest to
 * complete, and one of those between, which take turns. It always tests what is new since the last.
 */
#pragma once

#include <mpi.h>

#include "base/base.h"

enum { REQUESTS_SPAN = 64 };

/* It may add requests, but never polls or waits. */
typedef void requests_callback_fn(void *argument);

struct requests {
    int count; /* outstanding */
    /* Places in the arrays, which are in the order of posting. A completed request leaves a hole.
     */
    int oldest, next_turn, untested, end, capacity;
    MPI_Request *handles;
    struct continuation *continuations, *due;
    int *indices;
    MPI_Status *statuses;
};

/* Where the next MPI call is to put its request. */
MPI_Request *requests_add(struct requests *requests, requests_callback_fn *callback,
                          void *argument);

/* Runs the callback of each request that it finds complete. Returns whether there was any. */
bool requests_poll(struct requests *requests);

void requests_free(struct requests *requests);
