/* One rank's keys, sorted into buckets by their high bits. A bucket keeps only the low 16 bits of a
 * key, in a chain of blocks, so the keys are read once and need not be counted beforehand. */
#pragma once

#include "base/base.h"

struct is_buckets {
    int count, shift; /* bucket b holds the keys with key >> shift == b */
    int64_t *sizes;

    int64_t block_keys, blocks_used;
    uint16_t *pool;
    int64_t *previous; /* by block: the one before it in its chain, or -1 */
    int64_t *newest;   /* by bucket: its only block that is not full */
    uint16_t **ends;   /* by bucket: where its next key goes */
};

/* Sets count and shift, for keys of key_bits that are to be divided over `ranks`. */
struct is_buckets is_buckets_plan(int key_bits, int ranks);

/* Makes room for so many keys; that takes at most is_buckets_bytes. */
void is_buckets_allocate(struct is_buckets *buckets, int64_t keys);
double is_buckets_bytes(const struct is_buckets *buckets, int64_t keys);
void is_buckets_free(struct is_buckets *buckets);

/* Opening empties the buckets. They can be read once they are closed. */
void is_buckets_open(struct is_buckets *buckets);
void is_buckets_add(struct is_buckets *buckets, const uint32_t *keys, int64_t count);
void is_buckets_close(struct is_buckets *buckets);

/* For walking a bucket: start from is_buckets_first, and go on until `keys` is NULL. */
struct is_block {
    const uint16_t *keys;
    int64_t count, index;
};

struct is_block is_buckets_first(const struct is_buckets *buckets, int bucket);
struct is_block is_buckets_next(const struct is_buckets *buckets, struct is_block block);

/* Cuts the buckets into runs with about as many keys each. Run p starts at bucket first[p], and
 * first[parts] is the number of buckets. A run may be empty. */
void is_buckets_cut(const int64_t *sizes, int count, int parts, int *first);
