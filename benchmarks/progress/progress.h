/* Who moves data while a rank computes.
 *
 * A rank brackets each stretch of computation with progress_begin and progress_end, and calls MPI
 * only outside them. A helper thread calls the step only inside them, so the step
 * needs no locking of its own and MPI_THREAD_SERIALIZED is enough. */
#pragma once

#include "progress/helper.h"
#include "runtime/team.h"

enum progress_kind {
    PROGRESS_NONE,
    PROGRESS_POLL,
    PROGRESS_THREAD,
    PROGRESS_GHOST,
    PROGRESS_STEAL
};
enum helper_core { HELPER_AUTO, HELPER_SPARE, HELPER_SIBLING, HELPER_OWN };
enum helper_wait { HELPER_WAIT_AUTO, HELPER_SPIN, HELPER_BACKOFF };

struct progress_strategy {
    const char *name;
    const char *summary;
    bool polls;         /* the rank steps between slices of its work */
    bool threaded;      /* a helper thread steps */
    bool ghosts;        /* ranks set aside serve the relay */
    bool steals;        /* waiting ranks serve the relay for their node peers */
    bool queues_copies; /* somebody else may run a large copy, so the caller should not */
};

const struct progress_strategy *progress_strategy(int kind);
name_fn progress_name, progress_helper_core_name, progress_helper_wait_name;

/* As in struct point: choices are ints, and negative where they have no meaning. */
struct progress_plan {
    int kind, helper_core, helper_wait;
    int64_t ghosts; /* per node */
    double poll_interval_us;
};

struct progress {
    const struct progress_strategy *strategy;
    struct progress_plan plan;
    struct team *world;   /* every rank */
    struct team *workers; /* all but the ghosts, which are the last of each node; NULL on a ghost */
    int helper_place;     /* an enum helper_core; negative without a helper thread */
    bool helper_spins;
    int cores_aside; /* on this node, for helpers */
    struct progress_state *state;
};

/* Collective. NULL on every rank, with the error set, if the strategy cannot run here. */
struct progress *progress_create(struct team *world, struct progress_plan plan,
                                 struct error *error);
void progress_free(struct progress *progress);

/* A helper thread uses CPU only while it is engaged. Engage it around each timed section. */
void progress_engage(struct progress *progress, bool engaged);

/* With a NULL step there is nothing to drive. */
void progress_begin(struct progress *progress, progress_step_fn *step, void *context);
void progress_end(struct progress *progress);

/* Call between slices of computation, every few microseconds. Steps if the strategy polls and the
 * poll interval has passed; returns the microseconds that took. Does nothing outside a stretch. */
double progress_tick(struct progress *progress);

/* Running totals: the helper thread's CPU time, and the steps that it or progress_tick has made.
 * Read them outside a stretch of computation. */
double progress_helper_cpu_us(const struct progress *progress);
int64_t progress_steps(const struct progress *progress);
