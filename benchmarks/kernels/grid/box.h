/* Boxes of grid points. Axis 0, x, is the one that is contiguous in memory. */
#pragma once

#include "base/base.h"

enum { BOX_X, BOX_Y, BOX_Z, BOX_AXES, BOX_SIDES = 2 * BOX_AXES };

/* From low up to, but not including, high. */
struct box {
    int64_t low[BOX_AXES], high[BOX_AXES];
};

static inline int64_t box_extent(struct box box, int axis)
{
    return box.high[axis] - box.low[axis];
}

bool box_is_empty(struct box box);

/* The points of the next coarser grid that lie in the box: coarse j is at fine 2j + 1. */
struct box box_halve(struct box box);

/* Covers what is in `outer` but not in `inner`, which is empty or inside it. Returns the number of
 * slabs; none is empty, and rows are cut only beside `inner`. */
int box_shell(struct box outer, struct box inner, struct box slabs[BOX_SIDES]);

/* A box cut along x and y into columns of about equal size, to be walked along z. */
struct box_tiling {
    struct box box;
    int64_t width, height; /* of all but the last along each axis */
    int64_t across, count;
};

/* max_width is a multiple of BOX_LINE, and tiles start a multiple of it apart. */
struct box_tiling box_tiling(struct box box, int64_t max_width, int64_t max_height);
struct box box_tile(const struct box_tiling *tiling, int64_t index);

/* Doubles in a cache line, and a count of doubles rounded up to whole lines. */
enum { BOX_LINE = 8 };

static inline int64_t box_whole_lines(int64_t points)
{
    return ROUND_UP(points, BOX_LINE);
}
