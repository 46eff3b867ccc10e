/* Which rank holds which entries of CG's symmetric matrix, and when it uses them. Needs no MPI.
 *
 * Each rank owns one piece of the vectors. The block of the matrix between two pieces is stored
 * once, and serves for its mirror image too. Rank r takes the blocks between pieces r - a, for
 * a < near, and r + b * near, whose distance a + b * near round the ring of ranks is at most half
 * the ring. Every distance comes up once, so for any number of ranks P all have equal work, and
 * each needs the pieces of only about sqrt(2 P) peers.
 *
 * To overlap, the peers' pieces travel in chunks, and the entries are sorted into stages:
 *
 *     stage s < chunks      runs while chunk s of the factor comes in
 *     stage chunks          needs every chunk, and runs alone
 *     stage chunks + 1 + c  runs while chunk c of the partial products goes out
 *
 * A local vector is the rank's own piece, then chunk 0 of every peer's, then chunk 1, and so on. */
#pragma once

#include "kernels/numerics/partition.h"

struct cg_layout {
    int64_t order; /* of the whole matrix */
    int rank, ranks;
    int near, peers, chunks, stages;
    int32_t own_count;      /* of this rank's piece */
    int32_t chunk_capacity; /* the rest is the same on every rank */
    int32_t own_capacity, local_count;
};

/* What a rank knows of one global index. */
struct cg_index {
    int shift;      /* of its piece from this rank: -a or b * near */
    int chunk;      /* -1 in the rank's own piece */
    int32_t offset; /* in its piece */
    int32_t local;
};

/* For 1 <= ranks <= order. */
struct cg_layout cg_layout_create(int64_t order, int rank, int ranks, int chunks);

/* The rank whose piece this one holds as `peer`, and the rank that holds this one's as `peer`. */
int cg_layout_source(const struct cg_layout *layout, int peer);
int cg_layout_destination(const struct cg_layout *layout, int peer);

/* The offsets that a chunk covers in a rank's piece; it may be empty. */
struct span cg_layout_chunk(const struct cg_layout *layout, int rank, int chunk);

/* Where a peer's chunk starts in a local vector. */
int32_t cg_layout_local(const struct cg_layout *layout, int peer, int chunk);

/* False if this rank has no entries in that row or column. */
bool cg_layout_locate(const struct cg_layout *layout, int64_t index, struct cg_index *out);

/* Whether this rank stores that entry. Of an entry and its mirror image, one rank stores one. */
bool cg_layout_holds(const struct cg_layout *layout, struct cg_index row, struct cg_index column);

int cg_layout_stage(const struct cg_layout *layout, struct cg_index row, struct cg_index column);
