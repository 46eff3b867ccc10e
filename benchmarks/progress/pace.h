/* How long a helper thread naps. Each wake-up takes several microseconds from the computation, so
 * it comes soon only where that is likely to move data. No MPI, and no clock of its own. */
#pragma once

#include "base/base.h"

/* Starts zeroed. */
struct pace {
    double nap_us, rest_us;
    double stepping_since_us; /* 0 after a miss */
    double rationed_until_us;
};

/* Each returns the time of the next wake-up. The first is for a step that began at began_us. */
double pace_after_step(struct pace *pace, double began_us, double now_us);

/* A miss finds the rank in MPI, or nothing to drive. The thread rests, and then sleeps until its
 * rank calls it. Rests grow while the calls are in vain, as they are in a program that waits for
 * each message at once. */
double pace_after_miss(struct pace *pace, double now_us);
double pace_after_call(struct pace *pace, double now_us);
