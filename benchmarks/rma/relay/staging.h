/* A fixed amount of memory, shared by all peers, from which staging buffers are allocated. */
#pragma once

#include "base/base.h"

enum { STAGING_UNIT_BYTES = 64 * KIB, STAGING_POOL_BYTES = 64 * STAGING_UNIT_BYTES };

struct staging_pool {
    char *base;     /* of STAGING_POOL_BYTES */
    uint64_t taken; /* a bit for each unit */
};

/* In private memory, which costs nothing until it is used. Release `base` with free(). */
struct staging_pool staging_create(void);

bool staging_has_room(const struct staging_pool *staging, size_t size_bytes);

/* NULL if there is no room. */
char *staging_allocate(struct staging_pool *staging, size_t size_bytes);
void staging_release(struct staging_pool *staging, const char *buffer, size_t size_bytes);
