/* The generator of the NAS Parallel Benchmarks: x <- 5^13 x mod 2^46. The state is x. */
#pragma once

#include "base/base.h"

#define NAS_SEED UINT64_C(314159265)
#define NAS_MULTIPLIER UINT64_C(1220703125)

/* 2^46 divides 2^64, so the product may wrap. */
static inline uint64_t nas_random_multiply(uint64_t a, uint64_t b)
{
    return a * b & ((UINT64_C(1) << 46) - 1);
}

/* Advances the state, then returns it as a fraction in (0, 1). */
static inline double nas_random_next(uint64_t *state)
{
    *state = nas_random_multiply(*state, NAS_MULTIPLIER);
    return (double)(int64_t)*state * 0x1p-46;
}

/* The state after `count` more numbers, in logarithmic time. */
uint64_t nas_random_skip(uint64_t state, uint64_t count);

/* The same as `count` calls of nas_random_next, in vector code. */
void nas_random_fill(uint64_t *state, double *values, size_t count);
