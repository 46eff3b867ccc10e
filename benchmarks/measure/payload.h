/* Message contents that can be checked without a second copy, and that add up under a reduction.
 *
 * A payload is a run of 32-bit words that depend on a key and on their position. One word in each
 * 4 KiB, and the last, also carry the iteration, so that a transfer that did not happen shows
 * without the whole buffer being rewritten, and so cooled or warmed, before each round. */
#pragma once

#include "base/base.h"

struct payload {
    uint32_t slope, base, stamp;
};

/* The key names the data: its source, and its destination or segment where that matters. */
struct payload payload_of(uint64_t key, uint32_t iteration);

/* What MPI_SUM over MPI_UINT32_T makes of two payloads of one size. */
struct payload payload_sum(struct payload a, struct payload b);

/* Any size and alignment. payload_stamp updates a buffer filled under the same key. */
void payload_fill(void *buffer, size_t size_bytes, struct payload payload);
void payload_stamp(void *buffer, size_t size_bytes, struct payload payload);
bool payload_check(const void *buffer, size_t size_bytes, struct payload payload);
