/* The first message of a launch. Many libraries connect a pair of ranks only when it is sent.
 *
 * Any agreement on a start would make that connection. So the receiver posts at once, the sender
 * lets some time pass, and their clocks are compared only afterwards. */
#pragma once

#include "measure/sampler.h"

/* One rank's part, by its own clock. */
struct first {
    bool posted, timed, is_wrong;
    double posted_us, ended_us;
};

/* Posts, works and waits once, and makes no other MPI call. The work must be given as a time. */
struct first first_time(const struct sampler_job *job);

/* Collective. Fills first_us, or fails if the data was wrong. Returns whether it is ok. */
bool first_fill(const struct first *first, const struct team *team, struct result *result,
                struct error *error);
