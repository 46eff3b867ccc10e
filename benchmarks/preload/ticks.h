/* The recorder's clock. It is read twice in every call, so it takes the processor's counter where
 * the kernel does too, at half the cost of clock_gettime. */
#pragma once

#include "base/base.h"

/* A tick, in 2^-32 ns. It is 0 while ticks are the nanoseconds of CLOCK_MONOTONIC. */
extern uint64_t ticks_period;

/* Takes a millisecond or two. */
void ticks_calibrate(void);

/* The time between two readings in a row. */
int64_t ticks_cost_ns(void);

/* CLOCK_MONOTONIC. */
int64_t ticks_system_ns(void);

static inline int64_t ticks_now_ns(void)
{
#if defined(__x86_64__)
    if (ticks_period)
        return (int64_t)((unsigned __int128)__builtin_ia32_rdtsc() * ticks_period >> 32);
#endif
    return ticks_system_ns();
}
