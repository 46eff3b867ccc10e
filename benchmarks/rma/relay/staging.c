#include "rma/relay/staging.h"

#include <stdlib.h>

struct staging_pool staging_create(void)
{
    /* Aligned, because the kernel's and the library's copies are slower otherwise. */
    struct staging_pool staging = {.base = aligned_alloc(STAGING_UNIT_BYTES, STAGING_POOL_BYTES)};
    if (!staging.base)
        fatal("out of memory: could not allocate %d bytes", STAGING_POOL_BYTES);
    return staging;
}

static uint64_t units_of(size_t size_bytes)
{
    return ((uint64_t)1 << DIVIDE_UP(size_bytes, STAGING_UNIT_BYTES)) - 1;
}

/* The first unit of the lowest gap that fits, which is the likeliest to be in the cache; or -1. */
static int find(const struct staging_pool *staging, size_t size_bytes)
{
    uint64_t units = units_of(size_bytes);
    for (int first = 0; first <= __builtin_clzll(units); first++)
        if (!(staging->taken & units << first))
            return first;
    return -1;
}

bool staging_has_room(const struct staging_pool *staging, size_t size_bytes)
{
    return find(staging, size_bytes) >= 0;
}

char *staging_allocate(struct staging_pool *staging, size_t size_bytes)
{
    int first = find(staging, size_bytes);
    if (first < 0)
        return NULL;
    staging->taken |= units_of(size_bytes) << first;
    return staging->base + (size_t)first * STAGING_UNIT_BYTES;
}

void staging_release(struct staging_pool *staging, const char *buffer, size_t size_bytes)
{
    staging->taken &= ~(units_of(size_bytes) << (buffer - staging->base) / STAGING_UNIT_BYTES);
}
