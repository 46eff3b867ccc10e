/* The payload that follows a batch, sent from and received into its final place if need be. */
#pragma once

#include "rma/relay/relay.h"

/* The most in one transfer, so that every count fits an int. */
enum { TRANSFER_BYTES_MAX = GIB };

struct transfer {
    const struct wire_header *header; /* of the batch */
    bool at_origin;                   /* which end this rank is */
    int partner;                      /* as a rank of the world */
    char *address;
    const struct wire_bulk *bulk; /* NULL for the reply to small gets */
};

/* Posts this end's send or receive. Both ends post a pair's transfers in the order of its batches,
 * and a pair has its own tags, so they match. */
void transfer_start(struct window *window, struct transfer transfer, requests_callback_fn *callback,
                    void *argument);

/* Whether the library has tags for the transfers of a window in this slot. */
bool transfer_has_tags(const struct relay *relay, int slot);
