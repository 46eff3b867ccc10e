#include "replay/work.h"

#include <math.h>

#include "measure/stats.h"
#include "runtime/clock.h"

/* The typical time of one gap with so many units, or with no load at all. Trials are short, so that
 * most of them escape whatever else runs on this core. */
static double time_gap(const struct load *load, int64_t units, int gaps)
{
    double times_us[50];
    for (int trial = 0; trial < COUNT_OF(times_us); trial++) {
        double began_us = clock_relaxed_us(), now_us = began_us;
        for (int gap = 0; gap < gaps; gap++) {
            if (load)
                load->run(units);
            now_us = clock_relaxed_us();
        }
        times_us[trial] = (now_us - began_us) / gaps;
    }
    return stats_centre(times_us, COUNT_OF(times_us));
}

struct filler work_calibrate(int load, const struct team *team)
{
    const double trial_us = 100;
    struct filler filler = {load_get(load), .unit_us = load_unit_us(load)};
    int64_t units = (int64_t)ceil(trial_us / filler.unit_us);
    team_barrier(team);
    filler.unit_us = time_gap(filler.load, units, 1) / (double)units;
    filler.overhead_us = time_gap(filler.load, 0, 100);
    filler.timing_us = time_gap(NULL, 0, 100);
    return filler;
}

static int64_t take_units(struct filler *filler, double time_us)
{
    filler->owed_units += (time_us - filler->overhead_us - filler->timing_us) / filler->unit_us;
    int64_t units = MAX((int64_t)filler->owed_units, 0);
    filler->owed_units -= (double)units;
    return units;
}

double work_run_timed(struct filler *filler, double time_us, double now_us)
{
    /* Long enough to hold the kernel's ticks, which the recorded gaps hold too, and short enough
     * that most samples escape a stall. */
    const double sample_us = 10e3;
    do {
        double began_us = now_us, part_us = fmin(time_us, sample_us);
        int64_t units = take_units(filler, part_us);
        if (units > 0)
            filler->load->run(units);
        now_us = clock_relaxed_us();
        time_us -= part_us;
        filler->timed_units += units;
        filler->timed_us += units > 0 ? now_us - began_us - filler->overhead_us : 0;
        if ((double)filler->timed_units * filler->unit_us > 0.9 * sample_us) {
            filler->samples_us[filler->sample_count++ % WORK_SAMPLES] =
                filler->timed_us / (double)filler->timed_units;
            filler->timed_us = 0;
            filler->timed_units = 0;
        }
    } while (time_us > 0);
    return now_us;
}

void work_recalibrate(struct filler *filler)
{
    const int fewest = 5; /* from which a stall is trimmed */
    if (filler->sample_count < fewest)
        return;
    filler->unit_us =
        stats_centre(filler->samples_us, (int)MIN(filler->sample_count, WORK_SAMPLES));
    filler->sample_count = 0;
}

double work_run(struct filler *filler, double time_us, struct progress *progress,
                progress_step_fn *step, void *context)
{
    int64_t units = take_units(filler, time_us), slice = units;
    if (progress->plan.kind == PROGRESS_NONE) {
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
