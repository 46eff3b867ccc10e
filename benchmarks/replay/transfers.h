/* The arguments of each step that moves data: buffers, counts and datatypes. They are made before
 * anything is timed, and steps that are alike share them. */
#pragma once

#include "replay/buffers.h"
#include "replay/objects.h"

enum sizes { SIZES_RECORDED, SIZES_MINIMAL, SIZES };

struct layout {
    int count; /* of each block, in a collective */
    MPI_Datatype type;
    int *counts, *offsets;             /* where a collective's blocks differ */
    int64_t bytes;                     /* of all its data */
    int64_t block_bytes, stride_bytes; /* both 0 if it is contiguous */
};

/* In a one-sided call, `sent` is the origin's layout and `received` the target's. `in` takes what
 * is fetched. */
struct transfer {
    const struct step *step; /* the first that uses it */
    char *out, *in;
    struct layout sent[SIZES], received[SIZES];
    MPI_Datatype element;
    int element_bytes;
    bool is_root;
    int64_t offset, target_bytes; /* in the target's recorded window, and what it spans there */
    bool lacks_place;             /* some step that writes with it has no place of its own */
    MPI_Aint displacement;
    MPI_Group group; /* of a post or a start */
};

struct transfers {
    struct transfer **all;
    int64_t count;
    struct buffer_set buffers;
    struct vector *vectors;
    int64_t vector_count;
    int64_t partitions;                 /* a common multiple of all ranks' numbers of partitions */
    double moved_bytes, buffered_bytes; /* by this rank in one replay; by its buffered sends */
};

/* Collective. Also makes the windows. False, with the error set, if this library or machine cannot
 * make the transfers. transfers_destroy is due in either case. */
bool transfers_create(struct transfers *transfers, struct script *script, const struct trace *trace,
                      struct objects *objects, const struct team *team, struct error *error);
void transfers_destroy(struct transfers *transfers);

bool transfers_writes_window(const struct trace_call *call);
