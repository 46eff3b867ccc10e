/* The communicators and windows of a replay, one for each group of the trace.
 *
 * A window has two halves of one size. Calls that only read go to the first, which holds
 * OBJECTS_WINDOW_BYTE, and all others write that byte into the second. So each can be checked, in
 * whatever order they land. */
#pragma once

#include "replay/script.h"
#include "runtime/team.h"

enum { OBJECTS_WINDOW_BYTE = 0x5a };

struct object {
    const struct group *group;
    MPI_Comm comm;
    int *sources; /* the neighbours, as ranks of the communicator or MPI_PROC_NULL */

    MPI_Win window;
    char *memory;
    /* By rank: the displacement unit, and the bytes of the recorded window that are used. */
    int64_t *units, *lowest, *highest;
};

struct objects {
    struct object *all;
    int count;
    bool has_windows;
};

/* Collective over the team, as are all of these. Makes the communicators. */
struct objects objects_create(const struct cursor *end, const struct team *team);

/* Not collective. Notes that bytes from `offset` at the target are used. */
void objects_use(struct object *object, int64_t target, int64_t offset, int64_t bytes);

/* After every objects_use. False, with the error set, if there is no memory for them. */
bool objects_create_windows(struct objects *objects, const struct team *team, struct error *error);

/* Not collective. Where that offset lies in the replay's window. */
MPI_Aint objects_displacement(const struct object *object, int64_t target, int64_t offset,
                              bool writes);

/* Gives the windows their first contents. */
void objects_reset_windows(const struct objects *objects, const struct team *team);

/* Opens the epochs that were open at the first cut, or closes those that are at the last. */
void objects_open_epochs(const struct objects *objects, const struct epoch *epochs);
void objects_close_epochs(const struct objects *objects, const struct epoch *epochs);

void objects_free(struct objects *objects);

/* Not collective. The ranks of the communicator, as a group to be freed. */
MPI_Group objects_subgroup(MPI_Comm comm, const int64_t *ranks, int count);

/* A peer of the trace, as MPI takes it. */
static inline int objects_rank_of(int64_t peer)
{
    return peer == TRACE_NOBODY ? MPI_PROC_NULL : (int)peer;
}
