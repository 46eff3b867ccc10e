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
#else
    memcpy(to, from, 2 * sizeof(double));
#endif
}

/* Such stores are weakly ordered: call this before another core may read them. */
static inline void stream_fence(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}
