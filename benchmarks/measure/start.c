#include "measure/start.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/timebase.h"
#include "runtime/clock.h"

struct start {
    struct timebase timebase;
    double margin_us; /* time allowed for the agreement to reach every rank */
    bool missed;      /* the last deadline had passed when this rank came to wait for it */
    double error_us;
    double synced_us, sync_period_us;
};

static void synchronise(struct start *start)
{
    timebase_sync(&start->timebase);
    /* With two clocks, one of them is the shared clock and has no error. */
    const struct team *team = start->timebase.team;
    int clocks = start->timebase.per_rank ? team->size : team->nodes;
    double worst[] = {timebase_shared_us(&start->timebase, clock_now_us()),
                      start->timebase.fit.error_us * (clocks > 2 ? 2 : 1)};
    team_allreduce(team, worst, COUNT_OF(worst), MPI_DOUBLE, MPI_MAX);
    start->synced_us = worst[0];
    start->error_us = worst[1];
}

struct start *start_create(const struct team *team, bool clock_per_rank)
{
    struct start *start = memory_new(1, sizeof *start);
    start->timebase = (struct timebase){.team = team, .per_rank = clock_per_rank};
    start->margin_us = team->nodes > 1 ? 30 : 5;
    start->sync_period_us = INFINITY;
    if (timebase_needs_sync(&start->timebase)) {
        start->sync_period_us = 2000;
        synchronise(start);
    }
    return start;
}

void start_free(struct start *start)
{
    free(start);
}

double start_agree(struct start *start, double lead_us)
{
    const struct team *team = start->timebase.team;
    double worst[] = {timebase_shared_us(&start->timebase, clock_now_us()), start->missed};
    team_allreduce(team, worst, COUNT_OF(worst), MPI_DOUBLE, MPI_MAX);
    double now_us = worst[0];
    bool missed = worst[1] > 0;

    /* The margin settles where about one deadline in forty is missed. Ranks that share a core
     * cannot all be on time, whatever the margin. */
    start->margin_us *= missed ? 1.5 : 0.99;
    start->margin_us = fmin(fmax(start->margin_us, 1), team->any_crowded ? 100 : 1000);

    /* The drift is extrapolated no further than it has been watched, so the period doubles. */
    if (now_us - start->synced_us > start->sync_period_us) {
        start->sync_period_us = fmin(2 * start->sync_period_us, 50e3);
        synchronise(start);
        now_us = start->synced_us;
    }
    return timebase_local_us(&start->timebase, now_us + start->margin_us + lead_us);
}

double start_await(struct start *start, double deadline_us)
{
    start->missed = clock_relaxed_us() > deadline_us;
    while (start->timebase.team->cores.crowded && clock_relaxed_us() < deadline_us)
        sched_yield();
    clock_spin_until(deadline_us);
    return clock_now_us();
}

double start_error_us(const struct start *start)
{
    return start->error_us;
}
