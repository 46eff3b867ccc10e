/* One transfer of a plan, and the copies between its ends. Needs no MPI. */
#pragma once

#include "rma/rma.h"

/* Scattered if it has pieces; otherwise strided, or contiguous with counts of 1. */
struct transfer {
    int peer;
    char *origin; /* has a meaning only on the rank that described it */
    size_t offset_bytes, size_bytes;
    struct rma_shape shape;
    struct rma_piece *pieces;
    size_t piece_count;
    struct rma_list *list; /* the pieces, as the one-sided version starts them */
};

struct transfers {
    struct transfer *items;
    size_t count, capacity;
};

/* The layouts that a transfer's bytes can have. */
enum transfer_end { END_ORIGIN, END_TARGET, END_PACKED };

/* Takes over the transfer's pieces. */
void transfers_append(struct transfers *transfers, struct transfer transfer);
void transfers_free(struct transfers *transfers);

/* Sorts by peer, in the order of ranks.h. The transfers with one peer keep their order. */
void transfers_sort(struct transfers *transfers, int rank, int size);

/* Whether the bytes lie at the origin, or the target, as they do when packed. */
bool transfer_is_dense(const struct transfer *transfer, enum transfer_end end);

/* Copies, or adds doubles, from one layout to another. Each address is that of the layout's first
 * byte or, for pieces, the one that their offsets count from. */
void transfer_copy(const struct transfer *transfer, char *to, enum transfer_end to_end, char *from,
                   enum transfer_end from_end, bool adds);
