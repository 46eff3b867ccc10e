/* A periodic grid divided over ranks: who owns which points, how they are stored, and who needs
 * copies of them. Coordinates are global, and run on past the edges into the periodic images. */
#pragma once

#include "kernels/grid/box.h"

struct grid {
    int dimensions; /* a 2-D grid is one point deep in z */
    int parts[BOX_AXES];
    int64_t finest[BOX_AXES]; /* points along each axis, before any halving */
    int halvings;
};

/* `edge` points along each axis: of the whole grid or, if edge_per_rank, of each rank's block. */
struct grid grid_divide(int dimensions, int ranks, int64_t edge, bool edge_per_rank);

/* Whether every rank owns a point. */
bool grid_covers_ranks(const struct grid *grid);

/* The next coarser grid: every other point, with the same owner. A rank may be left with none. */
struct grid grid_halve(struct grid grid);

struct box grid_block(const struct grid *grid, int rank);

/* The box with `width` more points on both sides, in each of the grid's dimensions. */
struct box grid_grow(const struct grid *grid, struct box box, int64_t width);

/* The part of `box` that is at least `margin` inside `block` wherever other ranks lie beyond. Rows
 * lose a further margin_x at each such end, since very short rows are slow to compute. */
struct box grid_interior(const struct grid *grid, struct box block, struct box box, int64_t margin,
                         int64_t margin_x);

/* Values on a box. */
struct field {
    double *values;
    struct box stored;
    int64_t row_stride, plane_stride;
};

/* How a rank stores its block and a halo; `values` is left NULL. Rows of the block start on a cache
 * line, and have at least a line to spare at both ends. */
struct field grid_field(const struct grid *grid, int rank, int64_t halo_width);

/* The field's size, with a spare cache line after the last row. It is a double, since a grid that
 * is too large to run may overflow an integer. */
double grid_field_bytes(const struct grid *grid, int rank, int64_t halo_width);

static inline int64_t field_index(const struct field *field, int64_t x, int64_t y, int64_t z)
{
    const int64_t *low = field->stored.low;
    return (x - low[BOX_X]) + (y - low[BOX_Y]) * field->row_stride +
           (z - low[BOX_Z]) * field->plane_stride;
}

static inline double *field_at(const struct field *field, int64_t x, int64_t y, int64_t z)
{
    return field->values + field_index(field, x, y, z);
}

/* Which points around its block each rank needs. */
struct grid_need {
    int64_t width;
    bool faces_only; /* no edges or corners */
    bool for_finer;  /* needed by the ranks with points on the next finer grid, not on this one */
};

/* Points of one rank's block, and where they lie in the halo of a peer, which may be itself. */
struct grid_transfer {
    int peer;
    struct box from;
    int64_t to[BOX_AXES]; /* the peer's coordinates of from.low */
};

/* The transfers that `rank` must send, to be freed. A halo may reach past the nearest ranks, and
 * more than once around the grid. */
struct grid_transfer *grid_transfers(const struct grid *grid, struct grid_need need, int rank,
                                     int *count);
