/* Dividing items over ranks, and ranks over a grid. */
#pragma once

#include "base/base.h"

struct span {
    int64_t first, count;
};

static inline bool span_contains(struct span span, int64_t item)
{
    return item >= span.first && item < span.first + span.count;
}

/* Cuts `items` into `parts` ranges, and gives one. The first items % parts have one more item. */
struct span partition_span(int64_t items, int parts, int index);

/* The part that holds an item. */
int partition_owner(int64_t items, int parts, int64_t item);

/* Factors `ranks` into a grid that is as near a cube as can be, largest extent first. */
void partition_grid(int ranks, int dimensions, int *extents);
