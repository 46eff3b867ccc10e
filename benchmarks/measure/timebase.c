#include "measure/timebase.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "runtime/clock.h"

enum { ROUND_TRIPS = 16 };

struct ping {
    double sent_us;     /* shared time, as the sender knows it */
    double shortest_us; /* the least apparent flight time that the sender has seen */
    double error_us;    /* of the sender's clock */
};

double timebase_shared_us(const struct timebase *timebase, double local_us)
{
    const struct timebase_fit *fit = &timebase->fit;
    return local_us + fit->offset_us + fit->rate * (local_us - fit->local_us);
}

double timebase_local_us(const struct timebase *timebase, double shared_us)
{
    const struct timebase_fit *fit = &timebase->fit;
    return fit->local_us + (shared_us - fit->offset_us - fit->local_us) / (1 + fit->rate);
}

bool timebase_needs_sync(const struct timebase *timebase)
{
    return (timebase->per_rank ? timebase->team->size : timebase->team->nodes) > 1;
}

/* Both ends run the same code, so that the two directions cost the same. Returns the last ping
 * received, and the least apparent flight time towards this end. */
static struct ping ping_pong(const struct timebase *timebase, int peer, bool parent,
                             double *shortest_us)
{
    const struct team *team = timebase->team;
    struct ping in = {0};
    MPI_Request request;
    *shortest_us = INFINITY;
    for (int leg = 0; leg <= 2 * ROUND_TRIPS; leg++) {
        if ((leg % 2 == 0) == parent) {
            struct ping out = {.shortest_us = *shortest_us, .error_us = timebase->fit.error_us};
            out.sent_us = timebase_shared_us(timebase, clock_now_us());
            MPI_Isend(&out, sizeof out, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
            team_wait(team, 1, &request);
        } else {
            MPI_Irecv(&in, sizeof in, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
            team_wait(team, 1, &request);
            double flight_us = timebase_shared_us(timebase, clock_now_us()) - in.sent_us;
            *shortest_us = fmin(*shortest_us, flight_us);
        }
    }
    return in;
}

/* No message arrives before it was sent, which bounds this clock's error from both sides. */
static void follow(struct timebase *timebase, int parent)
{
    double down_us;
    struct ping last = ping_pong(timebase, parent, false, &down_us);
    double up_us = last.shortest_us, now_us = clock_now_us();

    struct timebase_fit fit = {
        .local_us = now_us,
        .offset_us = timebase_shared_us(timebase, now_us) - now_us + (up_us - down_us) / 2,
        .error_us = last.error_us + fabs(up_us + down_us) / 2,
    };
    if (timebase->syncs == 0) {
        timebase->first_local_us = now_us;
        timebase->first_offset_us = fit.offset_us;
    } else {
        /* NTP slews a clock by at most 500 ppm; more than twice that is a disturbed ping-pong. */
        double rate =
            (fit.offset_us - timebase->first_offset_us) / (now_us - timebase->first_local_us);
        fit.rate = fabs(rate) < 1e-3 ? rate : 0;
    }
    timebase->fit = fit;
}

/* The ranks that own a clock, in order. Returns their number, and this rank's place or -1. */
static int find_leaders(const struct timebase *timebase, int *leaders, int *place)
{
    const struct team *team = timebase->team;
    int count = 0;
    *place = -1;
    for (int rank = 0; rank < team->size; rank++) {
        if (!timebase->per_rank && team->node_of[rank] != count)
            continue;
        if (rank == team->rank)
            *place = count;
        leaders[count++] = rank;
    }
    return count;
}

void timebase_sync(struct timebase *timebase)
{
    const struct team *team = timebase->team;
    int *leaders = memory_new(team->size, sizeof *leaders), place;
    int count = find_leaders(timebase, leaders, &place);

    /* A binomial tree: in each step, every synchronised leader teaches one more. */
    for (int step = 1; place >= 0 && step < count; step *= 2) {
        if (place < step && place + step < count)
            ping_pong(timebase, leaders[place + step], true, &(double){0});
        else if (place >= step && place < 2 * step)
            follow(timebase, leaders[place - step]);
    }
    free(leaders);
    timebase->syncs++;

    if (!timebase->per_rank) {
        MPI_Request request;
        MPI_Ibcast(&timebase->fit, sizeof timebase->fit, MPI_BYTE, 0, team->node_comm, &request);
        team_wait(team, 1, &request);
    }
}
