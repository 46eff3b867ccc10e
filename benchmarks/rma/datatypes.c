#include "rma/datatypes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rma/shape.h"

enum rma_element datatypes_element_for(enum rma_kind kind, uintptr_t bits)
{
    if (kind == RMA_ACCUMULATE)
        return RMA_DOUBLES;
    /* Some libraries pack element by element, so the widest that fits is the fastest. */
    return bits % sizeof(uint64_t) == 0 ? RMA_WORDS : RMA_BYTES;
}

uintptr_t datatypes_bits(const struct rma_shape *shape, const void *origin, size_t offset_bytes)
{
    uintptr_t bits = (uintptr_t)origin | offset_bytes | shape->segment_bytes;
    for (int i = 0; i < 2; i++)
        if (shape->count[i] > 1)
            bits |= shape->origin_stride_bytes[i] | shape->target_stride_bytes[i];
    return bits;
}

static struct rma_layout simplified(enum rma_element element, const struct rma_shape *shape,
                                    const size_t stride_bytes[2])
{
    struct rma_shape side = *shape;
    for (int i = 0; i < 2; i++)
        side.origin_stride_bytes[i] = side.target_stride_bytes[i] = stride_bytes[i];
    side = shape_simplest(side);
    return (struct rma_layout){element,
                               side.segment_bytes,
                               {side.count[0], side.count[1]},
                               {side.origin_stride_bytes[0], side.origin_stride_bytes[1]}};
}

static MPI_Datatype commit_strided(const struct rma_layout *layout)
{
    struct rma_data segment = datatypes_contiguous(layout->element, layout->segment_bytes);
    MPI_Datatype type;
    MPI_Type_create_hvector((int)layout->count[0], segment.count, (MPI_Aint)layout->stride_bytes[0],
                            segment.type, &type);
    if (layout->count[1] > 1) {
        MPI_Datatype plane = type;
        MPI_Type_create_hvector((int)layout->count[1], 1, (MPI_Aint)layout->stride_bytes[1], plane,
                                &type);
        MPI_Type_free(&plane);
    }
    MPI_Type_commit(&type);
    return type;
}

struct rma_data datatypes_strided(struct datatypes *cache, enum rma_element element,
                                  const struct rma_shape *shape, const size_t stride_bytes[2])
{
    struct rma_layout layout = simplified(element, shape, stride_bytes);
    if (layout.count[0] == 1)
        return datatypes_contiguous(layout.element, layout.segment_bytes);

    int slot = 0;
    while (slot < cache->count && memcmp(&cache->layouts[slot], &layout, sizeof layout) != 0)
        slot++;
    if (slot == cache->count) {
        if (cache->count < DATATYPES_KEPT) {
            cache->count++;
        } else {
            /* Operations that are under way with a freed type complete normally. */
            slot = cache->oldest;
            MPI_Type_free(&cache->types[slot]);
        }
        cache->layouts[slot] = layout;
        cache->types[slot] = commit_strided(&layout);
    }
    if (slot == cache->oldest)
        cache->oldest = (slot + 1) % DATATYPES_KEPT;
    return (struct rma_data){cache->types[slot], 1};
}

void datatypes_clear(struct datatypes *cache)
{
    while (cache->count > 0)
        MPI_Type_free(&cache->types[--cache->count]);
}

static MPI_Aint offset_of(const struct rma_piece *piece, bool at_target)
{
    return (MPI_Aint)(at_target ? piece->target_offset_bytes : piece->origin_offset_bytes);
}

struct rma_data datatypes_indexed(enum rma_element element, const struct rma_piece *pieces,
                                  int count, bool at_target)
{
    MPI_Aint *offsets = memory_new((size_t)count, sizeof *offsets);
    int *lengths = memory_new((size_t)count, sizeof *lengths);
    bool gapless = true, equal = true;
    size_t total_bytes = 0;
    for (int i = 0; i < count; i++) {
        offsets[i] = offset_of(&pieces[i], at_target) - offset_of(&pieces[0], at_target);
        lengths[i] = datatypes_contiguous(element, pieces[i].size_bytes).count;
        gapless &= offsets[i] == (MPI_Aint)total_bytes;
        equal &= lengths[i] == lengths[0];
        total_bytes += pieces[i].size_bytes;
    }

    struct rma_data data = datatypes_contiguous(element, total_bytes);
    if (!gapless) {
        if (equal)
            MPI_Type_create_hindexed_block(count, lengths[0], offsets, data.type, &data.type);
        else
            MPI_Type_create_hindexed(count, lengths, offsets, data.type, &data.type);
        MPI_Type_commit(&data.type);
        data.count = 1;
    }
    free(offsets);
    free(lengths);
    return data;
}

void datatypes_free_indexed(struct rma_data *data)
{
    if (data->type != MPI_BYTE && data->type != MPI_UINT64_T && data->type != MPI_DOUBLE)
        MPI_Type_free(&data->type);
}
