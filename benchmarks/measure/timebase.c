#include "measure/timebase.h"

#include <math.h>

#include "runtime/clock.h"

enum { ROUND_TRIPS = 16 };

/* A path that is slower in one direction cannot be told from a clock that is off. The slower
 * direction is taken to need at most 60% of a round trip, which hides this share of a latency. */
static const double ASYMMETRY = 0.2;

/* Over so many latencies, a drift of tens of ppm grows as large as the noise of an offset. */
static const double DRIFT_SHOWS_LATENCIES = 1000;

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

struct ping {
    double sent_us;     /* shared time, as the sender knows it */
    double shortest_us; /* the least apparent flight time that the sender has seen */
};

struct comparison {
    double behind_us;  /* this rank's shared clock, of the peer's */
    double latency_us; /* half of the shortest round trip */
};

/* Both ends run the same code, so that the two directions cost the same. The least flight time in
 * each is the one that nothing delayed. */
static struct comparison compare(const struct timebase *timebase, int peer, int round_trips)
{
    const struct team *team = timebase->team;
    struct ping in = {0};
    MPI_Request request;
    double shortest_us = INFINITY;
    for (int leg = 0; leg <= 2 * round_trips; leg++) {
        if ((leg % 2 == 0) == (team->rank < peer)) {
            struct ping out = {timebase_shared_us(timebase, clock_now_us()), shortest_us};
            MPI_Isend(&out, sizeof out, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
            team_wait(team, 1, &request);
        } else {
            MPI_Irecv(&in, sizeof in, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
            team_wait(team, 1, &request);
            double flight_us = timebase_shared_us(timebase, clock_now_us()) - in.sent_us;
            shortest_us = fmin(shortest_us, flight_us);
        }
    }
    return (struct comparison){.behind_us = (in.shortest_us - shortest_us) / 2,
                               .latency_us = fabs(in.shortest_us + shortest_us) / 2};
}

static int leader_of(const struct timebase *timebase, int clock)
{
    return timebase->per_rank ? clock : node_map_rank(&timebase->team->map, clock, 0);
}

static void find_peers(struct timebase *timebase, int clock)
{
    const int clocks = timebase->clocks;
    for (int step = 1; step < clocks; step *= 2) {
        if (clock < step && clock + step < clocks)
            timebase->children[timebase->child_count++] = leader_of(timebase, clock + step);
        else if (clock >= step && clock < 2 * step)
            timebase->parent = leader_of(timebase, clock - step);
    }
    /* Each turn pairs the clocks whose numbers have a given sum. The multiples of a large prime
     * give different sums, far apart. */
    const int64_t prime = 2654435761;
    for (int turn = 1; turn <= MIN(clocks, TIMEBASE_PARTNERS_MAX); turn++) {
        int partner = (int)((turn * prime - clock) % clocks);
        if (partner != clock)
            timebase->partners[timebase->partner_count++] = leader_of(timebase, partner);
    }
}

struct timebase timebase_open(const struct team *team, bool per_rank)
{
    struct timebase timebase = {.team = team,
                                .per_rank = per_rank,
                                .clocks = per_rank ? team->size : team->nodes,
                                .parent = -1};
    if (per_rank || team->node_rank == 0)
        find_peers(&timebase, per_rank ? team->rank : team->node);

    /* A first message may take milliseconds, in which the clocks already set would drift. So every
     * pair is connected, and has finished connecting, beforehand. */
    if (timebase.parent >= 0)
        compare(&timebase, timebase.parent, 1);
    for (int child = 0; child < timebase.child_count; child++)
        compare(&timebase, timebase.children[child], 1);
    for (int partner = 0; partner < timebase.partner_count; partner++)
        compare(&timebase, timebase.partners[partner], 1);
    if (timebase.clocks > 1)
        team_allreduce(team, &(double){0}, 1, MPI_DOUBLE, MPI_MAX);
    return timebase;
}

static void follow_parent(struct timebase *timebase)
{
    struct comparison parent = compare(timebase, timebase->parent, ROUND_TRIPS);
    double now_us = clock_now_us();
    struct timebase_fit fit = {
        .local_us = now_us,
        .offset_us = timebase_shared_us(timebase, now_us) - now_us + parent.behind_us,
    };
    if (timebase->has_first) {
        /* A drift that has been watched too briefly is mostly noise, and is scaled down. */
        double watched_us = now_us - timebase->first_local_us;
        double shows_us = DRIFT_SHOWS_LATENCIES * parent.latency_us;
        double rate = (fit.offset_us - timebase->first_offset_us) * watched_us /
                      (watched_us * watched_us + shows_us * shows_us);
        /* NTP slews a clock by at most 500 ppm; more than twice that is a disturbed ping-pong. */
        fit.rate = fabs(rate) < 1e-3 ? rate : 0;
    } else {
        timebase->has_first = true;
        timebase->first_local_us = now_us;
        timebase->first_offset_us = fit.offset_us;
    }
    timebase->fit = fit;
}

void timebase_sync(struct timebase *timebase)
{
    const struct team *team = timebase->team;
    if (timebase->parent >= 0)
        follow_parent(timebase);
    for (int child = 0; child < timebase->child_count; child++)
        compare(timebase, timebase->children[child], ROUND_TRIPS);

    if (!timebase->per_rank && team->node_size > 1) {
        MPI_Request request;
        MPI_Ibcast(&timebase->fit, sizeof timebase->fit, MPI_BYTE, 0, team->node_comm, &request);
        team_wait(team, 1, &request);
    }
}

/* A clock's partners are a sample of the others, so its mean distance from them is its own error,
 * however that built up along the tree or drifted since. */
double timebase_spread_us(const struct timebase *timebase)
{
    double behind_us = 0, hidden_us = 0;
    for (int partner = 0; partner < timebase->partner_count; partner++) {
        struct comparison found = compare(timebase, timebase->partners[partner], ROUND_TRIPS);
        behind_us += found.behind_us / timebase->partner_count;
        hidden_us += ASYMMETRY * found.latency_us / timebase->partner_count;
    }
    double furthest_us[] = {hidden_us + behind_us, hidden_us - behind_us};
    team_allreduce(timebase->team, furthest_us, COUNT_OF(furthest_us), MPI_DOUBLE, MPI_MAX);
    /* The sample leaves the clock itself out. Of two clocks, each reports the whole distance. */
    return (furthest_us[0] + furthest_us[1]) * (timebase->clocks - 1) / timebase->clocks;
}
