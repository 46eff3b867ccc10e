#include "kernels/exchange/transfer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/exchange/ranks.h"
#include "rma/shape.h"

void transfers_append(struct transfers *transfers, struct transfer transfer)
{
    MEMORY_RESERVE(transfers->items, transfers->count, transfers->capacity);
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
        return shape_packed_origin(*shape).origin_stride_bytes[level];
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
    return shape_is_dense(shape, end == END_ORIGIN ? shape->origin_stride_bytes
                                                   : shape->target_stride_bytes);
}

/* A piece is often one word, for which shape_move would cost more than the addition. */
VECTOR_CLONES static void add_doubles(double *restrict to, const double *restrict from,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += from[i];
}

void transfer_copy(const struct transfer *transfer, char *to, enum transfer_end to_end, char *from,
                   enum transfer_end from_end, bool adds)
{
    size_t packed_bytes = 0;
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const struct rma_piece piece = transfer->pieces[i];
        char *to_piece = to + piece_offset_bytes(&piece, to_end, packed_bytes);
        char *from_piece = from + piece_offset_bytes(&piece, from_end, packed_bytes);
        if (adds)
            add_doubles((double *)to_piece, (double *)from_piece,
                        piece.size_bytes / sizeof(double));
        else
            shape_copy(to_piece, from_piece, piece.size_bytes);
        packed_bytes += piece.size_bytes;
    }
    struct rma_shape shape = transfer->shape;
    for (int level = 0; level < 2; level++) {
        shape.origin_stride_bytes[level] = stride_bytes(&transfer->shape, from_end, level);
        shape.target_stride_bytes[level] = stride_bytes(&transfer->shape, to_end, level);
    }
    shape_move(adds ? RMA_ACCUMULATE : RMA_PUT, &shape, from, to);
}
