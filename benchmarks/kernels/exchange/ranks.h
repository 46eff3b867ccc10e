/* Sets of ranks. No call takes time in proportion to the square of a set's size. */
#pragma once

#include "base/base.h"

/* In the order in which a rank addresses them: from the next one up, so that not all begin with
 * rank 0. Release `items` with free(). */
struct ranks {
    int *items;
    int count;
};

/* The place of `peer` in that order, from 0 to size - 1. */
static inline int ranks_place(int peer, int rank, int size)
{
    return peer > rank ? peer - rank - 1 : peer - rank - 1 + size;
}

/* From ranks in any order, with repeats. It takes over their array. */
struct ranks ranks_distinct(struct ranks any, int rank, int size);

/* Adds those of `more` that are not yet in the set. */
void ranks_include(struct ranks *set, struct ranks more, int rank, int size);
