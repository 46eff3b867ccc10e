#include "kernels/grid/grid.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/numerics/partition.h"

struct grid grid_divide(int dimensions, int ranks, int64_t edge, bool edge_per_rank)
{
    struct grid grid = {.dimensions = dimensions, .parts = {1, 1, 1}, .finest = {1, 1, 1}};
    int largest_first[BOX_AXES];
    partition_grid(ranks, dimensions, largest_first);
    for (int axis = 0; axis < dimensions; axis++) {
        /* The fewest cuts go across x, where a face is scattered in memory. */
        grid.parts[axis] = largest_first[dimensions - 1 - axis];
        grid.finest[axis] = edge_per_rank ? edge * grid.parts[axis] : edge;
    }
    return grid;
}

bool grid_covers_ranks(const struct grid *grid)
{
    for (int axis = 0; axis < BOX_AXES; axis++)
        if (grid->finest[axis] >> grid->halvings < grid->parts[axis])
            return false;
    return true;
}

struct grid grid_halve(struct grid grid)
{
    grid.halvings++;
    return grid;
}

/* Ranks are numbered along x first. */
static int part_of_rank(const struct grid *grid, int axis, int rank)
{
    for (int faster = 0; faster < axis; faster++)
        rank /= grid->parts[faster];
    return rank % grid->parts[axis];
}

static struct span span_of_part(const struct grid *grid, int axis, int part, int halvings)
{
    struct span finest = partition_span(grid->finest[axis], grid->parts[axis], part);
    int64_t first = finest.first >> halvings;
    return (struct span){first, ((finest.first + finest.count) >> halvings) - first};
}

struct box grid_block(const struct grid *grid, int rank)
{
    struct box block;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        struct span span = span_of_part(grid, axis, part_of_rank(grid, axis, rank), grid->halvings);
        block.low[axis] = span.first;
        block.high[axis] = span.first + span.count;
    }
    return block;
}

struct box grid_grow(const struct grid *grid, struct box box, int64_t width)
{
    for (int axis = 0; axis < grid->dimensions; axis++) {
        box.low[axis] -= width;
        box.high[axis] += width;
    }
    return box;
}

struct box grid_interior(const struct grid *grid, struct box block, struct box box, int64_t margin,
                         int64_t margin_x)
{
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (grid->parts[axis] == 1)
            continue;
        int64_t inset = axis == BOX_X ? margin + margin_x : margin;
        box.low[axis] = block.low[axis] + inset;
        box.high[axis] = block.high[axis] - inset;
    }
    return box;
}

static struct box stored_box(const struct grid *grid, int rank, int64_t halo_width)
{
    struct box block = grid_block(grid, rank), stored = grid_grow(grid, block, halo_width);
    int64_t spare = box_whole_lines(MAX(halo_width, 1));
    int64_t row = box_whole_lines(box_extent(block, BOX_X)) + 2 * spare;
    /* Rows that are a large power of two apart would compete for the same cache sets. */
    if (row % 256 == 0)
        row += BOX_LINE;
    stored.low[BOX_X] = block.low[BOX_X] - spare;
    stored.high[BOX_X] = stored.low[BOX_X] + row;
    return stored;
}

struct field grid_field(const struct grid *grid, int rank, int64_t halo_width)
{
    struct box stored = stored_box(grid, rank, halo_width);
    return (struct field){.stored = stored,
                          .row_stride = box_extent(stored, BOX_X),
                          .plane_stride = box_extent(stored, BOX_X) * box_extent(stored, BOX_Y)};
}

double grid_field_bytes(const struct grid *grid, int rank, int64_t halo_width)
{
    struct box stored = stored_box(grid, rank, halo_width);
    double bytes = sizeof(double);
    for (int axis = 0; axis < BOX_AXES; axis++)
        bytes *= (double)box_extent(stored, axis);
    return bytes + BOX_LINE * sizeof(double);
}

/* Along one axis: a run of the sender's points that the ranks of one part need. */
struct intersection {
    int part;
    int64_t low, high, shift;
    bool in_halo; /* otherwise that part owns the run too */
};

struct intersections {
    struct intersection *items;
    int count;
};

static void intersect(struct intersections *list, const struct grid *grid, struct grid_need need,
                      int axis, int sender_part, int part)
{
    if (span_of_part(grid, axis, part, grid->halvings - need.for_finer).count == 0)
        return;
    struct span sent = span_of_part(grid, axis, sender_part, grid->halvings);
    struct span owned = span_of_part(grid, axis, part, grid->halvings);
    int64_t width = axis < grid->dimensions ? need.width : 0;
    int64_t period = grid->finest[axis] >> grid->halvings;
    int64_t farthest = (width / period + 1) * period;
    for (int64_t shift = -farthest; shift <= farthest; shift += period) {
        struct intersection intersection = {
            .part = part,
            .low = MAX(sent.first, owned.first - width - shift),
            .high = MIN(sent.first + sent.count, owned.first + owned.count + width - shift),
            .shift = shift,
            .in_halo = part != sender_part || shift != 0,
        };
        if (intersection.low < intersection.high)
            MEMORY_APPEND(list->items, list->count, intersection);
    }
}

/* Combines one intersection of each axis. Returns along how many axes the result is in the halo. */
static int combine(const struct grid *grid, const struct intersections lists[BOX_AXES],
                   int combination, struct grid_transfer *transfer)
{
    int halo_axes = 0, rank_stride = 1;
    transfer->peer = 0;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        const struct intersection *intersection =
            &lists[axis].items[combination % lists[axis].count];
        combination /= lists[axis].count;
        transfer->peer += intersection->part * rank_stride;
        rank_stride *= grid->parts[axis];
        transfer->from.low[axis] = intersection->low;
        transfer->from.high[axis] = intersection->high;
        transfer->to[axis] = intersection->low + intersection->shift;
        halo_axes += intersection->in_halo;
    }
    return halo_axes;
}

struct grid_transfer *grid_transfers(const struct grid *grid, struct grid_need need, int rank,
                                     int *count)
{
    struct intersections lists[BOX_AXES] = {0};
    int combinations = 1;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        for (int part = 0; part < grid->parts[axis]; part++)
            intersect(&lists[axis], grid, need, axis, part_of_rank(grid, axis, rank), part);
        combinations *= lists[axis].count;
    }

    struct grid_transfer *transfers = memory_new(combinations, sizeof *transfers);
    *count = 0;
    for (int combination = 0; combination < combinations; combination++) {
        int halo_axes = combine(grid, lists, combination, &transfers[*count]);
        if (halo_axes == 1 || (halo_axes > 1 && !need.faces_only))
            ++*count;
    }
    for (int axis = 0; axis < BOX_AXES; axis++)
        free(lists[axis].items);
    return transfers;
}
