#include "kernels/numerics/partition.h"

#include <math.h>

struct span partition_span(int64_t items, int parts, int index)
{
    int64_t least = items / parts, longer = items % parts;
    return (struct span){least * index + MIN(index, longer), least + (index < longer)};
}

int partition_owner(int64_t items, int parts, int64_t item)
{
    int64_t least = items / parts, longer = items % parts;
    if (item < longer * (least + 1))
        return (int)(item / (least + 1));
    return (int)((item - longer) / least);
}

/* Whether `ranks` is a product of so many extents, none above `most`. */
static bool factor(int ranks, int dimensions, int most,
                   int *extents) /* NOLINT(misc-no-recursion) */
{
    if (dimensions == 1) {
        extents[0] = ranks;
        return ranks <= most;
    }
    for (int extent = (int)pow(ranks, 1.0 / dimensions); extent <= MIN(most, ranks); extent++) {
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
