/* Counts the messages between one rank and each other, so that two ranks can tell whether they
 * agree on them. No MPI. */
#pragma once

#include "replay/group.h"

/* The messages between two ranks. A collective counts as one to the next member. */
struct tally {
    uint64_t count, digest;
};

/* A message, as its sender or its receiver knows it. */
struct passage {
    const struct group *group;
    int64_t event; /* that posted it */
    int64_t peer, tag, bytes;
    bool is_sent;
    bool is_unmatched; /* an MPI_Isendrecv: these are what it asked for */
};

struct tallies {
    struct tally *sent, *received; /* by rank. A receive counts when it completes */
    int64_t *probes,
        probe_count; /* messages that a probe has found, and that are not yet received */

    /* Optional, and given every message. With it, a receive need not have been matched yet. */
    void (*observe)(void *observer, const struct passage *passage);
    void *observer;
};

struct tallies tallies_create(int ranks);
void tallies_free(struct tallies *tallies);

/* `sign` is -1 for a send that was cancelled. */
void tallies_send(struct tallies *tallies, const struct group *group, int64_t event,
                  const struct trace_data *data, int sign);
/* False if there can be no such message. */
bool tallies_receive(struct tallies *tallies, const struct passage *message);
void tallies_probe(struct tallies *tallies, const struct group *group,
                   const struct trace_data *data);
void tallies_collective(struct tallies *tallies, const struct group *group,
                        const struct trace_call *call);

/* A call that synchronises a window. `before` is the window as it was until then. */
void tallies_epoch(struct tallies *tallies, const struct group *before,
                   const struct trace_call *call);
