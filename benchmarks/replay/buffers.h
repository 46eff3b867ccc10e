/* The memory that a replay sends from and receives into. Calls whose recorded buffers overlap share
 * memory in the same way, as long as they are in one space. No MPI. */
#pragma once

#include "base/base.h"

/* What is sent is kept apart from what is received, so that all data is known. Each request number
 * has spaces of its own to receive into, so no two receives in flight share a byte. */
enum space { SPACE_SENT, SPACE_PUT, SPACE_GOT, SPACE_FETCHED, SPACE_RECEIVED };

struct span {
    int64_t space, address, bytes;
    char **user; /* is given the memory */
};

struct block {
    int64_t space, address, bytes;
    int64_t offset; /* in the set's memory */
};

/* Starts zeroed. */
struct buffer_set {
    struct span *spans;
    struct block *blocks;
    int64_t span_count, block_count;
    char *memory;
};

void buffers_ask(struct buffer_set *buffers, struct span span);

/* After every buffers_ask. Returns the bytes that buffers_allocate will take. */
double buffers_merge(struct buffer_set *buffers);
void buffers_allocate(struct buffer_set *buffers);

void buffers_fill(const struct buffer_set *buffers, enum space space, int byte);
void buffers_free(struct buffer_set *buffers);
