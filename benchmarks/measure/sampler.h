/* Measures one point: warms up, sizes the work, and takes rounds until the interval is tight. */
#pragma once

#include "measure/bracket.h"
#include "measure/settings.h"

struct sampler_job {
    const struct team *team;
    const struct subject *subject;
    struct progress *progress;
    const struct rma *rma;   /* or NULL */
    double poll_interval_us; /* 0 for no polls */
    const struct settings *settings;
    int load;
    int threads;        /* that share a working rank's work */
    double work;        /* microseconds, or a multiple of the communication time;
                         * if negative, as long as a stream of messages needs */
    bool work_relative; /* the latter */
    bool cold;
    bool clock_per_rank;
    struct background *background;
    const struct counters *counters; /* or NULL */

    /* Optional. Given this rank's part in each bracket; a round of -1 voids those before it. */
    void (*observe)(void *observer, int round, enum bracket bracket, const struct sample *mine);
    void *observer;
};

/* Collective. Fills the result on every rank, or fails it if any rank's data was wrong. */
void sampler_run(const struct sampler_job *job, struct result *result, struct error *error);
