/* The time at each call site, in the latest runs of one version of a replay. No MPI. */
#pragma once

#include "base/base.h"

struct site_times {
    int64_t site_count, runs;
    double *all_us;
    double *now_us; /* by site, for the run that has begun */
};

/* Free `all_us`. */
struct site_times site_times_create(int64_t site_count);
void site_times_begin(struct site_times *times);

/* Over the runs, with stalls left out as they are from a row's own times. */
double site_times_centre(const struct site_times *times, int64_t site);
