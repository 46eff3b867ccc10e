/* A clock that all ranks share: rank 0's, followed by the others through offset and drift. */
#pragma once

#include "runtime/team.h"

struct timebase {
    const struct team *team;
    bool per_rank; /* otherwise the ranks of a node are known to share a clock */
    int syncs;
    double first_local_us, first_offset_us;
    struct timebase_fit {
        double local_us;  /* when it was last synchronised */
        double offset_us; /* shared less local time, then */
        double rate;      /* growth of the offset per local microsecond */
        double error_us;  /* bound on the offset's error */
    } fit;
};

/* Collective. Measures the offset again, in logarithmically many steps, and updates the drift. */
void timebase_sync(struct timebase *timebase);

double timebase_shared_us(const struct timebase *timebase, double local_us);
double timebase_local_us(const struct timebase *timebase, double shared_us);

/* Whether there is more than one clock. */
bool timebase_needs_sync(const struct timebase *timebase);
