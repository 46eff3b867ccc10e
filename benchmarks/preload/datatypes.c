#include "preload/datatypes.h"

#include <errno.h>
#include <stdlib.h>

#include "preload/recorder.h"

static struct handles types;

struct envelope {
    MPI_Count integers, addresses, counts, types;
    int combiner;
};

/* The arguments that made a type. */
struct contents {
    struct envelope envelope;
    int *integers;
    MPI_Count *counts; /* instead of most integers, if a large-count call made it */
    MPI_Datatype *types;
};

static struct envelope envelope_of(MPI_Datatype type)
{
    struct envelope e = {0};
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &e.integers, &e.addresses, &e.counts, &e.types, &e.combiner);
#else
    int integers, addresses, count;
    PMPI_Type_get_envelope(type, &integers, &addresses, &count, &e.combiner);
    e = (struct envelope){integers, addresses, 0, count, e.combiner};
#endif
    return e;
}

static bool get_contents(MPI_Datatype type, struct contents *c)
{
    const struct envelope *e = &c->envelope;
    MPI_Aint *addresses = calloc(e->addresses + 1, sizeof *addresses);
    c->integers = calloc(e->integers + 1, sizeof *c->integers);
    c->counts = calloc(e->counts + 1, sizeof *c->counts);
    c->types = calloc(e->types, sizeof(MPI_Datatype));
    bool has_memory = addresses && c->integers && c->counts && c->types;
    if (has_memory)
#if MPI_VERSION >= 4
        PMPI_Type_get_contents_c(type, e->integers, e->addresses, e->counts, e->types, c->integers,
                                 addresses, c->counts, c->types);
#else
        PMPI_Type_get_contents(type, (int)e->integers, (int)e->addresses, (int)e->types,
                               c->integers, addresses, c->types);
#endif
    free(addresses);
    return has_memory;
}

/* Elements in a row of a subarray, with the following rows for as long as they adjoin. */
static int64_t subarray_run(const struct contents *c)
{
    int dimensions = c->integers[0], order = c->integers[c->envelope.integers - 1];
    int64_t run = 1;
    for (int step = 0; step < dimensions; step++) {
        int axis = order == MPI_ORDER_C ? dimensions - 1 - step : step, sub = dimensions + axis;
        int64_t size = c->envelope.counts ? c->counts[axis] : c->integers[1 + axis];
        int64_t subsize = c->envelope.counts ? c->counts[sub] : c->integers[1 + sub];
        run *= subsize;
        if (subsize != size)
            break;
    }
    return run;
}

struct measures {
    MPI_Count bytes, extent, true_lower, true_extent;
};

static struct measures measures_of(MPI_Datatype type)
{
    struct measures m;
    MPI_Count lower;
    PMPI_Type_size_x(type, &m.bytes);
    PMPI_Type_get_extent_x(type, &lower, &m.extent);
    PMPI_Type_get_true_extent_x(type, &m.true_lower, &m.true_extent);
    return m;
}

static int64_t mean_block_bytes(MPI_Datatype type);

/* NOLINTNEXTLINE(misc-no-recursion): one level for each that the type has */
static int64_t derived_block_bytes(const struct contents *c, int64_t bytes)
{
    int combiner = c->envelope.combiner;
    struct measures inner = measures_of(c->types[0]);
    bool is_dense = inner.bytes == inner.extent && inner.bytes == inner.true_extent;
    if (combiner == MPI_COMBINER_DARRAY || combiner == MPI_COMBINER_DUP ||
        combiner == MPI_COMBINER_RESIZED || (!is_dense && combiner != MPI_COMBINER_STRUCT))
        return mean_block_bytes(c->types[0]);
    if (combiner == MPI_COMBINER_SUBARRAY)
        return subarray_run(c) * inner.bytes;
    /* Every other constructor starts with its number of blocks. */
    int64_t blocks = c->envelope.counts ? c->counts[0] : c->integers[0];
    return bytes / MAX(blocks, 1);
}

static bool is_predefined(MPI_Datatype type)
{
    return envelope_of(type).types == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int64_t mean_block_bytes(MPI_Datatype type)
{
    struct measures measures = measures_of(type);
    int64_t block_bytes = measures.bytes;
    if (measures.bytes >= measures.true_extent || measures.bytes == 0 || is_predefined(type))
        return block_bytes;
    struct contents c = {.envelope = envelope_of(type)};
    if (get_contents(type, &c)) {
        block_bytes = derived_block_bytes(&c, measures.bytes);
        for (MPI_Count index = 0; index < c.envelope.types; index++)
            if (!is_predefined(c.types[index]))
                PMPI_Type_free(&c.types[index]);
    } else {
        recorder_fail(ENOMEM);
    }
    free(c.integers);
    free(c.counts);
    free(c.types);
    return block_bytes;
}

RARE static const struct handle *summarise(MPI_Datatype type)
{
    struct measures measures = measures_of(type);
    int64_t block_bytes = mean_block_bytes(type), number;
    block_bytes = MAX(MIN(block_bytes, measures.bytes), 1);
    while (measures.bytes % block_bytes)
        block_bytes--;
    int64_t blocks = measures.bytes / block_bytes;
    int64_t stride_bytes =
        blocks > 1 ? (measures.true_extent - block_bytes) / (blocks - 1) : measures.extent;

    struct handle *entry = recorder_add(&types, HANDLE_KEY(type), NULL, &number);
    entry->type.bytes = measures.bytes;
    entry->type.lower_bytes = measures.bytes ? measures.true_lower : 0;
    entry->type.block_bytes = stride_bytes > block_bytes ? block_bytes : 0;
    entry->type.stride_bytes = MIN(stride_bytes, block_bytes + GIB);
    return entry;
}

int64_t datatypes_describe(struct trace_data *data, const void *buffer, int64_t count,
                           MPI_Datatype type)
{
    /* With no elements, libraries accept a type that is not valid. */
    if (count <= 0 || type == MPI_DATATYPE_NULL)
        return 0;
    int32_t number = handles_find(&types, HANDLE_KEY(type));
    const struct handle *entry = number ? &types.entries[number] : summarise(type);
    data->bytes = count * entry->type.bytes;
    data->address = (int64_t)(((uintptr_t)buffer + entry->type.lower_bytes) & (INT64_MAX / 2));
    if (entry->type.block_bytes && data->bytes > entry->type.block_bytes) {
        data->block_bytes = entry->type.block_bytes;
        data->stride_bytes = entry->type.stride_bytes;
    }
    return entry->type.bytes;
}

void datatypes_forget(MPI_Datatype type)
{
    recorder_lock();
    handles_remove(&types, handles_find(&types, HANDLE_KEY(type)));
    recorder_unlock();
}
