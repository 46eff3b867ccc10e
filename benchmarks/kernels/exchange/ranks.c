#include "kernels/exchange/ranks.h"

#include "base/memory.h"
#include "base/sort.h"

struct ranks ranks_distinct(struct ranks any, int rank, int size)
{
    for (int i = 0; i < any.count; i++)
        any.items[i] = ranks_place(any.items[i], rank, size);
    int count = (int)sort_distinct(any.items, any.count, sizeof(int), sort_compare_int);
    for (int i = 0; i < count; i++)
        any.items[i] = (any.items[i] + rank + 1) % size;
    return (struct ranks){.items = memory_resize(any.items, count, sizeof(int)), .count = count};
}

void ranks_include(struct ranks *set, struct ranks more, int rank, int size)
{
    set->items = memory_resize(set->items, set->count + more.count, sizeof(int));
    for (int i = 0; i < more.count; i++)
        set->items[set->count++] = more.items[i];
    *set = ranks_distinct(*set, rank, size);
}
