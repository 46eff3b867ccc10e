/* Fills a recorded gap with a fixed amount of a load. */
#pragma once

#include "measure/load.h"
#include "progress/progress.h"

struct filler {
    const struct load *load;
    double unit_us;
    double owed_units; /* less than one, which the next gap takes over */
};

/* Collective, so that the load is timed beside the other ranks'. */
struct filler work_calibrate(int load, const struct team *team);

/* `progress` is NULL for work that is not assisted. Returns the time spent in polls. */
double work_run(struct filler *filler, double time_us, struct progress *progress,
                progress_step_fn *step, void *context);
