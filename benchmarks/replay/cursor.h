/* Walks one rank's trace, follows its handles, and counts its messages. A trace that can be walked
 * to its end names no handle, peer or list that is not there. No MPI. */
#pragma once

#include "replay/flushes.h"
#include "trace/reader.h"

/* A communicator or a window. One that is freed serves again for the next that is like it. */
struct group {
    uint64_t kind;                     /* stands for the members and the topology */
    uint64_t identity;                 /* the same on every member */
    const struct trace_call *creation; /* NULL for MPI_COMM_WORLD and MPI_COMM_SELF */
    struct trace_group parts;
    struct trace_comm comm;
    int peers; /* the size of the remote group, if there is one, and otherwise of this */
    bool is_window, is_live;

    /* A window's epochs. */
    bool is_fenced, has_unfenced_calls;
    const struct trace_call *lock_all, *exposure, *access;
    int locks;
    struct flushes flushes;
};

struct request {
    const struct trace_call *call; /* NULL while the number is free */
    int group;
    bool is_active;
    int64_t created_at, started_at; /* events */
};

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

struct cursor {
    const struct trace *trace;
    int64_t next;  /* event */
    double now_us; /* since MPI_Init, at the end of the last event */
    int group;     /* of the last event, or negative */

    struct group *groups;
    int group_count;
    struct request *requests;      /* by number */
    int64_t handle_count;          /* no number reaches this */
    struct tally *sent, *received; /* by rank. A receive counts when it completes */

    int64_t probe_count; /* messages that a probe has found, and that are not yet received */

    /* Optional, and given every message. With it, a receive need not have been matched yet. */
    void (*observe)(void *observer, const struct passage *passage);
    void *observer;

    /* The cursor's own. */
    int *comms, *windows; /* by number: one more than the group */
    bool *messages;
    int64_t *world, *probes, unfinished;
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

/* As a rank of MPI_COMM_WORLD. */
int group_peer(const struct group *group, int64_t peer);
