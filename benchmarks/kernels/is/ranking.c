#include "kernels/is/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

struct is_ranking is_ranking_create(const struct is_buckets *buckets)
{
    return (struct is_ranking){.shift = buckets->shift,
                               .keys_before = memory_new(buckets->count + 1, sizeof(int64_t))};
}

void is_ranking_free(struct is_ranking *ranking)
{
    free(ranking->keys_before);
    free(ranking->smaller);
}

static int64_t bucket_values(const struct is_ranking *ranking)
{
    return (int64_t)1 << ranking->shift;
}

static uint32_t *table_of(const struct is_ranking *ranking, int bucket)
{
    return ranking->smaller + (bucket - ranking->first) * bucket_values(ranking);
}

void is_ranking_begin(struct is_ranking *ranking, const int64_t *sizes, int count, int first,
                      int end)
{
    for (int bucket = 0; bucket < count; bucket++)
        ranking->keys_before[bucket + 1] = ranking->keys_before[bucket] + sizes[bucket];
    ranking->first = first;
    ranking->end = end;
    if (end - first > ranking->capacity) {
        /* The keys that change may move a bucket between ranks. */
        ranking->capacity = end - first + 2;
        free(ranking->smaller);
        ranking->smaller =
            memory_array(ranking->capacity * bucket_values(ranking) * sizeof(uint32_t));
    }
}

void is_ranking_open(const struct is_ranking *ranking, int bucket)
{
    memset(table_of(ranking, bucket), 0, bucket_values(ranking) * sizeof(uint32_t));
}

void is_ranking_add(const struct is_ranking *ranking, int bucket, const uint16_t *keys,
                    int64_t count, const uint16_t *upcoming)
{
    /* Reading keys in batches helps as it does in filling the buckets. */
    enum { BATCH = 8 };
    uint32_t *table = table_of(ranking, bucket);
    const size_t mask = bucket_values(ranking) - 1;
    int64_t done = 0;
    for (; done + BATCH <= count; done += BATCH) {
        size_t batch[BATCH];
        __builtin_prefetch(upcoming + done);
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            batch[i] = keys[done + i] & mask;
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            table[batch[i]]++;
    }
    for (; done < count; done++)
        table[keys[done] & mask]++;
}

int64_t is_ranking_close(const struct is_ranking *ranking, int bucket)
{
    uint32_t *table = table_of(ranking, bucket), smaller = 0;
    const int64_t values = bucket_values(ranking);
#pragma GCC unroll 4
    for (int64_t value = 0; value < values; value++) {
        uint32_t equal = table[value];
        table[value] = smaller;
        smaller += equal;
    }
    return smaller;
}

bool is_ranking_covers(const struct is_ranking *ranking, int64_t key)
{
    return key >> ranking->shift >= ranking->first && key >> ranking->shift < ranking->end;
}

int64_t is_ranking_of(const struct is_ranking *ranking, int64_t key)
{
    int bucket = (int)(key >> ranking->shift);
    return ranking->keys_before[bucket] +
           table_of(ranking, bucket)[key & (bucket_values(ranking) - 1)];
}

static uint64_t hash(uint64_t key)
{
    return random_next(&key);
}

uint64_t is_ranking_digest_keys(const uint32_t *keys, int64_t count)
{
    uint64_t digest = 0;
    for (int64_t i = 0; i < count; i++)
        digest += hash(keys[i]);
    return digest;
}

uint64_t is_ranking_digest(const struct is_ranking *ranking)
{
    uint64_t digest = 0;
    int64_t next_rank = ranking->keys_before[ranking->end];
    for (int64_t key = ranking->end * bucket_values(ranking) - 1; is_ranking_covers(ranking, key);
         key--) {
        int64_t rank = is_ranking_of(ranking, key);
        digest += (uint64_t)(next_rank - rank) * hash(key);
        next_rank = rank;
    }
    return digest;
}
