#include "micro/traffic/pattern.h"

#include <math.h>

#include "base/random.h"

enum { RANDOM_TARGETS = 3, HALO_TARGETS_MAX = 8 };

const char *pattern_name(int index)
{
    static const char *const names[] = {"pair", "ring", "halo4", "halo8", "all-to-all", "random"};
    return NAME_AT(names, index);
}

static int add_distinct(int *targets, int count, int target, int rank)
{
    bool is_new = target != rank;
    for (int i = 0; i < count; i++)
        is_new &= targets[i] != target;
    if (is_new)
        targets[count++] = target;
    return count;
}

/* A periodic grid, as nearly square as the rank count allows. */
static int halo_targets(int rank, int ranks, bool corners, int *targets)
{
    int rows = (int)sqrt(ranks);
    while (ranks % rows != 0)
        rows--;
    int columns = ranks / rows, count = 0;
    for (int down = -1; down <= 1; down++) {
        for (int right = -1; right <= 1; right++) {
            int row = (rank / columns + down + rows) % rows;
            int column = (rank % columns + right + columns) % columns;
            if (corners || down == 0 || right == 0)
                count = add_distinct(targets, count, row * columns + column, rank);
        }
    }
    return count;
}

static int random_targets(int rank, int ranks, uint64_t seed, int *targets)
{
    uint64_t state = random_mix(seed << 32 | (uint64_t)rank);
    int count = 0, wanted = MIN(ranks / 2, RANDOM_TARGETS);
    while (count < wanted)
        count = add_distinct(targets, count, (int)random_below(&state, (uint64_t)ranks), rank);
    return count;
}

int pattern_targets(enum pattern pattern, int rank, int ranks, uint64_t seed, int *targets)
{
    switch (pattern) {
    case PATTERN_RING:
        return add_distinct(targets, 0, (rank + 1) % ranks, rank);
    case PATTERN_HALO4:
    case PATTERN_HALO8:
        return halo_targets(rank, ranks, pattern == PATTERN_HALO8, targets);
    case PATTERN_ALL_TO_ALL:
        /* Each rank begins with the next, so that they do not all queue at one target. */
        for (int step = 1; step < ranks; step++)
            targets[step - 1] = (rank + step) % ranks;
        return ranks - 1;
    case PATTERN_RANDOM:
        return random_targets(rank, ranks, seed, targets);
    case PATTERN_PAIR:
        break;
    }
    return 0;
}

int pattern_most_targets(enum pattern pattern, int ranks)
{
    return pattern == PATTERN_ALL_TO_ALL ? ranks - 1 : HALO_TARGETS_MAX;
}

bool pattern_computes(int rank, int ranks, int target, double share)
{
    int64_t others = ranks - 1, computing = MAX(llround(share * (double)others), 1);
    int64_t position = (rank - target + others) % others;
    return rank != 0 && position * computing % others < computing;
}
