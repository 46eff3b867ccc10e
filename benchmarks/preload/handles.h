/* Numbers a program's handles, and keeps what the recorder knows of each.
 *
 * A new handle takes the lowest free number, so that each turn of a loop makes the same calls. One
 * key may have several entries: libraries give one handle to all requests that are born complete.
 */
#pragma once

#include "trace/format.h"

struct handle {
    uint64_t key;
    const void *detail; /* tells entries with one key apart */
    int32_t next;
    bool used;
    union {
        struct {
            bool receives, persistent, active, cancelled, has_user_operator;
            bool peeked; /* MPI_Request_get_status has said what it matched, which follows */
            int64_t source, tag, bytes;
        } request;
        struct trace_comm comm;
        struct {
            int64_t object, source, tag, bytes;
        } message;
        struct {
            int64_t bytes, lower_bytes, block_bytes, stride_bytes;
        } type;
        struct {
            int64_t number; /* in the trace; negative for an address inside MPI's own bindings */
            int64_t depth_bytes, calls, time_ns;
            int64_t spin_ns; /* polls that follow each other more closely are one wait */
        } site;
    };
};

enum { HANDLES_BUCKET_BITS = 12 };

/* Starts zeroed. Number 0 is no handle. */
struct handles {
    struct handle *entries;
    int32_t capacity, lowest_free;
    struct bucket {
        int32_t first, last;
    } buckets[1 << HANDLES_BUCKET_BITS];
};

/* MPI's handles are integers in some libraries and pointers in others. */
#define HANDLE_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* Finding, adding and removing are inline, since most calls of a program do them. */
RARE bool handles_grow(struct handles *handles);
void handles_rekey(struct handles *handles, int32_t number, uint64_t key);

static inline uint32_t handles_bucket(uint64_t key)
{
    return (uint32_t)(key * 0x9e3779b97f4a7c15U >> (64 - HANDLES_BUCKET_BITS));
}

/* The oldest entry with the key that is newer than `after`, or than none if that is 0. */
static inline int32_t handles_next(const struct handles *handles, uint64_t key, int32_t after)
{
    int32_t number =
        after ? handles->entries[after].next : handles->buckets[handles_bucket(key)].first;
    while (number && handles->entries[number].key != key)
        number = handles->entries[number].next;
    return number;
}

static inline int32_t handles_find(const struct handles *handles, uint64_t key)
{
    return handles_next(handles, key, 0);
}

/* Looks at no more than `tries` entries with the key. */
static inline int32_t handles_find_detail(const struct handles *handles, uint64_t key,
                                          const void *detail, int tries)
{
    int32_t number = handles_find(handles, key);
    while (number && handles->entries[number].detail != detail)
        number = --tries > 0 ? handles_next(handles, key, number) : 0;
    return number;
}

static inline void handles_link(struct handles *handles, int32_t number)
{
    struct bucket *bucket = &handles->buckets[handles_bucket(handles->entries[number].key)];
    if (bucket->first)
        handles->entries[bucket->last].next = number;
    else
        bucket->first = number;
    bucket->last = number;
}

/* Returns the number of a zeroed entry, or 0 if there is no memory. Other entries may move. */
static inline int32_t handles_add(struct handles *handles, uint64_t key, const void *detail)
{
    int32_t number = MAX(handles->lowest_free, 1);
    while (number < handles->capacity && handles->entries[number].used)
        number++;
    if (number >= handles->capacity && !handles_grow(handles))
        return 0;
    handles->lowest_free = number + 1;
    handles->entries[number] = (struct handle){.key = key, .detail = detail, .used = true};
    handles_link(handles, number);
    return number;
}

static inline void handles_remove(struct handles *handles, int32_t number)
{
    if (!number)
        return;
    struct handle *entry = &handles->entries[number];
    struct bucket *bucket = &handles->buckets[handles_bucket(entry->key)];
    int32_t before = 0, *link = &bucket->first;
    for (; *link != number; link = &handles->entries[before].next)
        before = *link;
    *link = entry->next;
    if (!entry->next)
        bucket->last = before;
    entry->used = false;
    handles->lowest_free = MIN(handles->lowest_free, number);
}
