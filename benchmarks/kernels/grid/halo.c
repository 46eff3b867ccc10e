#include "kernels/grid/halo.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool halo_check_grid(const struct kernel_context *context, const struct grid *grid)
{
    return grid_covers_ranks(grid) ||
           error_skip(context->error,
                      "%d ranks cut an edge of %" PRId64 " points into %d parts; use a larger "
                      "problem, or a rank count with smaller factors",
                      context->team->size, grid->finest[grid->dimensions - 1],
                      grid->parts[grid->dimensions - 1]);
}

static int64_t corner_index(const struct field *field, const int64_t corner[BOX_AXES])
{
    return field_index(field, corner[BOX_X], corner[BOX_Y], corner[BOX_Z]);
}

static void add_transfer(struct halo *halo, const struct grid_transfer *transfer,
                         const struct field *target)
{
    const struct field *origin = &halo->field;
    const size_t point_bytes = sizeof(double);
    struct rma_shape shape = {
        .segment_bytes = box_extent(transfer->from, BOX_X) * point_bytes,
        .count = {box_extent(transfer->from, BOX_Y), box_extent(transfer->from, BOX_Z)},
        .origin_stride_bytes = {origin->row_stride * point_bytes,
                                origin->plane_stride * point_bytes},
        .target_stride_bytes = {target->row_stride * point_bytes,
                                target->plane_stride * point_bytes},
    };
    exchange_add_strided(halo->plan, origin->values + corner_index(origin, transfer->from.low),
                         &shape, transfer->peer, corner_index(target, transfer->to) * point_bytes);
}

bool halo_create(struct halo *halo, const struct kernel_context *context, const struct grid *grid,
                 struct grid_need need)
{
    int rank = context->team->rank;
    *halo = (struct halo){.field = grid_field(grid, rank, need.width),
                          .size_bytes = (size_t)grid_field_bytes(grid, rank, need.width)};
    halo->field.values = exchange_array(context->exchange, halo->size_bytes);
    if (!halo->field.values)
        return false;

    int count;
    struct grid_transfer *transfers = grid_transfers(grid, need, rank, &count);
    halo->plan = exchange_plan(context->exchange, halo->field.values, RMA_PUT);
    halo->self_copies = transfers;
    for (int i = 0; i < count; i++) {
        if (transfers[i].peer == rank) {
            halo->self_copies[halo->self_copy_count++] = transfers[i];
        } else {
            struct field target = grid_field(grid, transfers[i].peer, need.width);
            add_transfer(halo, &transfers[i], &target);
        }
    }
    exchange_commit(halo->plan);
    return true;
}

void halo_free(struct halo *halo)
{
    free(halo->self_copies);
}

void halo_clear(struct halo *halo)
{
    memset(halo->field.values, 0, halo->size_bytes);
}

static void copy_plane(const struct field *field, const struct grid_transfer *copy, int64_t plane)
{
    double *values = field->values + plane * field->plane_stride;
    const double *from = values + corner_index(field, copy->from.low);
    double *to = values + corner_index(field, copy->to);
    int64_t rows = box_extent(copy->from, BOX_Y), length = box_extent(copy->from, BOX_X);
    for (int64_t row = 0; row < rows; row++, from += field->row_stride, to += field->row_stride) {
        /* The hardware prefetcher does not follow a stride from row end to row end. */
        __builtin_prefetch(from + field->plane_stride);
        __builtin_prefetch(to + field->plane_stride, 1);
        for (int64_t x = 0; x < length; x++)
            to[x] = from[x];
    }
}

void halo_start(struct halo *halo)
{
    exchange_start(halo->plan);
    /* Plane by plane, so that both ends of a row are copied while they are in the cache. */
    for (int64_t plane = 0; plane < box_extent(halo->field.stored, BOX_Z); plane++)
        for (int i = 0; i < halo->self_copy_count; i++)
            if (plane < box_extent(halo->self_copies[i].from, BOX_Z))
                copy_plane(&halo->field, &halo->self_copies[i], plane);
}

void halo_finish(struct halo *halo)
{
    exchange_finish(halo->plan);
}
