/* Runs one point: starts its progress strategy and one-sided design around the benchmark. */
#pragma once

#include "measure/background.h"
#include "measure/counters.h"
#include "measure/first.h"
#include "measure/rounds.h"
#include "suite/benchmark.h"
#include "trace/profile.h"

/* One rank's times in one bracket. NAN where the section has no such phase. */
struct raw_sample {
    int round;
    enum bracket bracket;
    double times_us[6]; /* total, post, work, test, wait, late */
};

/* What a launch keeps from point to point. */
struct instruments {
    const struct counters *counters; /* or NULL */
    struct background background;
    struct first first; /* with --first */

    /* This rank's samples of the current point, if they are wanted. */
    bool keeps_raw;
    struct raw_sample *raw;
    int raw_count, raw_capacity;

    struct profile sites; /* of the current point, on rank 0 */
};

/* The level of thread support that the point's --threads needs. */
int run_thread_level(const struct point *point);

/* Straight after MPI_Init, with no team: sends the point's message once, as the first that the two
 * ranks exchange. run_point then adds its time to the row. */
void run_first(struct run run);

/* Collective over run.team, the world, with no progress or rma yet. Rank 0's result is the row. */
void run_point(struct run run);
