/* One batch at its origin: its memory, its messages and its completion. It frees itself. */
#pragma once

#include "rma/relay/relay.h"

struct batch {
    struct window *window;
    STAILQ_ENTRY(batch) in_outbox; /* or, after that, among the held */
    LIST_ENTRY(batch) in_transferring;
    uint64_t sequence;
    size_t capacity_bytes; /* of the body */
    size_t charged_bytes;  /* to window->batch_bytes */
    bool writes;           /* it changes the target's window or lock, and no reply shows that */
    char *after_last_get;  /* the origin's address at which another get needs none of its own */
    /* The last gather, or get of one word: its place in the body, where its next gap would go (0 if
     * there is none), and the offset of its last word at the target. */
    size_t gather_start_bytes, gather_end_bytes, gathered_offset_bytes;

    char *origin;          /* of a bulk operation */
    char *buffer;          /* its staging buffer, or the reply to small gets */
    bool ready;            /* to be sent: it has its buffer, and no helper is still packing */
    bool packs_late;       /* the origin itself packs, as the batch leaves */
    bool starts_holding;   /* see outbox.c */
    bool delivered;        /* the first send is complete, or a server has acknowledged it */
    bool transfer_due;     /* its transfer has yet to be posted */
    bool transfer_pending; /* its transfer has yet to complete */
    bool locally_complete;
    int sends; /* in flight, duplicates included */

    /* While it is offered. */
    int next_candidate, candidates_left;
    double next_offer_us, backoff_us;

    /* As a struct wire_message. */
    struct wire_header header;
    char body[];
};

static inline const struct wire_bulk *batch_bulk(const struct batch *batch)
{
    return batch->header.bulk ? (const void *)batch->body : NULL;
}

static inline struct peer *batch_peer(const struct batch *batch)
{
    return window_peer(batch->window, batch->header.target);
}

struct batch *batch_create(struct window *window, int target, size_t capacity_bytes);
void batch_charge(struct batch *batch, size_t size_bytes);

/* Packs what a batch writes into its staging buffer, or unpacks what it has read. */
void batch_copy_staged(const struct batch *batch);

void batch_send(struct batch *batch, int world_rank, bool is_duplicate);
void batch_start_transfer(struct batch *batch, int server);

/* Starts the transfers that were held back for a target, and holds no more. */
void batch_release_held(struct window *window, int target);

/* Handles a WIRE_PULL or a WIRE_ACK. */
void batch_handle_answer(struct window *window, const struct wire_header *header);
