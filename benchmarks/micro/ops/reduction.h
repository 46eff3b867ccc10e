/* A reduction's type and operator, and data whose result is known exactly, in any order. */
#pragma once

#include <mpi.h>

#include "runtime/error.h"

struct reduction {
    int type, op; /* as --reduce-type and --reduce-op number them */
    int ranks;
    size_t element_bytes;
    MPI_Datatype datatype;
    MPI_Op handle;
};

name_fn reduction_type_name, reduction_op_name;

/* Skips the point if a block of this size cannot be reduced, or not exactly. */
bool reduction_create(struct reduction *reduction, int type, int op, int ranks, size_t block_bytes,
                      struct error *error);
void reduction_free(struct reduction *reduction);

/* One block of a reduction. The key tells it from the others of the same iteration. */
struct reduction_block {
    void *address;
    size_t size_bytes;
    uint32_t key, iteration;
};

/* Writes a rank's contribution. Unless `whole`, the block holds that of an earlier iteration, and
 * only one element in each 4 KiB, and the last, change. */
void reduction_write(const struct reduction *reduction, struct reduction_block block, int rank,
                     bool whole);

/* Whether the block holds the result over the first `senders` ranks. */
bool reduction_check(const struct reduction *reduction, struct reduction_block block, int senders);
