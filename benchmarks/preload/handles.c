#include "preload/handles.h"

#include <stdlib.h>
#include <string.h>

#include "trace/format.h"

static bool grow(struct handles *handles)
{
    int32_t old = handles->capacity, capacity = MAX(2 * old, 64);
    struct handle *entries =
        capacity > TRACE_HANDLES_MAX ? NULL : realloc(handles->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    memset(entries + old, 0, (capacity - old) * sizeof *entries);
    handles->entries = entries;
    handles->capacity = capacity;
    return true;
}

static inline void link_last(struct handles *handles, int32_t number)
{
    uint32_t bucket = handles_bucket(handles->entries[number].key);
    if (handles->buckets[bucket].first)
        handles->entries[handles->buckets[bucket].last].next = number;
    else
        handles->buckets[bucket].first = number;
    handles->buckets[bucket].last = number;
}

int32_t handles_add(struct handles *handles, uint64_t key, const void *detail)
{
    int32_t number = MAX(handles->lowest_free, 1);
    while (number < handles->capacity && handles->entries[number].used)
        number++;
    if (number >= handles->capacity && !grow(handles))
        return 0;
    handles->lowest_free = number + 1;
    handles->entries[number] = (struct handle){.key = key, .detail = detail, .used = true};
    link_last(handles, number);
    return number;
}

void handles_remove(struct handles *handles, int32_t number)
{
    if (!number)
        return;
    struct handle *entry = &handles->entries[number];
    uint32_t bucket = handles_bucket(entry->key);
    int32_t before = 0, *link = &handles->buckets[bucket].first;
    for (; *link != number; link = &handles->entries[before].next)
        before = *link;
    *link = entry->next;
    if (!entry->next)
        handles->buckets[bucket].last = before;
    entry->used = false;
    handles->lowest_free = MIN(handles->lowest_free, number);
}

void handles_rekey(struct handles *handles, int32_t number, uint64_t key)
{
    struct handle *entry = &handles->entries[number];
    handles_remove(handles, number);
    entry->key = key;
    entry->next = 0;
    entry->used = true;
    link_last(handles, number);
}
