/* The communicators and windows of a replay, one for each group of the trace.
 *
 * A window has two halves of one size. Calls that only read go to the first, which holds
 * OBJECTS_WINDOW_BYTE, and all others write that byte into the second. So each can be checked, in
 * whatever order they land. After the halves come places, each for one write alone, which a replay
 * uses when it checks everything. There no write can make up for the loss of another. */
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
    int64_t window_bytes;
    /* By rank: the displacement unit, and the bytes of the recorded window that are used. */
    int64_t *units, *lowest, *highest;
    /* By rank: the bytes of this rank's places there, and of those before them. */
    int64_t *place_bytes, *earlier_bytes;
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

/* Not collective. Returns the offset of a new place among this rank's at the target, or a negative
 * number if there is no room left. */
int32_t objects_reserve_place(struct object *object, int64_t target, int64_t bytes);

/* Making or freeing an object takes as long as it took the last member to arrive. Makes that a gap
 * before each such step, which itself only waits for the others. */
void objects_charge_making(const struct objects *objects, struct script *script,
                           const struct trace *trace);

/* After every objects_use and objects_reserve_place. False, with the error set, if there is no
 * memory for them. */
bool objects_create_windows(struct objects *objects, const struct team *team, struct error *error);

/* Not collective. Where that offset lies in the replay's window. */
MPI_Aint objects_displacement(const struct object *object, int64_t target, int64_t offset,
                              bool writes);
MPI_Aint objects_places_displacement(const struct object *object, int64_t target);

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
