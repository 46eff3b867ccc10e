/* Walks one rank's trace, follows its handles, and counts its messages. A trace that can be walked
 * to its end names no handle, peer or list that is not there. No MPI. */
#pragma once

#include "replay/tallies.h"
#include "trace/reader.h"

struct request {
    const struct trace_call *call; /* NULL while the number is free */
    int group;
    bool is_active;
    int64_t created_at, started_at; /* events */
};

struct cursor {
    const struct trace *trace;
    int64_t next;  /* event */
    double now_us; /* since MPI_Init, at the end of the last event */
    int group;     /* of the last event, or negative */

    struct group *groups;
    int group_count;
    struct request *requests; /* by number */
    int64_t handle_count;     /* no number reaches this */
    struct tallies tallies;

    /* The cursor's own. */
    int *comms, *windows; /* by number: one more than the group */
    bool *messages;
    int64_t *world, unfinished;
};

struct cursor *cursor_create(const struct trace *trace);
void cursor_free(struct cursor *cursor);

/* False if the next event makes no sense there. */
bool cursor_step(struct cursor *cursor);

/* Steps to the end. Returns NULL, or why it could not, to be freed. */
char *cursor_walk(struct cursor *cursor);

/* Whether nothing is under way that a replay could not take up, or leave, here. */
bool cursor_can_cut(const struct cursor *cursor);

/* Whether the recorder could not see what the call received: MPICH leaves the status of an
 * MPI_Isendrecv empty. matching.h fills that in. */
static inline bool cursor_lacks_match(const struct trace_call *call)
{
    return call->op == TRACE_SENDRECV && call->form != TRACE_BLOCKING;
}
