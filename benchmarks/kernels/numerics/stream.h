/* Stores that go past the caches, and so do not first read the line that they overwrite. */
#pragma once

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Copies two doubles, to an address that is a multiple of 16. */
static inline void stream_store(void *to, const void *from)
{
#ifdef __SSE2__
    _mm_stream_pd(to, _mm_loadu_pd(from));
#elif defined(__aarch64__)
    double pair[2];
    memcpy(pair, from, sizeof pair);
    __asm__("stnp %d1, %d2, %0" : "=Q"(*(char(*)[sizeof pair])to) : "w"(pair[0]), "w"(pair[1]));
#else
    memcpy(to, from, 2 * sizeof(double));
#endif
}

/* Call this before another core may read such stores. On x86 they are ordered more weakly than
 * others; on Arm the barriers that publish any store also publish them. */
static inline void stream_fence(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}
