/* The recorder's clock. It is read twice in every call, so it takes the processor's counter where
 * the kernel does too, at half the cost of clock_gettime. */
#pragma once

#include <time.h>

#include "base/base.h"

extern double ticks_period_ns; /* 0 while ticks are the nanoseconds of CLOCK_MONOTONIC */

/* Takes a millisecond or two. */
void ticks_calibrate(void);

/* The time between two readings in a row. */
int64_t ticks_cost_ns(void);

static inline int64_t ticks_now_ns(void)
{
#if defined(__x86_64__)
    extern uint64_t ticks_origin;
    if (ticks_period_ns > 0)
        return (int64_t)((double)(int64_t)(__builtin_ia32_rdtsc() - ticks_origin) *
                         ticks_period_ns);
#endif
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}
