/* The MPI library's own busy threads, such as a progress thread that spins from MPI_Init on.
 *
 * They would slow the work alone as much as the work beside communication, and so seem to cost
 * nothing. So they are paused while the work is timed alone. */
#pragma once

#include "base/base.h"

struct background {
    int count;
    struct background_thread {
        int id;
        double cpu_us; /* when it was found */
    } threads[32];
    bool unstoppable;                /* a thread did not answer the signal */
    double looked_us, others_cpu_us; /* at the last call of background_find */
};

/* Finds the busy threads, which takes a millisecond unless no thread has run since the last call.
 * The struct starts zeroed. No helper thread of ours may exist. */
void background_find(struct background *background);

/* Their CPU time together. */
double background_cpu_us(const struct background *background);

/* In between, the caller must not call MPI or allocate: a thread may be paused holding a lock. */
void background_pause(struct background *background);
void background_resume(const struct background *background);
