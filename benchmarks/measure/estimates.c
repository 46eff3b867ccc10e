#include "measure/estimates.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* Times are never divided by less than this. */
static const double RESOLUTION_US = 0.001;

static const struct estimate NONE = {NAN, NAN, NAN};

/* Of some rounds. */
struct times {
    int count;
    struct stats_series series[BRACKETS];
    double us[BRACKETS]; /* each bracket's time, less the cost of timing */
    double empty_us;
};

/* Of the first `count` rounds. */
static struct times times_of(const struct rounds *rounds, int count)
{
    struct times times = {.count = count};
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        times.series[bracket] = stats_series_of(rounds->series[bracket][FIELD_TOTAL_US], count);
    times.empty_us = times.series[BRACKET_EMPTY].centre;
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        if (bracket != BRACKET_EMPTY)
            times.us[bracket] = fmax(times.series[bracket].centre - times.empty_us, RESOLUTION_US);
    if (rounds->goal == GOAL_COMPLETION) /* the ranks that work are not the timed ones */
        times.us[BRACKET_WORK] = stats_centre(rounds->series[BRACKET_WORK][FIELD_WORK_US], count);
    return times;
}

/* Of the first `count` rounds, or of all if that is 0. */
static struct times leading_times(const struct rounds *rounds, const struct times *all, int count)
{
    return count ? times_of(rounds, count) : *all;
}

/* The interval of a function of the net times, from its value and its derivative by each. */
static struct estimate estimate(const struct times *times, double value, double slopes[BRACKETS])
{
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        if (bracket != BRACKET_EMPTY)
            slopes[BRACKET_EMPTY] -= slopes[bracket];
    double half_width = stats_half_width(times->series, slopes, BRACKETS, times->count);
    return (struct estimate){value, value - half_width, value + half_width};
}

static struct estimate not_negative(struct estimate estimate)
{
    /* An end that is NAN stays so. */
    return (struct estimate){MAX(0, estimate.value), MAX(0, estimate.lo), MAX(0, estimate.hi)};
}

static struct estimate time_of(const struct times *times, enum bracket bracket)
{
    double slopes[BRACKETS] = {0};
    slopes[bracket] = 1;
    return not_negative(estimate(times, times->us[bracket], slopes));
}

static bool stands_out(const struct times *times, enum bracket bracket)
{
    return times->us[bracket] > fmax(times->empty_us / 4, RESOLUTION_US);
}

/* Whether the time stands out from the cost of timing, and from its own scatter. */
static bool is_resolved(const struct times *times, enum bracket bracket)
{
    return stands_out(times, bracket) && time_of(times, bracket).lo != 0;
}

double estimates_overlap(double comm_us, double work_us, double total_us)
{
    double shorter_us = fmin(comm_us, work_us);
    return shorter_us > RESOLUTION_US ? (comm_us + work_us - total_us) / shorter_us : NAN;
}

static struct estimate overlap_of(const struct times *times, enum bracket together)
{
    const double *us = times->us;
    enum bracket shorter = us[BRACKET_COMM] < us[BRACKET_WORK] ? BRACKET_COMM : BRACKET_WORK;
    if (!is_resolved(times, shorter))
        return NONE;
    double overlap = estimates_overlap(us[BRACKET_COMM], us[BRACKET_WORK], us[together]);
    double slopes[BRACKETS] = {[BRACKET_COMM] = 1 / us[shorter], [BRACKET_WORK] = 1 / us[shorter]};
    slopes[together] = -1 / us[shorter];
    slopes[shorter] -= overlap / us[shorter];
    return estimate(times, overlap, slopes);
}

/* Of a section, whose ideal version stands for the work. Each time is taken above the floor. Empty
 * unless the divisor stands out from its own scatter, and from that of what is divided. */
static struct estimate overlap_above_floor(const struct times *times)
{
    const double *us = times->us, floor_us = us[BRACKET_FLOOR];
    enum bracket shorter = us[BRACKET_COMM] < us[BRACKET_IDEAL] ? BRACKET_COMM : BRACKET_IDEAL;
    double slopes[BRACKETS] = {[BRACKET_FLOOR] = -1};
    slopes[shorter] = 1;
    struct estimate divisor = estimate(times, us[shorter] - floor_us, slopes);
    double overlap = estimates_overlap(us[BRACKET_COMM] - floor_us, us[BRACKET_IDEAL] - floor_us,
                                       us[BRACKET_BOTH] - floor_us);
    double by_time[BRACKETS] = {[BRACKET_COMM] = 1,
                                [BRACKET_IDEAL] = 1,
                                [BRACKET_BOTH] = -1,
                                [BRACKET_FLOOR] = overlap - 1};
    by_time[shorter] -= overlap;
    double margin = stats_margin(estimate(times, 0, by_time)) / divisor.value;
    return divisor.lo > 0 && margin < 1
               ? (struct estimate){overlap, overlap - margin, overlap + margin}
               : NONE;
}

/* From the rounds that have it. */
static struct estimate control_of(const struct rounds *rounds, const struct times *times)
{
    struct times then = leading_times(rounds, times, rounds->controlled);
    return overlap_of(&then, BRACKET_CONTROL);
}

static struct estimate exposed_of(const struct times *times)
{
    double slopes[BRACKETS] = {[BRACKET_WORK] = -1, [BRACKET_BOTH] = 1};
    return not_negative(estimate(times, times->us[BRACKET_BOTH] - times->us[BRACKET_WORK], slopes));
}

static struct estimate availability_of(const struct times *times)
{
    double total_us = times->us[BRACKET_BOTH], availability = times->us[BRACKET_WORK] / total_us;
    double slopes[BRACKETS] = {
        [BRACKET_WORK] = 1 / total_us, [BRACKET_BOTH] = -availability / total_us};
    return is_resolved(times, BRACKET_BOTH) ? not_negative(estimate(times, availability, slopes))
                                            : NONE;
}

/* From the ratio within each round, in which a change of the machine's speed cancels. */
static struct estimate speedup_of(const struct rounds *rounds)
{
    double *logarithms = memory_new(rounds->count, sizeof *logarithms);
    for (int round = 0; round < rounds->count; round++)
        logarithms[round] = log(rounds->series[BRACKET_BASELINE][FIELD_TOTAL_US][round] /
                                rounds->series[BRACKET_BOTH][FIELD_TOTAL_US][round]);
    struct estimate centre = stats_estimate(logarithms, rounds->count);
    free(logarithms);
    return (struct estimate){exp(centre.value), exp(centre.lo), exp(centre.hi)};
}

/* With this value, and an interval that holds the whole of the other's. */
static struct estimate widened_to(struct estimate other, double value)
{
    double margin = stats_margin(other) + fabs(value - other.value);
    return not_negative((struct estimate){value, value - margin, value + margin});
}

static double speedup_over_call(const double us[BRACKETS], double blocking_us)
{
    return (blocking_us + us[BRACKET_WORK]) / us[BRACKET_BOTH];
}

/* The blocking call, and the speed-up over that call followed by the work. If only the first rounds
 * have the call, it keeps its ratio to the nonblocking one, in case the machine's speed changed. */
static void add_blocking(const struct rounds *rounds, const struct times *times,
                         struct estimates *all)
{
    struct times then = leading_times(rounds, times, rounds->compared);
    double drift =
        (times->us[BRACKET_COMM] + times->empty_us) / (then.us[BRACKET_COMM] + then.empty_us);
    all->blocking_us =
        widened_to(time_of(&then, BRACKET_BASELINE), then.us[BRACKET_BASELINE] * drift);
    if (!is_resolved(times, BRACKET_BOTH))
        return;
    double total_us = then.us[BRACKET_BOTH];
    double speedup = speedup_over_call(then.us, then.us[BRACKET_BASELINE]);
    double slopes[BRACKETS] = {[BRACKET_BASELINE] = 1 / total_us,
                               [BRACKET_WORK] = 1 / total_us,
                               [BRACKET_BOTH] = -speedup / total_us};
    all->speedup = widened_to(estimate(&then, speedup, slopes),
                              speedup_over_call(times->us, all->blocking_us.value));
}

static double per_comm_us(const struct times *times, double amount)
{
    return amount > 0 && stands_out(times, BRACKET_COMM) ? amount / times->us[BRACKET_COMM] : NAN;
}

static double uncertainty_of(const struct rounds *rounds, const struct estimates *all)
{
    double of_speedup = stats_margin(all->speedup) / all->speedup.value;
    if (rounds->goal == GOAL_AVAILABILITY)
        return stats_margin(all->availability);
    if (rounds->has_floor)
        return fmax(stats_margin(all->total_us), stats_margin(all->ideal_us)) / all->total_us.value;
    if (rounds->goal != GOAL_OVERLAP)
        return rounds->has_baseline ? of_speedup
                                    : stats_margin(all->total_us) / all->total_us.value;
    double of_overlap = stats_margin(all->overlap);
    return !rounds->brief_baseline && of_speedup > of_overlap ? of_speedup : of_overlap;
}

struct estimates estimates_of(const struct rounds *rounds)
{
    const enum goal goal = rounds->goal;
    struct times times = times_of(rounds, rounds->count);
    struct estimates all = {
        .empty_us = times.empty_us,
        .comm_us = goal == GOAL_SECTION ? NONE : time_of(&times, BRACKET_COMM),
        .work_us = time_of(&times, BRACKET_WORK),
        .bandwidth_mb_s = per_comm_us(&times, rounds->payload_bytes),
        .operations_per_s = per_comm_us(&times, 1e6 * rounds->operations),
        .total_us = time_of(&times, BRACKET_BOTH),
        .exposed_us = goal == GOAL_COMPLETION ? NONE : exposed_of(&times),
        .overlap = goal == GOAL_OVERLAP ? overlap_of(&times, BRACKET_BOTH) : NONE,
        .control = goal == GOAL_OVERLAP ? control_of(rounds, &times) : NONE,
        .availability =
            goal == GOAL_OVERLAP || goal == GOAL_AVAILABILITY ? availability_of(&times) : NONE,
        .speedup = goal == GOAL_SECTION && rounds->has_baseline ? speedup_of(rounds) : NONE,
    };
    all.ideal_us = all.floor_us = all.blocking_us = NONE;
    if (goal == GOAL_OVERLAP && rounds->has_baseline)
        add_blocking(rounds, &times, &all);
    if (rounds->has_floor) {
        all.comm_us = time_of(&times, BRACKET_COMM);
        all.ideal_us = time_of(&times, BRACKET_IDEAL);
        all.floor_us = time_of(&times, BRACKET_FLOOR);
        all.overlap = overlap_above_floor(&times);
    }
    all.uncertainty = uncertainty_of(rounds, &all);
    return all;
}
