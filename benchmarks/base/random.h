/* A seeded generator (SplitMix64) that gives the same sequence on every machine. */
#pragma once

#include <stdint.h>

static inline uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t random_next(uint64_t *state)
{
    return random_mix(*state += 0x9e3779b97f4a7c15U);
}

/* In [0, bound), for bound > 0. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return random_next(state) % bound;
}

/* Puts 0 to count - 1 into the array, in a random order. */
static inline void random_order(uint64_t *state, uint32_t *order, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        uint64_t place = random_below(state, index + 1ULL);
        order[index] = place < index ? order[place] : index;
        order[place] = index;
    }
}

/* In [0, 1). */
static inline double random_unit(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}
