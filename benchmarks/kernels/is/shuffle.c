#include "kernels/is/shuffle.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Double buffering: one stage is in flight while the previous is ranked and the next is packed. */
enum { BUFFERS = 2, MESSAGE_ALIGNMENT = 64, SLICE_KEYS = 16384 };

/* Each of `out` and `in` has a slot for every other rank. */
struct stage_buffer {
    char *out, *in;
    struct exchange_plan *plan;
};

/* A message that is being read. */
struct reader {
    const uint32_t *sizes;
    const uint16_t *keys, *end;
};

struct is_shuffle {
    struct exchange *exchange;
    int rank, ranks, stages;
    const struct is_buckets *buckets;
    struct is_ranking *ranking;

    int *cuts;                     /* by part, which is rank * stages + stage: its first bucket */
    int64_t *out_bytes, *in_bytes; /* by part; for `in`, the rank is the sender */
    size_t slot_bytes;
    struct stage_buffer buffers[BUFFERS];
    struct exchange_share *shares;
    struct reader *readers;
};

static int part_of(const struct is_shuffle *shuffle, int rank, int stage)
{
    return rank * shuffle->stages + stage;
}

static size_t slot_offset(const struct is_shuffle *shuffle, int owner, int peer)
{
    return (peer - (peer > owner)) * shuffle->slot_bytes;
}

static size_t buffer_bytes(const struct is_shuffle *shuffle)
{
    return (shuffle->ranks - 1) * shuffle->slot_bytes;
}

static int buffers_used(const struct is_shuffle *shuffle)
{
    return MIN(shuffle->stages, BUFFERS);
}

/* Cuts the buckets into parts, and works out the size of each message. */
static void size_messages(struct is_shuffle *shuffle, const int64_t *totals)
{
    const struct is_buckets *buckets = shuffle->buckets;
    int parts = shuffle->ranks * shuffle->stages;
    is_buckets_cut(totals, buckets->count, parts, shuffle->cuts);
    for (int part = 0; part < parts; part++) {
        size_t bytes = 0;
        for (int bucket = shuffle->cuts[part]; bucket < shuffle->cuts[part + 1]; bucket++)
            bytes += sizeof(uint32_t) + buckets->sizes[bucket] * sizeof(uint16_t);
        shuffle->out_bytes[part] = part / shuffle->stages == shuffle->rank ? 0 : (int64_t)bytes;
    }
}

static int first_bucket_of(const struct is_shuffle *shuffle, int rank)
{
    return shuffle->cuts[part_of(shuffle, rank, 0)];
}

static void begin_ranking(const struct is_shuffle *shuffle, const int64_t *totals)
{
    is_ranking_begin(shuffle->ranking, totals, shuffle->buckets->count,
                     first_bucket_of(shuffle, shuffle->rank),
                     first_bucket_of(shuffle, shuffle->rank + 1));
}

static void pack(const struct is_shuffle *shuffle, int part, char *message)
{
    const struct is_buckets *buckets = shuffle->buckets;
    int first = shuffle->cuts[part], end = shuffle->cuts[part + 1];
    uint32_t *sizes = (uint32_t *)message;
    uint16_t *keys = (uint16_t *)(sizes + (end - first));
    for (int bucket = first; bucket < end; bucket++) {
        sizes[bucket - first] = (uint32_t)buckets->sizes[bucket];
        for (struct is_block block = is_buckets_first(buckets, bucket); block.keys;
             block = is_buckets_next(buckets, block)) {
            memcpy(keys, block.keys, block.count * sizeof *keys);
            keys += block.count;
            exchange_tick(shuffle->exchange);
        }
    }
}

/* A message that is too large for its slot is dropped, and the receiver then fails its check. */
static size_t message_bytes(const struct is_shuffle *shuffle, int64_t bytes)
{
    return (uint64_t)bytes <= shuffle->slot_bytes ? bytes : 0;
}

static void start_stage(const struct is_shuffle *shuffle, int stage)
{
    const struct stage_buffer *buffer = &shuffle->buffers[stage % BUFFERS];
    for (int peer = 0; peer < shuffle->ranks; peer++) {
        int part = part_of(shuffle, peer, stage);
        struct exchange_share *share = &shuffle->shares[peer];
        *share = (struct exchange_share){0};
        if (peer == shuffle->rank)
            continue;
        share->out_offset_bytes = share->in_offset_bytes =
            slot_offset(shuffle, shuffle->rank, peer);
        share->target_offset_bytes = slot_offset(shuffle, peer, shuffle->rank);
        share->out_bytes = message_bytes(shuffle, shuffle->out_bytes[part]);
        share->in_bytes = message_bytes(shuffle, shuffle->in_bytes[part]);
        if (share->out_bytes > 0)
            pack(shuffle, part, buffer->out + share->out_offset_bytes);
    }
    exchange_share(buffer->plan, buffer->out, shuffle->shares);
    exchange_start(buffer->plan);
}

/* Returns the number of messages, each of which has the sizes of `buckets` buckets. */
static int open_messages(const struct is_shuffle *shuffle, int stage, int buckets)
{
    int count = 0;
    for (int peer = 0; peer < shuffle->ranks; peer++) {
        size_t bytes = message_bytes(shuffle, shuffle->in_bytes[part_of(shuffle, peer, stage)]);
        if (bytes == 0 || bytes < buckets * sizeof(uint32_t))
            continue;
        const char *message =
            shuffle->buffers[stage % BUFFERS].in + slot_offset(shuffle, shuffle->rank, peer);
        const uint32_t *sizes = (const uint32_t *)message;
        shuffle->readers[count++] = (struct reader){sizes, (const uint16_t *)(sizes + buckets),
                                                    (const uint16_t *)(message + bytes)};
    }
    return count;
}

static void add_own_keys(const struct is_shuffle *shuffle, int bucket)
{
    struct is_block next = is_buckets_first(shuffle->buckets, bucket);
    while (next.keys) {
        struct is_block block = next;
        next = is_buckets_next(shuffle->buckets, block);
        is_ranking_add(shuffle->ranking, bucket, block.keys, block.count,
                       next.keys ? next.keys : block.keys);
        exchange_tick(shuffle->exchange);
    }
}

/* Stays inside the message even if that was damaged on the way. */
static void add_received_keys(const struct is_shuffle *shuffle, int bucket, struct reader *reader)
{
    const int fetch_ahead_keys = 1024;
    int64_t size = *reader->sizes++;
    const uint16_t *end = reader->keys + MIN(size, reader->end - reader->keys);
    while (reader->keys < end) {
        int64_t count = MIN(end - reader->keys, SLICE_KEYS);
        is_ranking_add(shuffle->ranking, bucket, reader->keys, count,
                       reader->keys + fetch_ahead_keys);
        reader->keys += count;
        exchange_tick(shuffle->exchange);
    }
}

bool is_shuffle_rank(const struct is_shuffle *shuffle, int stage, const int64_t *totals)
{
    exchange_finish(shuffle->buffers[stage % BUFFERS].plan);
    int part = part_of(shuffle, shuffle->rank, stage);
    int first = shuffle->cuts[part], end = shuffle->cuts[part + 1];
    int messages = open_messages(shuffle, stage, end - first);
    bool complete = true;
    for (int bucket = first; bucket < end; bucket++) {
        is_ranking_open(shuffle->ranking, bucket);
        add_own_keys(shuffle, bucket);
        for (int i = 0; i < messages; i++)
            add_received_keys(shuffle, bucket, &shuffle->readers[i]);
        complete &= is_ranking_close(shuffle->ranking, bucket) == totals[bucket];
    }
    return complete;
}

int is_shuffle_stages(const struct is_shuffle *shuffle)
{
    return shuffle->stages;
}

void is_shuffle_begin(struct is_shuffle *shuffle, const int64_t *totals)
{
    size_messages(shuffle, totals);
    exchange_alltoall(shuffle->exchange, shuffle->out_bytes, shuffle->stages * (int)sizeof(int64_t),
                      shuffle->in_bytes);
    begin_ranking(shuffle, totals);
    start_stage(shuffle, 0);
}

void is_shuffle_advance(struct is_shuffle *shuffle, int stage)
{
    if (stage + 1 < shuffle->stages)
        start_stage(shuffle, stage + 1);
}

void is_shuffle_clear(struct is_shuffle *shuffle)
{
    for (int buffer = 0; buffer < buffers_used(shuffle); buffer++)
        memset(shuffle->buffers[buffer].in, 0, buffer_bytes(shuffle));
}

/* The largest message now, and room for what replacing keys can add. That moves each end of a part
 * by at most one large bucket, or else over the nearly empty buckets at either end of the range. */
static size_t find_slot_bytes(const struct is_shuffle *shuffle, const struct team *team,
                              const int64_t *totals, int changes)
{
    const struct is_buckets *buckets = shuffle->buckets;
    int64_t largest_message = 0, largest_bucket = 0, small_buckets = 0;
    for (int part = 0; part < shuffle->ranks * shuffle->stages; part++)
        largest_message = MAX(largest_message, shuffle->out_bytes[part]);
    for (int bucket = 0; bucket < buckets->count; bucket++) {
        largest_bucket = MAX(largest_bucket, buckets->sizes[bucket]);
        small_buckets += totals[bucket] <= changes;
    }
    int64_t bytes = largest_message +
                    2 * (largest_bucket + 2 * (int64_t)changes) * (int64_t)sizeof(uint16_t) +
                    (small_buckets + 2 * (int64_t)changes) * (int64_t)sizeof(uint32_t);
    team_allreduce(team, &bytes, 1, MPI_INT64_T, MPI_MAX);
    return (bytes / MESSAGE_ALIGNMENT + 1) * MESSAGE_ALIGNMENT;
}

static bool create_buffers(struct is_shuffle *shuffle, const struct kernel_context *context)
{
    int buckets =
        first_bucket_of(shuffle, shuffle->rank + 1) - first_bucket_of(shuffle, shuffle->rank);
    double bytes = 2.0 * buffers_used(shuffle) * (double)buffer_bytes(shuffle) +
                   (double)buckets * (double)(sizeof(uint32_t) << shuffle->buckets->shift);
    if (!team_fits(context->team, bytes, context->error))
        return false;
    for (int i = 0; i < buffers_used(shuffle); i++) {
        struct stage_buffer *buffer = &shuffle->buffers[i];
        buffer->in = exchange_array(shuffle->exchange, buffer_bytes(shuffle));
        buffer->out = buffer->in ? exchange_array(shuffle->exchange, buffer_bytes(shuffle)) : NULL;
        if (!buffer->out)
            return false;
        buffer->plan = exchange_all_to_all(shuffle->exchange, buffer->in, 0, buffer_bytes(shuffle));
    }
    return true;
}

struct is_shuffle *is_shuffle_create(const struct kernel_context *context,
                                     const struct is_buckets *buckets, const int64_t *totals,
                                     int changes, struct is_ranking *ranking)
{
    int ranks = context->team->size, stages = (int)MAX(context->point->chunks, 1);
    size_t parts = (size_t)ranks * stages;
    struct is_shuffle *shuffle = memory_new(1, sizeof *shuffle);
    *shuffle = (struct is_shuffle){
        .exchange = context->exchange,
        .rank = context->team->rank,
        .ranks = ranks,
        .stages = stages,
        .buckets = buckets,
        .ranking = ranking,
        .cuts = memory_new(parts + 1, sizeof(int)),
        .out_bytes = memory_new(parts, sizeof(int64_t)),
        .in_bytes = memory_new(parts, sizeof(int64_t)),
        .shares = memory_new(ranks, sizeof(struct exchange_share)),
        .readers = memory_new(ranks, sizeof(struct reader)),
    };
    size_messages(shuffle, totals);
    shuffle->slot_bytes = find_slot_bytes(shuffle, context->team, totals, changes);
    if (!create_buffers(shuffle, context)) {
        is_shuffle_free(shuffle);
        return NULL;
    }
    begin_ranking(shuffle, totals);
    return shuffle;
}

void is_shuffle_free(struct is_shuffle *shuffle)
{
    if (!shuffle)
        return;
    free(shuffle->cuts);
    free(shuffle->out_bytes);
    free(shuffle->in_bytes);
    free(shuffle->shares);
    free(shuffle->readers);
    free(shuffle);
}
