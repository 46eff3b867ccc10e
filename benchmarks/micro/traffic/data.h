/* Fills and checks the data at one end of a one-sided transfer. */
#pragma once

#include "rma/rma.h"

/* Equal items, each in a slot of its own. */
struct traffic_block {
    char *start;
    size_t item_bytes, count;
    size_t slot_bytes;       /* from one slot to the next */
    const uint32_t *slot_of; /* by item; NULL if they are in order */
};

/* What both ends know of the data. */
struct traffic_data {
    uint64_t key;
    bool adds;           /* doubles that accumulate at the destination, instead of bytes */
    uint32_t iterations; /* transfers so far, counting the one that is about to be made */
};

size_t traffic_block_extent(size_t item_bytes, size_t count, size_t slot_bytes);

/* At the source. Fill writes every byte; stamp changes a few bytes of each item, so that every
 * iteration sends different data. */
void traffic_data_fill(const struct traffic_block *source, const struct traffic_data *data);
void traffic_data_stamp(const struct traffic_block *source, const struct traffic_data *data);

/* Atomics bring data both ways. The origin's items are each a struct rma_atomic, and the target's
 * are words that began as zeros. Every comparison holds, so each operation changes its word. */
void traffic_data_stamp_atomics(const struct traffic_block *origin, const struct traffic_data *data,
                                enum rma_kind kind);
bool traffic_data_check_fetched(const struct traffic_block *origin,
                                const struct traffic_data *data);
bool traffic_data_check_words(const struct traffic_block *target, const struct traffic_data *data);

/* Whether a destination that began as zeros holds the right data, and still zeros in its gaps. */
bool traffic_data_check(const struct traffic_block *destination, const struct traffic_data *data);
