#include "micro/ops/reduction.h"

#include <string.h>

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
    static void store_##name(void *to, const int *values, size_t count)                            \
    {                                                                                              \
        for (size_t index = 0; index < count; index++)                                             \
            ((T *)to)[index] = (T)values[index];                                                   \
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
    void (*store)(void *to, const int *values, size_t count);
    MPI_User_function *add;
} types[] = {
#define X(name, T, datatype) {#name, sizeof(T), store_##name, add_##name},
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

/* Stores the values of `count` consecutive places, which fit in STAMP_BYTES. */
static void store_values(const struct reduction *reduction, const struct reduction_block *block,
                         uint64_t place, size_t count, char *to)
{
    const int bases = sums(reduction) ? block->ranks : 1;
    int values[STAMP_BYTES / sizeof(int32_t)];
    int base = 1 + (int)(place % BASES), leader = (int)(place % reduction->ranks);
    for (size_t index = 0; index < count; index++) {
        bool is_led = leader >= block->first_rank && leader < block->first_rank + block->ranks;
        values[index] = bases * base + (is_led != (reduction->op == OP_MIN) ? LEAD : 0);
        base = base == BASES ? 1 : base + 1;
        leader = leader + 1 == reduction->ranks ? 0 : leader + 1;
    }
    types[reduction->type].store(to, values, count);
}

/* The block's part that starts at a multiple of STAMP_BYTES. Its first element depends on the
 * iteration, as does the block's last. Returns the part's size. */
static size_t store_part(const struct reduction *reduction, const struct reduction_block *block,
                         size_t offset_bytes, bool whole, char *to)
{
    const size_t size_bytes = MIN(block->size_bytes - offset_bytes, STAMP_BYTES);
    const size_t element_bytes = reduction->element_bytes, count = size_bytes / element_bytes;
    const uint64_t place = block->key + offset_bytes / element_bytes;
    if (whole)
        store_values(reduction, block, place, count, to);
    store_values(reduction, block, place + block->iteration + 1, 1, to);
    if (offset_bytes + size_bytes == block->size_bytes)
        store_values(reduction, block, place + block->iteration + count, 1,
                     to + size_bytes - element_bytes);
    return size_bytes;
}

static struct payload payload_in(const struct reduction_block *block)
{
    struct payload sum = {0};
    for (int rank = block->first_rank; rank < block->first_rank + block->ranks; rank++)
        sum = payload_sum(sum, payload_of((uint64_t)rank << 32 | block->key, block->iteration));
    return sum;
}

void reduction_write(const struct reduction *reduction, const struct reduction_block *block,
                     bool whole)
{
    if (uses_payloads(reduction)) {
        (whole ? payload_fill : payload_stamp)(block->address, block->size_bytes,
                                               payload_in(block));
        return;
    }
    for (size_t at = 0; at < block->size_bytes; at += STAMP_BYTES)
        store_part(reduction, block, at, whole, block->address + at);
}

bool reduction_check(const struct reduction *reduction, const struct reduction_block *block)
{
    if (uses_payloads(reduction))
        return payload_check(block->address, block->size_bytes, payload_in(block));
    _Alignas(double) char expected[STAMP_BYTES];
    for (size_t at = 0; at < block->size_bytes; at += STAMP_BYTES)
        if (memcmp(block->address + at, expected,
                   store_part(reduction, block, at, true, expected)) != 0)
            return false;
    return true;
}
