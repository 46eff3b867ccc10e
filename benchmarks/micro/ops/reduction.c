#include "micro/ops/reduction.h"

#include "measure/payload.h"

/* X(name, C type, MPI datatype) */
#define TYPES(X)                                                                                   \
    X(uint32, unsigned, MPI_UNSIGNED)                                                              \
    X(int32, int, MPI_INT)                                                                         \
    X(int64, int64_t, MPI_INT64_T)                                                                 \
    X(float, float, MPI_FLOAT)                                                                     \
    X(double, double, MPI_DOUBLE)

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define X(name, T, datatype)                                                                       \
    static void store_##name(void *block, size_t index, int value)                                 \
    {                                                                                              \
        ((T *)block)[index] = (T)value;                                                            \
    }                                                                                              \
    static bool holds_##name(const void *block, size_t index, int value)                           \
    {                                                                                              \
        return ((const T *)block)[index] == (T)value;                                              \
    }                                                                                              \
    static void add_##name(void *from, void *into, int *count, MPI_Datatype *type)                 \
    {                                                                                              \
        (void)type;                                                                                \
        for (int index = 0, end = *count; index < end; index++)                                    \
            ((T *)into)[index] += ((const T *)from)[index];                                        \
    }
TYPES(X)
#undef X
/* NOLINTEND(bugprone-macro-parentheses) */

#define X(name, T, datatype) TYPE_##name,
enum { TYPES(X) };
#undef X

static const struct type {
    const char *name;
    size_t size_bytes;
    void (*store)(void *block, size_t index, int value);
    bool (*holds)(const void *block, size_t index, int value);
    MPI_User_function *add;
} types[] = {
#define X(name, T, datatype) {#name, sizeof(T), store_##name, holds_##name, add_##name},
    TYPES(X)
#undef X
};

enum { OP_SUM, OP_MAX, OP_MIN, OP_USER };

const char *reduction_type_name(int index)
{
    return index < COUNT_OF(types) ? types[index].name : NULL;
}

const char *reduction_op_name(int index)
{
    static const char *const names[] = {"sum", "max", "min", "user"};
    return NAME_AT(names, index);
}

static bool sums(const struct reduction *reduction)
{
    return reduction->op == OP_SUM || reduction->op == OP_USER;
}

/* Only unsigned sums may wrap, as payloads do. All others are of small whole numbers. Each element
 * has a base of 1 to BASES, which all ranks contribute, and one leading rank, whose contribution is
 * LEAD further in the operator's direction. So every rank decides some elements. */
enum { BASES = 251, LEAD = 256, STAMP_BYTES = 4096, FLOAT_RANKS_MAX = (1 << 24) / LEAD };

static bool uses_payloads(const struct reduction *reduction)
{
    return reduction->type == TYPE_uint32 && sums(reduction);
}

bool reduction_create(struct reduction *reduction, int type, int op, int ranks, size_t block_bytes,
                      struct error *error)
{
#define X(name, T, datatype) datatype,
    const MPI_Datatype datatypes[] = {TYPES(X)};
#undef X
    const MPI_Op handles[] = {MPI_SUM, MPI_MAX, MPI_MIN, MPI_OP_NULL};
    *reduction =
        (struct reduction){type, op, ranks, types[type].size_bytes, datatypes[type], handles[op]};
    if (block_bytes % reduction->element_bytes != 0)
        return error_skip(error, "a reduction of %s needs a --size that is a multiple of %zu",
                          types[type].name, reduction->element_bytes);
    if (type == TYPE_float && sums(reduction) && ranks > FLOAT_RANKS_MAX)
        return error_skip(error, "a sum of floats can be checked on at most %d ranks",
                          FLOAT_RANKS_MAX);
    if (op == OP_USER)
        MPI_Op_create(types[type].add, true, &reduction->handle);
    return true;
}

void reduction_free(struct reduction *reduction)
{
    if (reduction->op == OP_USER)
        MPI_Op_free(&reduction->handle);
}

/* The result over the ranks from `first` up to, but not including, `end`. */
static int element(const struct reduction *reduction, const struct reduction_block *block,
                   size_t index, int first, int end)
{
    size_t offset = index * reduction->element_bytes;
    bool is_stamped =
        offset % STAMP_BYTES == 0 || offset + reduction->element_bytes == block->size_bytes;
    uint32_t place = (uint32_t)index + block->key + (is_stamped ? block->iteration + 1 : 0);
    int base = 1 + (int)(place % BASES), leader = (int)(place % (uint32_t)reduction->ranks);
    bool is_led = leader >= first && leader < end;
    if (reduction->op == OP_MIN)
        return base + (is_led ? 0 : LEAD);
    return base * (sums(reduction) ? end - first : 1) + (is_led ? LEAD : 0);
}

static struct payload payload_from(struct reduction_block block, int rank)
{
    return payload_of((uint64_t)rank << 32 | block.key, block.iteration);
}

void reduction_write(const struct reduction *reduction, struct reduction_block block, int rank,
                     bool whole)
{
    if (uses_payloads(reduction)) {
        (whole ? payload_fill : payload_stamp)(block.address, block.size_bytes,
                                               payload_from(block, rank));
        return;
    }
    const size_t count = block.size_bytes / reduction->element_bytes;
    const size_t stride = whole ? 1 : STAMP_BYTES / reduction->element_bytes;
    for (size_t next = 0; count > 0 && next < count - 1 + stride; next += stride) {
        size_t index = MIN(next, count - 1);
        types[reduction->type].store(block.address, index,
                                     element(reduction, &block, index, rank, rank + 1));
    }
}

bool reduction_check(const struct reduction *reduction, struct reduction_block block, int senders)
{
    if (uses_payloads(reduction)) {
        struct payload sum = {0};
        for (int rank = 0; rank < senders; rank++)
            sum = payload_sum(sum, payload_from(block, rank));
        return payload_check(block.address, block.size_bytes, sum);
    }
    for (size_t index = 0; index < block.size_bytes / reduction->element_bytes; index++)
        if (!types[reduction->type].holds(block.address, index,
                                          element(reduction, &block, index, 0, senders)))
            return false;
    return true;
}
