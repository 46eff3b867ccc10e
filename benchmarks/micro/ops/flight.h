/* The requests of the operations that are in flight together, and their communicators. */
#pragma once

#include "suite/benchmark.h"

struct flight {
    const struct team *team;
    int count; /* --in-flight */
    MPI_Request *requests;
    MPI_Comm *comms; /* of each operation */
    int distinct_comms;
    int complete; /* so many of the first requests are known to be */
};

/* The first operation uses `comm`. Collective if --communicators gives the others copies of it. */
struct flight flight_create(const struct run *run, MPI_Comm comm);
void flight_free(struct flight *flight);

/* Creates a request for each operation that lasts from round to round, by a function that returns
 * an MPI error code, or NULL on a rank that has none. Collective: if the library refuses one on any
 * rank, skips the point and returns false. */
bool flight_create_requests(struct flight *flight, struct run *run,
                            int (*create)(void *state, int slot));

/* A subject's hooks, for a state that begins with a flight. So does that of `create`. */
void flight_start(void *state);
bool flight_test(void *state);
void flight_wait(void *state);
