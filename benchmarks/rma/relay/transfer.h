/* The payload that follows a batch, sent from and received into its final place if need be. */
#pragma once

#include "rma/relay/relay.h"

struct transfer {
    const struct wire_header *header; /* of the batch */
    bool at_origin;                   /* which end this rank is */
    int partner;                      /* as a rank of the world */
    char *address;
    const struct wire_bulk *bulk; /* NULL for the reply to small gets */
};

/* Posts this end's sends or receives, and calls back once all are complete. Both ends post a pair's
 * transfers in the order of its batches, and a pair has its own tags, so they match. */
void transfer_start(struct window *window, struct transfer transfer, requests_callback_fn *callback,
                    void *argument);

/* The most that one transfer of this operation may hold. */
size_t transfer_limit_bytes(const struct relay *relay, const struct wire_bulk *whole);

/* Whether a payload goes in messages that need no handshake: see eager.h. */
bool transfer_is_eager(const struct relay *relay, const struct wire_bulk *bulk);

/* Whether a payload may reach its target before the receives are posted. */
bool transfer_may_run_ahead(const struct relay *relay, const struct wire_bulk *bulk);

/* Whether the library has tags for the transfers of a window in this slot. */
bool transfer_has_tags(const struct relay *relay, int slot);
