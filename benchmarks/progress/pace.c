#include "progress/pace.h"

#include <math.h>

static const double SHORTEST_NAP_US = 25, LONGEST_NAP_US = 400, LONGEST_REST_US = 10e3;
/* MPI does not say whether a call moved data, but one that did takes longer than this. */
static const double MOVING_STEP_US = 5;
/* A few wake-ups may follow each other closely, but in the long run they keep this distance. */
static const double MEAN_NAP_US = 300, BURST = 16;
/* A call was not in vain if the rank then stayed out of MPI for this long. */
static const double USEFUL_US = 200;

static double nap(struct pace *pace, double nap_us, double now_us)
{
    pace->nap_us = fmin(fmax(nap_us, SHORTEST_NAP_US), LONGEST_NAP_US);
    pace->rationed_until_us =
        fmax(pace->rationed_until_us, now_us - BURST * MEAN_NAP_US) + MEAN_NAP_US;
    return fmax(now_us + pace->nap_us, pace->rationed_until_us);
}

double pace_after_step(struct pace *pace, double began_us, double now_us)
{
    if (pace->stepping_since_us == 0)
        pace->stepping_since_us = began_us;
    if (began_us > pace->stepping_since_us + USEFUL_US)
        pace->rest_us = 0;
    return nap(pace, now_us - began_us > MOVING_STEP_US ? 0 : 2 * pace->nap_us, now_us);
}

double pace_after_miss(struct pace *pace, double now_us)
{
    double rest_us = pace->rest_us;
    pace->rest_us = fmin(fmax(2 * rest_us, SHORTEST_NAP_US), LONGEST_REST_US);
    pace->stepping_since_us = 0;
    return now_us + rest_us;
}

double pace_after_call(struct pace *pace, double now_us)
{
    return nap(pace, 0, now_us);
}
