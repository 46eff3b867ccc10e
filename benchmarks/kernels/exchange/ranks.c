#include "kernels/exchange/ranks.h"

#include <stdlib.h>

#include "base/memory.h"

struct ranks ranks_marked(const bool *marks, int rank, int size)
{
    struct ranks ranks = {.items = memory_new(size, sizeof(int))};
    for (int step = 1; step <= size; step++)
        if (marks[(rank + step) % size])
            ranks.items[ranks.count++] = (rank + step) % size;
    ranks.items = memory_resize(ranks.items, ranks.count, sizeof(int));
    return ranks;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

struct ranks ranks_distinct(struct ranks any, int rank, int size)
{
    for (int i = 0; i < any.count; i++)
        any.items[i] = ranks_place(any.items[i], rank, size);
    qsort(any.items, any.count, sizeof(int), ascending);
    int count = 0;
    for (int i = 0; i < any.count; i++) {
        int member = (any.items[i] + rank + 1) % size;
        if (count == 0 || any.items[count - 1] != member)
            any.items[count++] = member;
    }
    return (struct ranks){.items = memory_resize(any.items, count, sizeof(int)), .count = count};
}

void ranks_include(struct ranks *set, struct ranks more, int rank, int size)
{
    set->items = memory_resize(set->items, set->count + more.count, sizeof(int));
    for (int i = 0; i < more.count; i++)
        set->items[set->count++] = more.items[i];
    *set = ranks_distinct(*set, rank, size);
}
