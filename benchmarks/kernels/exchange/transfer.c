#include "kernels/exchange/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/exchange/ranks.h"

void transfers_append(struct transfers *transfers, struct transfer transfer)
{
    if (transfers->count == transfers->capacity) {
        transfers->capacity = 2 * transfers->capacity + 4;
        transfers->items = memory_resize(transfers->items, transfers->capacity, sizeof transfer);
    }
    transfers->items[transfers->count++] = transfer;
}

void transfers_free(struct transfers *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        free(transfers->items[i].pieces);
    free(transfers->items);
    *transfers = (struct transfers){0};
}

void transfers_sort(struct transfers *transfers, int rank, int size)
{
    size_t *starts = memory_new((size_t)size + 1, sizeof *starts);
    for (size_t i = 0; i < transfers->count; i++)
        starts[ranks_place(transfers->items[i].peer, rank, size) + 1]++;
    for (int place = 0; place < size; place++)
        starts[place + 1] += starts[place];
    struct transfer *sorted = memory_new(transfers->count, sizeof *sorted);
    for (size_t i = 0; i < transfers->count; i++)
        sorted[starts[ranks_place(transfers->items[i].peer, rank, size)]++] = transfers->items[i];
    free(starts);
    free(transfers->items);
    *transfers = (struct transfers){sorted, transfers->count, transfers->count};
}

static size_t stride_bytes(const struct rma_shape *shape, enum transfer_end end, int level)
{
    if (end == END_PACKED)
        return shape->segment_bytes * (level ? shape->count[0] : 1);
    return end == END_ORIGIN ? shape->origin_stride_bytes[level]
                             : shape->target_stride_bytes[level];
}

static size_t piece_offset_bytes(const struct rma_piece *piece, enum transfer_end end,
                                 size_t packed_bytes)
{
    if (end == END_PACKED)
        return packed_bytes;
    return end == END_ORIGIN ? piece->origin_offset_bytes : piece->target_offset_bytes;
}

bool transfer_is_dense(const struct transfer *transfer, enum transfer_end end)
{
    size_t packed_bytes = 0;
    for (size_t i = 0; i < transfer->piece_count; i++) {
        if (piece_offset_bytes(&transfer->pieces[i], end, packed_bytes) != packed_bytes)
            return false;
        packed_bytes += transfer->pieces[i].size_bytes;
    }
    const struct rma_shape *shape = &transfer->shape;
    for (int level = 0; level < 2; level++)
        if (shape->count[level] > 1 &&
            stride_bytes(shape, end, level) != stride_bytes(shape, END_PACKED, level))
            return false;
    return true;
}

VECTOR_CLONES static void add_doubles(double *restrict to, const double *restrict from,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += from[i];
}

static inline void copy_segment(char *to, const char *from, size_t size_bytes, bool adds)
{
    if (adds)
        add_doubles((double *)to, (const double *)from, size_bytes / sizeof(double));
    else if (size_bytes == sizeof(double)) /* the edge of a grid: too short to pay for a call */
        memcpy(to, from, sizeof(double));
    else
        memcpy(to, from, size_bytes);
}

void transfer_copy(const struct transfer *transfer, char *to, enum transfer_end to_end,
                   const char *from, enum transfer_end from_end, bool adds)
{
    size_t packed_bytes = 0;
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const struct rma_piece piece = transfer->pieces[i];
        copy_segment(to + piece_offset_bytes(&piece, to_end, packed_bytes),
                     from + piece_offset_bytes(&piece, from_end, packed_bytes), piece.size_bytes,
                     adds);
        packed_bytes += piece.size_bytes;
    }

    const struct rma_shape shape = transfer->shape;
    size_t to_step = stride_bytes(&shape, to_end, 0), from_step = stride_bytes(&shape, from_end, 0);
    for (size_t plane = 0; plane < shape.count[1]; plane++) {
        char *to_plane = to + plane * stride_bytes(&shape, to_end, 1);
        const char *from_plane = from + plane * stride_bytes(&shape, from_end, 1);
        for (size_t i = 0; i < shape.count[0]; i++)
            copy_segment(to_plane + i * to_step, from_plane + i * from_step, shape.segment_bytes,
                         adds);
    }
}
