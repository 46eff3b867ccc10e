/* A reduction's type and operator, and data whose result is known exactly, in any order. */
#pragma once

#include <mpi.h>

#include "runtime/error.h"

/* Zeroed, it writes and checks the payloads of a sum of uint32, of any size. */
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

/* One block: the result over some consecutive ranks, or the contribution of one. The key tells it
 * from the others of the same iteration. */
struct reduction_block {
    char *address;
    size_t size_bytes;
    uint32_t key, iteration;
    int first_rank, ranks;
};

/* Unless `whole`, the block holds the data of an earlier iteration, and only one element in each
 * 4 KiB, and the last, change. */
void reduction_write(const struct reduction *reduction, const struct reduction_block *block,
                     bool whole);
bool reduction_check(const struct reduction *reduction, const struct reduction_block *block);
