#include "kernels/numerics/partition.h"

#include <math.h>

struct span partition_span(int64_t items, int parts, int index)
{
    int64_t shortest = items / parts, extra = items % parts;
    return (struct span){shortest * index + MIN(index, extra), shortest + (index < extra)};
}

int partition_owner(int64_t items, int parts, int64_t item)
{
    int64_t shortest = items / parts, extra = items % parts;
    if (item < extra * (shortest + 1))
        return (int)(item / (shortest + 1));
    return (int)((item - extra) / shortest);
}

/* Whether `ranks` is a product of so many extents, none above `limit`. */
static bool factor(int ranks, int dimensions, int limit,
                   int *extents) /* NOLINT(misc-no-recursion) */
{
    if (dimensions == 1) {
        extents[0] = ranks;
        return ranks <= limit;
    }
    for (int extent = (int)pow(ranks, 1.0 / dimensions); extent <= MIN(limit, ranks); extent++) {
        extents[0] = extent;
        if (ranks % extent == 0 && factor(ranks / extent, dimensions - 1, extent, extents + 1))
            return true;
    }
    return false;
}

void partition_grid(int ranks, int dimensions, int *extents)
{
    factor(ranks, dimensions, ranks, extents);
}
