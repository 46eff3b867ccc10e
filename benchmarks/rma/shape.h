/* The geometry of strided operations, and the loops that move their bytes. No MPI is called. */
#pragma once

#include <string.h>

#include "rma/rma.h"

static inline size_t shape_segments(const struct rma_shape *shape)
{
    return shape->count[0] * shape->count[1];
}

static inline size_t shape_bytes(const struct rma_shape *shape)
{
    return shape->segment_bytes * shape_segments(shape);
}

static inline struct rma_shape shape_contiguous(size_t size_bytes)
{
    return (struct rma_shape){.segment_bytes = size_bytes, .count = {1, 1}};
}

/* Whether, at both ends, the entries of a dimension lie so many bytes apart. */
static inline bool shape_has_strides(const struct rma_shape *shape, int dimension,
                                     size_t origin_bytes, size_t target_bytes)
{
    return shape->origin_stride_bytes[dimension] == origin_bytes &&
           shape->target_stride_bytes[dimension] == target_bytes;
}

/* The same bytes in as few dimensions as both ends allow. The others have a count of 1 and strides
 * of 0. */
static inline struct rma_shape shape_simplest(struct rma_shape shape)
{
    struct rma_shape simple = shape_contiguous(shape.segment_bytes);
    int dimensions = 0;
    for (int i = 0; i < 2; i++) {
        if (shape.count[i] == 1)
            continue;
        if (dimensions == 0 &&
            shape_has_strides(&shape, i, simple.segment_bytes, simple.segment_bytes)) {
            simple.segment_bytes *= shape.count[i];
        } else if (dimensions == 1 &&
                   shape_has_strides(&shape, i, simple.count[0] * simple.origin_stride_bytes[0],
                                     simple.count[0] * simple.target_stride_bytes[0])) {
            simple.count[0] *= shape.count[i];
        } else {
            simple.count[dimensions] = shape.count[i];
            simple.origin_stride_bytes[dimensions] = shape.origin_stride_bytes[i];
            simple.target_stride_bytes[dimensions++] = shape.target_stride_bytes[i];
        }
    }
    return simple;
}

/* Whether the end with these strides has no gaps. */
bool shape_is_dense(const struct rma_shape *shape, const size_t stride_bytes[2]);

/* The same shape with one end replaced by a packed buffer. */
struct rma_shape shape_packed_origin(struct rma_shape shape);
struct rma_shape shape_packed_target(struct rma_shape shape);

struct shape_part {
    struct rma_shape shape;
    size_t origin_offset_bytes, target_offset_bytes;
};

/* Cuts a shape that is not empty into parts of at most limit_bytes: whole planes if one fits, else
 * whole segments, else pieces of a segment. A limit that is a multiple of 8 cuts no double. */
size_t shape_part_count(const struct rma_shape *shape, size_t limit_bytes);
struct shape_part shape_part(const struct rma_shape *shape, size_t limit_bytes, size_t index);

/* Performs the operation between two addresses of this process. It takes no lock. */
void shape_move(enum rma_kind kind, const struct rma_shape *shape, char *origin, char *target);

/* memcpy, without the call for the commonest small operation. */
static inline void shape_copy(void *to, const void *from, size_t size_bytes)
{
    if (size_bytes == sizeof(double))
        memcpy(to, from, sizeof(double));
    else
        memcpy(to, from, size_bytes);
}
