#include "kernels/grid/box.h"

bool box_is_empty(struct box box)
{
    return box_extent(box, BOX_X) <= 0 || box_extent(box, BOX_Y) <= 0 ||
           box_extent(box, BOX_Z) <= 0;
}

struct box box_halve(struct box box)
{
    for (int axis = 0; axis < BOX_AXES; axis++) {
        box.low[axis] >>= 1;
        box.high[axis] >>= 1;
    }
    return box;
}

int box_shell(struct box outer, struct box inner, struct box slabs[BOX_SIDES])
{
    if (box_is_empty(inner)) {
        slabs[0] = outer;
        return box_is_empty(outer) ? 0 : 1;
    }
    int count = 0;
    for (int axis = BOX_Z; axis >= BOX_X; axis--) {
        struct box below = outer, above = outer;
        below.high[axis] = outer.low[axis] = inner.low[axis];
        above.low[axis] = outer.high[axis] = inner.high[axis];
        if (!box_is_empty(below))
            slabs[count++] = below;
        if (!box_is_empty(above))
            slabs[count++] = above;
    }
    return count;
}

/* The length of the pieces when `extent` is cut evenly into as few as `most` allows. */
static int64_t even_length(int64_t extent, int64_t most)
{
    return DIVIDE_UP(extent, DIVIDE_UP(extent, most));
}

struct box_tiling box_tiling(struct box box, int64_t max_width, int64_t max_height)
{
    struct box_tiling tiling = {.box = box};
    if (box_is_empty(box))
        return tiling;
    int64_t columns = box_extent(box, BOX_X), rows = box_extent(box, BOX_Y);
    tiling.width = box_whole_lines(even_length(columns, max_width));
    tiling.height = even_length(rows, max_height);
    tiling.across = DIVIDE_UP(columns, tiling.width);
    tiling.count = tiling.across * DIVIDE_UP(rows, tiling.height);
    return tiling;
}

struct box box_tile(const struct box_tiling *tiling, int64_t index)
{
    struct box tile = tiling->box;
    tile.low[BOX_X] += index % tiling->across * tiling->width;
    tile.low[BOX_Y] += index / tiling->across * tiling->height;
    tile.high[BOX_X] = MIN(tile.high[BOX_X], tile.low[BOX_X] + tiling->width);
    tile.high[BOX_Y] = MIN(tile.high[BOX_Y], tile.low[BOX_Y] + tiling->height);
    return tile;
}
