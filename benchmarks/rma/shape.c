#include "rma/shape.h"

bool shape_is_dense(const struct rma_shape *shape, const size_t stride_bytes[2])
{
    return (shape->count[0] == 1 || stride_bytes[0] == shape->segment_bytes) &&
           (shape->count[1] == 1 || stride_bytes[1] == shape->segment_bytes * shape->count[0]);
}

struct rma_shape shape_packed_origin(struct rma_shape shape)
{
    shape.origin_stride_bytes[0] = shape.segment_bytes;
    shape.origin_stride_bytes[1] = shape.segment_bytes * shape.count[0];
    return shape;
}

struct rma_shape shape_packed_target(struct rma_shape shape)
{
    shape.target_stride_bytes[0] = shape.segment_bytes;
    shape.target_stride_bytes[1] = shape.segment_bytes * shape.count[0];
    return shape;
}

/* A shape as a box of bytes, segments and planes, cut into equal smaller boxes. */
enum { AXES = 3 };
struct tiling {
    size_t extent[AXES], tile[AXES], tiles[AXES];
};

static struct tiling tiling_of(const struct rma_shape *shape, size_t limit_bytes)
{
    struct tiling tiling = {.extent = {shape->segment_bytes, shape->count[0], shape->count[1]}};
    size_t room = limit_bytes;
    for (int axis = 0; axis < AXES; axis++) {
        tiling.tile[axis] = MIN(MAX(room, 1), tiling.extent[axis]);
        tiling.tiles[axis] = DIVIDE_UP(tiling.extent[axis], tiling.tile[axis]);
        room /= tiling.extent[axis];
    }
    return tiling;
}

size_t shape_part_count(const struct rma_shape *shape, size_t limit_bytes)
{
    if (shape_bytes(shape) <= limit_bytes)
        return 1;
    struct tiling tiling = tiling_of(shape, limit_bytes);
    return tiling.tiles[0] * tiling.tiles[1] * tiling.tiles[2];
}

struct shape_part shape_part(const struct rma_shape *shape, size_t limit_bytes, size_t index)
{
    struct shape_part part = {.shape = *shape};
    if (shape_bytes(shape) <= limit_bytes)
        return part;
    struct tiling tiling = tiling_of(shape, limit_bytes);
    size_t *extents[AXES] = {&part.shape.segment_bytes, &part.shape.count[0], &part.shape.count[1]};
    for (int axis = 0; axis < AXES; axis++) {
        size_t first = index % tiling.tiles[axis] * tiling.tile[axis];
        index /= tiling.tiles[axis];
        *extents[axis] = MIN(tiling.tile[axis], tiling.extent[axis] - first);
        part.origin_offset_bytes += first * (axis ? shape->origin_stride_bytes[axis - 1] : 1);
        part.target_offset_bytes += first * (axis ? shape->target_stride_bytes[axis - 1] : 1);
    }
    return part;
}

/* The segments of one plane, in the direction of travel. */
struct plane {
    char *to;
    const char *from;
    size_t to_stride_bytes, from_stride_bytes, count;
};

static inline void copy_segments(struct plane plane, size_t segment_bytes)
{
    for (size_t i = 0; i < plane.count; i++)
        memcpy(plane.to + i * plane.to_stride_bytes, plane.from + i * plane.from_stride_bytes,
               segment_bytes);
}

/* With a constant size the compiler replaces the call, which costs more than a short segment. */
static void copy_plane(struct plane plane, size_t segment_bytes)
{
    switch (segment_bytes) {
    case 8:
        copy_segments(plane, 8);
        break;
    case 16:
        copy_segments(plane, 16);
        break;
    case 32:
        copy_segments(plane, 32);
        break;
    case 64:
        copy_segments(plane, 64);
        break;
    default:
        copy_segments(plane, segment_bytes);
        break;
    }
}

typedef double unaligned_double __attribute__((aligned(1), may_alias));

VECTOR_CLONES static void add_plane(struct plane plane, size_t segment_bytes)
{
    for (size_t i = 0; i < plane.count; i++) {
        unaligned_double *sums = (void *)(plane.to + i * plane.to_stride_bytes);
        const unaligned_double *terms = (const void *)(plane.from + i * plane.from_stride_bytes);
#pragma omp simd
        for (size_t k = 0; k < segment_bytes / sizeof(double); k++)
            sums[k] += terms[k];
    }
}

void shape_move(enum rma_kind kind, const struct rma_shape *shape, char *origin, char *target)
{
    bool gets = kind == RMA_GET;
    const size_t *to_stride = gets ? shape->origin_stride_bytes : shape->target_stride_bytes;
    const size_t *from_stride = gets ? shape->target_stride_bytes : shape->origin_stride_bytes;
    for (size_t i = 0; i < shape->count[1]; i++) {
        struct plane plane = {
            .to = (gets ? origin : target) + i * to_stride[1],
            .from = (gets ? target : origin) + i * from_stride[1],
            .to_stride_bytes = to_stride[0],
            .from_stride_bytes = from_stride[0],
            .count = shape->count[0],
        };
        if (kind == RMA_ACCUMULATE)
            add_plane(plane, shape->segment_bytes);
        else
            copy_plane(plane, shape->segment_bytes);
    }
}
