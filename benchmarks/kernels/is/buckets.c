#include "kernels/is/buckets.h"

#include <stdlib.h>

#include "base/memory.h"

/* With 2^9 buckets, the cache lines being filled fit in a core's first cache. */
enum { BUCKET_BITS = 9, KEPT_BITS = 16, BUCKETS_PER_RANK = 4 };

/* Blocks are aligned to their size, so none may be larger than the page that the pool starts on. */
enum { BLOCK_KEYS_MIN = 32, BLOCK_KEYS_MAX = 2048 };

struct is_buckets is_buckets_plan(int key_bits, int ranks)
{
    int bits = MAX(BUCKET_BITS, key_bits - KEPT_BITS);
    while ((int64_t)1 << bits < (int64_t)BUCKETS_PER_RANK * ranks)
        bits++;
    bits = MIN(bits, key_bits);
    return (struct is_buckets){.count = 1 << bits, .shift = key_bits - bits};
}

/* Each bucket leaves one block part empty. Together they should not outweigh the keys. */
static int64_t block_keys(const struct is_buckets *buckets, int64_t keys)
{
    int64_t size = BLOCK_KEYS_MAX;
    while (size > BLOCK_KEYS_MIN && size * buckets->count > keys / 2)
        size /= 2;
    return size;
}

static int64_t blocks_needed(const struct is_buckets *buckets, int64_t keys)
{
    return keys / block_keys(buckets, keys) + buckets->count;
}

double is_buckets_bytes(const struct is_buckets *buckets, int64_t keys)
{
    size_t block_bytes = block_keys(buckets, keys) * sizeof(uint16_t) + sizeof(int64_t);
    return (double)blocks_needed(buckets, keys) * (double)block_bytes;
}

void is_buckets_allocate(struct is_buckets *buckets, int64_t keys)
{
    int64_t blocks = blocks_needed(buckets, keys);
    buckets->block_keys = block_keys(buckets, keys);
    buckets->pool = memory_array(blocks * buckets->block_keys * sizeof *buckets->pool);
    buckets->previous = memory_new(blocks, sizeof *buckets->previous);
    buckets->sizes = memory_new(buckets->count, sizeof *buckets->sizes);
    buckets->newest = memory_new(buckets->count, sizeof *buckets->newest);
    buckets->ends = memory_new(buckets->count, sizeof *buckets->ends);
}

void is_buckets_free(struct is_buckets *buckets)
{
    free(buckets->pool);
    free(buckets->previous);
    free(buckets->sizes);
    free(buckets->newest);
    free(buckets->ends);
}

static inline uint16_t *add_block(struct is_buckets *buckets, size_t bucket)
{
    int64_t block = buckets->blocks_used++;
    buckets->previous[block] = buckets->newest[bucket];
    buckets->newest[bucket] = block;
    return buckets->pool + block * buckets->block_keys;
}

/* Reserves the next slot in a bucket. */
static inline uint16_t *reserve_slot(struct is_buckets *buckets, uint16_t **ends, size_t bucket,
                                     uintptr_t block_mask)
{
    uint16_t *slot = ends[bucket], *end = slot + 1;
    if (__builtin_expect(((uintptr_t)end & block_mask) == 0, 0))
        end = add_block(buckets, bucket);
    ends[bucket] = end;
    return slot;
}

/* Where a processor does not let a load pass a store to an unknown address, as under the mitigation
 * of speculative store bypass, one key at a time waits for two loads in a row. So keys go in
 * batches: all slots are found before any is written, and the next batch is read before that. */
VECTOR_CLONES
static void scatter(struct is_buckets *buckets, const uint32_t *keys, int64_t count)
{
    enum { BATCH = 4, FETCH_AHEAD_KEYS = 512 };
    const uintptr_t block_mask = buckets->block_keys * sizeof(uint16_t) - 1;
    const int shift = buckets->shift;
    uint16_t **ends = buckets->ends;
    const uint32_t *key = keys, *stop = keys + count;
    for (; stop - key >= BATCH; key += BATCH) {
        uint32_t batch[BATCH];
        uint16_t *slots[BATCH];
        __builtin_prefetch(key + FETCH_AHEAD_KEYS);
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            batch[i] = key[i];
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            slots[i] = reserve_slot(buckets, ends, batch[i] >> shift, block_mask);
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            *slots[i] = (uint16_t)batch[i];
    }
    for (; key < stop; key++)
        *reserve_slot(buckets, ends, *key >> shift, block_mask) = (uint16_t)*key;
}

void is_buckets_open(struct is_buckets *buckets)
{
    buckets->blocks_used = 0;
    for (int bucket = 0; bucket < buckets->count; bucket++) {
        buckets->newest[bucket] = -1;
        buckets->ends[bucket] = add_block(buckets, bucket);
    }
}

void is_buckets_close(struct is_buckets *buckets)
{
    for (int bucket = 0; bucket < buckets->count; bucket++) {
        buckets->sizes[bucket] = 0;
        for (struct is_block block = is_buckets_first(buckets, bucket); block.keys;
             block = is_buckets_next(buckets, block))
            buckets->sizes[bucket] += block.count;
    }
}

void is_buckets_add(struct is_buckets *buckets, const uint32_t *keys, int64_t count)
{
    scatter(buckets, keys, count);
}

struct is_block is_buckets_first(const struct is_buckets *buckets, int bucket)
{
    int64_t index = buckets->newest[bucket];
    const uint16_t *keys = buckets->pool + index * buckets->block_keys;
    return (struct is_block){keys, buckets->ends[bucket] - keys, index};
}

struct is_block is_buckets_next(const struct is_buckets *buckets, struct is_block block)
{
    int64_t index = buckets->previous[block.index];
    if (index < 0)
        return (struct is_block){0};
    return (struct is_block){buckets->pool + index * buckets->block_keys, buckets->block_keys,
                             index};
}

void is_buckets_cut(const int64_t *sizes, int count, int parts, int *first)
{
    int64_t total = 0, before = 0;
    for (int bucket = 0; bucket < count; bucket++)
        total += sizes[bucket];
    /* A bucket goes to the part in which its middle key falls. */
    int part = 0;
    first[0] = 0;
    for (int bucket = 0; bucket < count; before += sizes[bucket++]) {
        double middle = ((double)before + (double)sizes[bucket] / 2) / (double)total;
        while (part < parts - 1 && middle * parts >= part + 1)
            first[++part] = bucket;
    }
    while (part < parts)
        first[++part] = count;
}
