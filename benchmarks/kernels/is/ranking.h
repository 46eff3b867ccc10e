/* The rank of every key value in a run of buckets. */
#pragma once

#include "kernels/is/buckets.h"

struct is_ranking {
    int shift;
    int first, end;       /* the buckets */
    int64_t *keys_before; /* by bucket, of all of them and one past the last */
    uint32_t *smaller;    /* by key value: how many keys of its bucket are smaller */
    int capacity;         /* of `smaller`, in buckets */
};

struct is_ranking is_ranking_create(const struct is_buckets *buckets);
void is_ranking_free(struct is_ranking *ranking);

/* Starts anew on the buckets from `first` up to `end`, given the sizes of all over all ranks. */
void is_ranking_begin(struct is_ranking *ranking, const int64_t *sizes, int count, int first,
                      int end);

/* For each bucket: open it, add all its keys, and close it, which returns how many there were.
 * While adding, as many bytes from `upcoming` on are fetched into the cache. */
void is_ranking_open(const struct is_ranking *ranking, int bucket);
void is_ranking_add(const struct is_ranking *ranking, int bucket, const uint16_t *keys,
                    int64_t count, const uint16_t *upcoming);
int64_t is_ranking_close(const struct is_ranking *ranking, int bucket);

bool is_ranking_covers(const struct is_ranking *ranking, int64_t key);
int64_t is_ranking_of(const struct is_ranking *ranking, int64_t key);

/* A sum of hashes, which does not depend on the order: of the keys given, and of the sorted keys
 * that the ranks describe. */
uint64_t is_ranking_digest_keys(const uint32_t *keys, int64_t count);
uint64_t is_ranking_digest(const struct is_ranking *ranking);
