/* The timing loop: one bracket, on every rank at once. */
#pragma once

#include "measure/background.h"
#include "measure/computation.h"
#include "measure/counters.h"
#include "measure/rounds.h"
#include "measure/start.h"
#include "rma/rma.h"

struct bracket_timer {
    const struct team *team;
    const struct subject *subject;
    struct progress *progress;
    const struct rma *rma; /* or NULL */
    struct computation *computation;
    struct background *background;
    bool any_background; /* on some rank */
    bool cold;

    /* While set, events are added to `counts`. Reading them disturbs the times. */
    const struct counters *counters;
    double counts[RESULT_EVENTS_MAX][PHASE_COUNT];

    /* The timer's own. */
    struct start *start;
    MPI_Datatype sample_type;
    MPI_Op sample_op;
    uint32_t iteration;
    double began_us, lead_us, shortest_span_us[BRACKETS];
};

/* Collective. The caller fills the first group of fields beforehand. */
void bracket_timer_open(struct bracket_timer *timer, bool clock_per_rank);
void bracket_timer_close(struct bracket_timer *timer);

void bracket_set_work(struct bracket_timer *timer, int64_t units, int64_t units_per_poll);

/* Collective. Returns the same sample on every rank, and this rank's own part in `mine`. */
struct sample bracket_time(struct bracket_timer *timer, enum bracket bracket, struct sample *mine);
