#include "preload/handles.h"

#include <stdlib.h>
#include <string.h>

bool handles_grow(struct handles *handles)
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

void handles_rekey(struct handles *handles, int32_t number, uint64_t key)
{
    struct handle *entry = &handles->entries[number];
    handles_remove(handles, number);
    entry->key = key;
    entry->next = 0;
    entry->used = true;
    handles_link(handles, number);
}
