/* Fills a recorded gap with a fixed amount of a load. */
#pragma once

#include "measure/load.h"
#include "progress/progress.h"

enum { WORK_SAMPLES = 64 };

struct filler {
    const struct load *load;
    double unit_us;
    /* What the replay itself spends in each gap, and on timing each call. Both are taken off the
     * work. */
    double overhead_us, timing_us;
    double owed_units; /* which the next gap takes over */

    /* The latest times of a unit, and the work towards the next of them. */
    double samples_us[WORK_SAMPLES];
    int64_t sample_count, timed_units;
    double timed_us;
};

/* Collective, so that the load is timed beside the other ranks'. */
struct filler work_calibrate(int load, const struct team *team);

/* A negative time is taken off the next gaps. Returns the time spent in polls. */
double work_run(struct filler *filler, double time_us, struct progress *progress,
                progress_step_fn *step, void *context);

/* Unassisted work that also times the load. Takes the clock's last reading, and returns its next.
 */
double work_run_timed(struct filler *filler, double time_us, double now_us);

/* Takes the load's speed from work_run_timed, if that has seen enough of it. */
void work_recalibrate(struct filler *filler);
