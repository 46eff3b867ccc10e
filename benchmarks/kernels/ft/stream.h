/* Moving lines of complex numbers to and from memory. */
#pragma once

#include <complex.h>
#include <string.h>

#include "base/base.h"
#include "kernels/numerics/stream.h"

/* Elements in a cache line. Streaming pays only where whole lines are written. */
enum { STREAM_LINE = 4 };

static inline void stream_copy(double complex *to, const double complex *from, size_t count,
                               bool nontemporal)
{
    if (!nontemporal) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        stream_store(to + i, from + i);
}

/* Prefetches the next line while the current one is transformed. */
static inline void stream_prefetch(const double complex *from, size_t count)
{
    for (size_t i = 0; i < count; i += STREAM_LINE)
        __builtin_prefetch(from + i, 0, 2);
}
