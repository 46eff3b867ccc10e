/* Who addresses whom, and who computes, in the one-sided benchmarks. No function here calls MPI. */
#pragma once

#include "base/base.h"

enum pattern {
    PATTERN_PAIR, /* depends on the nodes, so it comes from micro/traffic/pairs.h instead */
    PATTERN_RING,
    PATTERN_HALO4,
    PATTERN_HALO8,
    PATTERN_ALL_TO_ALL,
    PATTERN_RANDOM,
};

name_fn pattern_name;

/* Writes the distinct other ranks that `rank` addresses. Returns how many. */
int pattern_targets(enum pattern pattern, int rank, int ranks, uint64_t seed, int *targets);

/* The room that `targets` needs. */
int pattern_most_targets(enum pattern pattern, int ranks);

/* Whether `rank` is among the `share` of the ranks besides rank 0 that compute. They are spread
 * evenly, so that every node has its part, and always include the target. */
bool pattern_computes(int rank, int ranks, int target, double share);
