/* MPI datatypes for strided and scattered data, each in the simplest form that describes it.
 * The caller keeps what one describes within INT_MAX bytes. */
#pragma once

#include "rma/rma.h"

/* One side of a call. */
struct rma_data {
    MPI_Datatype type;
    int count;
};

/* What the library is told that it moves. */
enum rma_element { RMA_BYTES, RMA_WORDS, RMA_DOUBLES, RMA_ELEMENTS };

/* `bits` is every address, size and stride of an operation, or-ed together. */
enum rma_element datatypes_element_for(enum rma_kind kind, uintptr_t bits);
uintptr_t datatypes_bits(const struct rma_shape *shape, const void *origin, size_t offset_bytes);

static inline struct rma_data datatypes_contiguous(enum rma_element element, size_t size_bytes)
{
    if (element == RMA_BYTES)
        return (struct rma_data){MPI_BYTE, (int)size_bytes};
    return (struct rma_data){element == RMA_WORDS ? MPI_UINT64_T : MPI_DOUBLE,
                             (int)(size_bytes / sizeof(uint64_t))};
}

/* One side of a struct rma_shape. It has no padding, so two can be compared as bytes. */
struct rma_layout {
    size_t element, segment_bytes, count[2], stride_bytes[2];
};

/* Committing a datatype costs more than most transfers, so the latest are kept. Zero it first. */
enum { DATATYPES_KEPT = 128 };
struct datatypes {
    struct rma_layout layouts[DATATYPES_KEPT];
    MPI_Datatype types[DATATYPES_KEPT];
    int count, oldest;
};

/* The side of a shape that has these strides. The type belongs to the cache, and outlives at least
 * the next lookup. */
struct rma_data datatypes_strided(struct datatypes *cache, enum rma_element element,
                                  const struct rma_shape *shape, const size_t stride_bytes[2]);
void datatypes_clear(struct datatypes *cache);

/* Describes the pieces at the origin or at the target, relative to the first of them. */
struct rma_data datatypes_indexed(enum rma_element element, const struct rma_piece *pieces,
                                  int count, bool at_target);
void datatypes_free_indexed(struct rma_data *data);
