/* A rank's work in one bracket: slices of the load, with polls and parts between them. */
#pragma once

#include "measure/load.h"
#include "measure/subject.h"
#include "measure/threads.h"

struct computation {
    const struct subject *subject;
    struct progress *progress;
    const struct load *load;
    struct threads *threads;       /* or NULL. Only the first of them polls */
    int64_t units, units_per_poll; /* of the load, for each thread */

    int64_t polls; /* made by the rank itself, in all runs so far */

    /* Of the last run. */
    bool in_flight;
    double stopped_us;
    double done_us; /* the time at which a test first returned true, or infinity */
    int64_t tests;  /* until then, by the rank or its helper */
};

/* Returns the time spent at the stops between slices. With nothing in flight it stops at the same
 * places and calls nothing, so that only the calls count as cost. */
double computation_run(struct computation *computation, bool in_flight);

/* Whether its threads compete for a core. */
bool computation_shares_core(const struct computation *computation);
