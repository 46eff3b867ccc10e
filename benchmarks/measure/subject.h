/* What a benchmark hands to the sampler: one rank's part in one communication operation.
 *
 * For each bracket that communicates, every rank calls, in this order:
 *
 *     prepare | post, [work, with advance and test between its slices], wait | settle, check
 *
 * In the baseline's bracket, `blocking` stands in for all that is between the bars.
 *
 * A program that does its own computing, such as a kernel, has a `section` instead:
 *
 *     prepare | section | settle, check
 *
 * Only the part between the bars is timed; the ranks start it together. A hook may be NULL. */
#pragma once

#include "base/base.h"

enum goal {
    GOAL_OVERLAP,      /* the timed ranks work */
    GOAL_COMPLETION,   /* the timed ranks only communicate, while others work */
    GOAL_AVAILABILITY, /* messages flow for as long as the work lasts */
    GOAL_SECTION,      /* the subject both communicates and computes */
};

struct region {
    void *address;
    size_t size_bytes;
};

struct flow {
    double bandwidth_mb_s;
    int64_t round_trips; /* the fewest of any message in flight; two give a bandwidth */
};

struct subject {
    void *state;

    /* Gives the data new contents. `iteration` counts from 0 and is the same on every rank. */
    void (*prepare)(void *state, uint32_t iteration);
    void (*post)(void *state);
    /* Drives the operation without blocking. Returns true when more calls cannot help. Also called
     * by a helper thread, though never at the same time as another hook. */
    bool (*test)(void *state);
    /* Called after each of `parts` equal parts of the work, or `parts` times if there is none.
     * Threads that share the work share the parts too, and call it at the same time. */
    void (*advance)(void *state, int part);
    /* Completes this rank's part. A rank that others need inside MPI, such as a passive target,
     * must stay here until they release it from `settle`. */
    void (*wait)(void *state);
    void (*settle)(void *state);
    /* GOAL_OVERLAP, optional: the same transfer by blocking calls, which the speed-up is over. */
    void (*blocking)(void *state);
    /* Whether this rank holds the data that it should. NULL where none moves to it. */
    bool (*check)(void *state, uint32_t iteration);
    /* GOAL_AVAILABILITY: how the messages flowed between post and the start of wait. */
    struct flow (*flow)(void *state);
    /* GOAL_SECTION. Returns the time that it spent in communication calls. */
    double (*section)(void *state);
    /* GOAL_SECTION, optional: the version that the speed-up is over. It gets no helper. */
    const struct subject *baseline;
    /* GOAL_SECTION, optional, all or none: the section with minimal messages, with no work, and
     * with both changes. They give it an overlap, and get no helper. */
    const struct subject *ideal, *comm, *floor;

    enum goal goal;
    bool works;           /* this rank computes */
    bool timed;           /* this rank's time counts; a sample is the slowest such rank's */
    bool posts_early;     /* post is called ahead of the common start, and its time is added */
    bool test_completes;  /* when test returns true, this rank's part is complete */
    double delay_us;      /* this rank idles for so long after the start, outside MPI, untimed */
    int parts;            /* see advance */
    double payload_bytes; /* what one rank moves, for bandwidth_mb_s; 0 for none */
    double operations;    /* of all ranks together, for operations_per_s; 0 for none */
    struct region buffers[4]; /* evicted from the caches when the row says cold */
};
