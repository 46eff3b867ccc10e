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

void ranks_include(struct ranks *set, struct ranks more, int rank, int size)
{
    bool *marks = memory_new(size, sizeof *marks);
    for (int i = 0; i < set->count; i++)
        marks[set->items[i]] = true;
    for (int i = 0; i < more.count; i++)
        marks[more.items[i]] = true;
    free(set->items);
    *set = ranks_marked(marks, rank, size);
    free(marks);
}
