#include "measure/start.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/stats.h"
#include "measure/timebase.h"
#include "runtime/clock.h"

/* The spread of the clocks, at a shared time. */
struct reading {
    double time_us, spread_us;
};

struct start {
    struct timebase timebase;

    /* A deadline lies ahead by the least time in which an agreement has reached every rank, and
     * by a margin for the times when it takes longer. */
    double least_reach_us, margin_us;
    double reach_us; /* of the last agreement, to this rank */
    bool missed;     /* the last deadline had passed when this rank came to wait for it */

    struct reading opening; /* the last one */
    double period_us;       /* between synchronisations */
    double *spreads_us;     /* at each deadline; from `covered` on, still the deadline itself */
    int count, covered;
};

static double shared_now_us(const struct start *start)
{
    return timebase_shared_us(&start->timebase, clock_now_us());
}

/* Collective. The time at which the last rank came. */
static double latest_us(const struct start *start)
{
    double time_us = shared_now_us(start);
    team_allreduce(start->timebase.team, &time_us, 1, MPI_DOUBLE, MPI_MAX);
    return time_us;
}

static struct reading read_spread(const struct start *start)
{
    double spread_us = timebase_spread_us(&start->timebase);
    return (struct reading){latest_us(start), spread_us};
}

/* Between two synchronisations each clock's error changes steadily, so their spread stays under
 * the straight line from one reading to the next. */
static void cover_deadlines(struct start *start)
{
    const struct reading from = start->opening, to = read_spread(start);
    for (; start->covered < start->count; start->covered++) {
        double *entry_us = &start->spreads_us[start->covered];
        double share = (*entry_us - from.time_us) / (to.time_us - from.time_us);
        *entry_us = from.spread_us + fmin(fmax(share, 0), 1) * (to.spread_us - from.spread_us);
    }
    start->opening = to;
}

static void synchronise(struct start *start)
{
    timebase_sync(&start->timebase);
    start->opening = read_spread(start);
}

struct start *start_create(const struct team *team, bool clock_per_rank)
{
    struct start *start = memory_new(1, sizeof *start);
    *start = (struct start){
        .timebase = timebase_open(team, clock_per_rank),
        .least_reach_us = INFINITY,
        .margin_us = team->nodes > 1 ? 30 : 5,
        .period_us = INFINITY,
    };
    if (start->timebase.clocks > 1) {
        start->period_us = 2000;
        synchronise(start);
    }
    double agreed_us = latest_us(start);
    start->reach_us = shared_now_us(start) - agreed_us;
    return start;
}

void start_free(struct start *start)
{
    free(start->spreads_us);
    free(start);
}

/* The margin settles where about one deadline in eighty is missed. Ranks that share a core cannot
 * all be on time, whatever it is. */
static double time_to_allow_us(struct start *start, double reach_us, bool missed)
{
    const bool crowded = start->timebase.team->any_crowded;
    start->least_reach_us = crowded ? 0 : fmin(start->least_reach_us, fmax(reach_us, 0));
    double limit_us = crowded ? 100 : fmax(1000, 4 * start->least_reach_us);
    double margin_us = missed ? 1.5 * start->margin_us : 0.995 * start->margin_us;
    start->margin_us = fmin(fmax(margin_us, 1), limit_us);
    return start->least_reach_us + start->margin_us;
}

double start_agree(struct start *start, double lead_us)
{
    enum { NOW_US, REACH_US, MISSED };
    double worst[] = {
        [NOW_US] = shared_now_us(start), [REACH_US] = start->reach_us, [MISSED] = start->missed};
    team_allreduce(start->timebase.team, worst, COUNT_OF(worst), MPI_DOUBLE, MPI_MAX);
    double now_us = worst[NOW_US];

    /* The drift is extrapolated no further than it has been watched, so the period doubles. On a
     * slow network it also leaves two thirds of the time for measuring. */
    if (now_us - start->opening.time_us > start->period_us) {
        cover_deadlines(start);
        synchronise(start);
        double spent_us = start->opening.time_us - now_us;
        start->period_us = fmax(fmin(2 * start->period_us, 50e3), 2 * spent_us);
        now_us = start->opening.time_us;
    }

    double deadline_us =
        now_us + time_to_allow_us(start, worst[REACH_US], worst[MISSED] > 0) + lead_us;
    if (start->timebase.clocks > 1)
        MEMORY_APPEND(start->spreads_us, start->count, deadline_us);
    start->reach_us = shared_now_us(start) - now_us;
    return timebase_local_us(&start->timebase, deadline_us);
}

double start_await(struct start *start, double deadline_us)
{
    start->missed = clock_relaxed_us() > deadline_us;
    while (start->timebase.team->cores.crowded && clock_relaxed_us() < deadline_us)
        sched_yield();
    clock_spin_until(deadline_us);
    return clock_now_us();
}

double start_error_us(struct start *start)
{
    if (start->count == 0)
        return 0;
    cover_deadlines(start);
    return stats_quantile(start->spreads_us, start->count, 0.95);
}
