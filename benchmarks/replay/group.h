/* A communicator or a window of a trace: its members, and the epochs that are open. No MPI. */
#pragma once

#include "base/random.h"
#include "replay/flushes.h"

/* One that is freed serves again for the next that is like it. */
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

/* Fills in the members, the topology and the kind. False if the call makes no sense. */
bool group_parse(struct group *group, const struct trace_call *creation,
                 const struct trace_header *header);

/* As a rank of MPI_COMM_WORLD. */
int group_peer(const struct group *group, int64_t peer);

/* `least` is 0, or the lowest of the peers that are not ranks to allow. */
static inline bool group_has_peer(const struct group *group, int64_t peer, int least)
{
    return peer >= least && peer < group->peers;
}

/* Whether the call has the list and the root that such a collective has here. */
bool group_fits_collective(const struct group *group, const struct trace_call *call);

/* Follow a window's one-sided calls and synchronisation. False if the call makes no sense there. */
void group_note_access(struct group *group, const struct trace_call *call);
bool group_note_epoch(struct group *group, const struct trace_call *call);

/* Whether a window has no epoch or call under way that a replay could not take up, or leave. */
bool group_can_cut(const struct group *group);

/* Adds a value to a digest, such as a group's kind or identity. */
static inline uint64_t group_mix(uint64_t digest, int64_t value)
{
    return random_mix(digest + 0x9e3779b97f4a7c15U + (uint64_t)value);
}
