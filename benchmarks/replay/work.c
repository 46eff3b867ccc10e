#include "replay/work.h"

#include <math.h>

#include "measure/stats.h"
#include "runtime/clock.h"

struct filler work_calibrate(int load, const struct team *team)
{
    /* Short, so that most trials escape whatever else runs on this core. */
    const double trial_us = 100;
    struct filler filler = {load_get(load), .unit_us = load_unit_us(load)};
    int64_t units = (int64_t)ceil(trial_us / filler.unit_us);
    double times_us[100];
    team_barrier(team);
    for (int trial = 0; trial < COUNT_OF(times_us); trial++) {
        double began_us = clock_relaxed_us();
        filler.load->run(units);
        times_us[trial] = clock_relaxed_us() - began_us;
    }
    filler.unit_us = stats_centre(times_us, COUNT_OF(times_us)) / (double)units;
    return filler;
}

double work_run(struct filler *filler, double time_us, struct progress *progress,
                progress_step_fn *step, void *context)
{
    filler->owed_units += time_us / filler->unit_us;
    int64_t units = (int64_t)filler->owed_units, slice = units;
    filler->owed_units -= (double)units;
    if (!progress) {
        if (units > 0)
            filler->load->run(units);
        return 0;
    }
    /* A little over half the interval, so that every other tick polls. */
    if (progress->strategy->polls)
        slice = (int64_t)ceil(0.52 * progress->plan.poll_interval_us / filler->unit_us);
    double polls_us = 0;
    progress_begin(progress, step, context);
    for (; units > 0; units -= slice) {
        filler->load->run(MIN(units, slice));
        if (units > slice)
            polls_us += progress_tick(progress);
    }
    progress_end(progress);
    return polls_us;
}
