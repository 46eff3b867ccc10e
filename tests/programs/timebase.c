/* Gives each rank another offset and drift, and checks what the synchronisation makes of them
 * against the host's real clock. The bounds hold however slowly the ranks run. */
#include <math.h>
#include <stdio.h>

#include "measure/timebase.h"
#include "runtime/clock.h"

static const double DRIFT_PPM = 100;

/* Returns the bound on the error, which includes what the clocks drifted during the exchange. */
static double synchronise(struct timebase *timebase)
{
    team_barrier(timebase->team);
    double began_us = clock_read_us(CLOCK_MONOTONIC);
    timebase_sync(timebase);
    double before_us = clock_read_us(CLOCK_MONOTONIC);
    double shared_us = timebase_shared_us(timebase, clock_now_us());
    double after_us = clock_read_us(CLOCK_MONOTONIC);

    double bound_us = timebase->fit.error_us + 1e-3 * (after_us - began_us);
    if (shared_us < before_us - bound_us || shared_us > after_us + bound_us)
        fatal("rank %d is %.1f us off, outside its bound of %.1f us", timebase->team->rank,
              shared_us - before_us, bound_us);
    return bound_us;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    struct team *team = team_create(MPI_COMM_WORLD);
    int sign = team->rank % 2 ? 1 : -1;
    double drift_ppm = sign * team->rank * DRIFT_PPM;
    clock_skew(sign * team->rank * 1e6, drift_ppm);

    struct timebase timebase = {.team = team, .per_rank = true};
    const double span_us = 500e3;
    double bound_us = synchronise(&timebase);
    clock_sleep_until(clock_now_us() + span_us);
    bound_us += synchronise(&timebase);

    /* Outside this range the synchronisation rightly ignores the measured rate. */
    double bound_ppm = 1 + 1e6 * bound_us / span_us, found_ppm = -1e6 * timebase.fit.rate;
    if (fabs(drift_ppm) + bound_ppm < 1000 && fabs(found_ppm - drift_ppm) > bound_ppm)
        fatal("rank %d drifts by %.0f ppm, not %.0f", team->rank, drift_ppm, found_ppm);
    double local_us = clock_now_us();
    if (fabs(timebase_local_us(&timebase, timebase_shared_us(&timebase, local_us)) - local_us) >
        0.1)
        fatal("shared time does not convert back on rank %d", team->rank);

    team_barrier(team);
    if (team->rank == 0)
        printf("%d clocks agree\n", team->size);
    team_free(team);
    MPI_Finalize();
    return 0;
}
