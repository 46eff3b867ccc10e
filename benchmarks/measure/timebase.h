/* A clock that all ranks share: rank 0's, followed by the others through offset and drift. */
#pragma once

#include "runtime/team.h"

enum { TIMEBASE_LEVELS_MAX = 31, TIMEBASE_PARTNERS_MAX = 4 };

struct timebase {
    const struct team *team;
    bool per_rank; /* otherwise the ranks of a node are known to share a clock */
    int clocks;

    /* One rank leads each clock, and only that rank has these peers. */
    int parent;                          /* in a binomial tree, or -1 */
    int children[TIMEBASE_LEVELS_MAX];   /* the largest subtree first */
    int partners[TIMEBASE_PARTNERS_MAX]; /* chosen without regard to the tree */
    int child_count, partner_count;

    bool has_first;
    double first_local_us, first_offset_us;
    struct timebase_fit {
        double local_us;  /* when it was last synchronised */
        double offset_us; /* shared less local time, then */
        double rate;      /* growth of the offset per local microsecond */
    } fit;
};

/* Collective. Connects the peers that it will use; the clocks still need timebase_sync. */
struct timebase timebase_open(const struct team *team, bool per_rank);

/* Collective. Measures the offset again, in logarithmically many steps, and updates the drift. */
void timebase_sync(struct timebase *timebase);

/* Collective. Measures how far apart the earliest and the latest shared clock are now, and adds an
 * allowance for the error that no measurement can show. The same on every rank. */
double timebase_spread_us(const struct timebase *timebase);

double timebase_shared_us(const struct timebase *timebase, double local_us);
double timebase_local_us(const struct timebase *timebase, double shared_us);
