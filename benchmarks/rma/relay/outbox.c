#include "rma/relay/outbox.h"

#include "rma/relay/copies.h"
#include "rma/relay/transfer.h"
#include "runtime/clock.h"

enum {
    /* Flow control bounds what a late target must buffer, here or in the library. A batch uses
     * credit for its body and its bookkeeping. A payload uses a share of its size, since it must
     * keep a link busy for longer than credit takes to return from behind the target's data. */
    CREDIT = 512 * KIB,
    BATCH_CREDIT = 1 * KIB,
    BULK_CREDIT_MIN = 16 * KIB,
    PAYLOAD_BYTES_PER_CREDIT = 8,
    /* The pause between offers of one batch doubles from the first to the last. */
    FIRST_BACKOFF_US = 16,
    LAST_BACKOFF_US = 128,
    LOOKAHEAD = 8, /* batches */
};

/* A node peer that served last is likely to be idle still, so it gets the offer at once. */
static void plan_offers(struct batch *batch)
{
    const struct peer *peer = batch_peer(batch);
    int target = batch->header.target;
    struct location location = relay_location(batch->window->relay, target);
    bool was_stolen = peer->last_server != target;
    batch->next_candidate = was_stolen ? peer->last_server : location.next_on_node;
    batch->candidates_left = location.node_workers - 1;
    batch->backoff_us = FIRST_BACKOFF_US;
    batch->next_offer_us = was_stolen ? 0 : clock_relaxed_us() + FIRST_BACKOFF_US;
}

/* The descriptor goes first, so that the server gets ready while this rank packs. */
static void transmit(struct batch *batch)
{
    struct relay *relay = batch->window->relay;
    int server = relay_location(relay, batch->header.target).server;
    batch_send(batch, server, false);
    if (batch->packs_late)
        batch_copy_staged(batch);
    /* Transfers match in order, so all later ones are held too. The earlier ones are not: the
     * server may need them to end before it can begin this batch, and so release the rest. */
    batch_peer(batch)->holding |= batch->starts_holding;
    if (relay_offers_to(relay, batch->header.target)) {
        batch_peer(batch)->offered = batch;
        plan_offers(batch);
    } else if (batch_peer(batch)->holding && batch->transfer_due) {
        STAILQ_INSERT_TAIL(&batch_peer(batch)->held, batch, in_outbox);
    } else if (batch->transfer_due) {
        batch_start_transfer(batch, server);
    }
}

/* Gives a batch the staging buffer that it needs. False if the pool has no room. */
static bool prepare(struct window *window, struct batch *batch)
{
    if (batch->ready || batch->buffer)
        return true;
    const struct rma_shape *shape = &batch_bulk(batch)->shape;
    batch->buffer = staging_allocate(&window->staging, shape_bytes(shape));
    if (!batch->buffer)
        return false;
    if (batch->writes &&
        copies_queue_packing(window, batch->origin, shape, batch->buffer, &batch->ready))
        return true;
    batch->packs_late = batch->writes;
    batch->ready = true;
    return true;
}

static bool may_transmit(const struct peer *peer, const struct batch *batch)
{
    return batch->ready && !peer->offered &&
           batch->header.credit_used <= peer->credit_returned + CREDIT;
}

/* Batches get staging buffers in order, so the first never waits for one behind it. */
static bool send_queued(struct window *window, struct peer *peer)
{
    if (window->deferring)
        return false;
    bool sent = false;
    struct batch *batch;
    while ((batch = STAILQ_FIRST(&peer->outbox)) && prepare(window, batch) &&
           may_transmit(peer, batch)) {
        STAILQ_REMOVE_HEAD(&peer->outbox, in_outbox);
        transmit(batch);
        sent = true;
    }
    /* Look ahead, so that a helper has more than one batch to pack. */
    for (int i = 0; batch && i < LOOKAHEAD && prepare(window, batch); i++)
        batch = STAILQ_NEXT(batch, in_outbox);
    return sent;
}

static bool has_backlog(const struct peer *peer)
{
    return peer->offered || !STAILQ_EMPTY(&peer->outbox);
}

/* On a passive window a flush is likely to follow, and then needs no message of its own. */
static bool needs_ack(const struct window *window, const struct peer *peer,
                      const struct batch *batch)
{
    return relay_offers_to(window->relay, batch->header.target) ||
           (window->design.sync == RMA_LOCK && batch->writes &&
            (batch->header.bulk || peer->acked >= peer->last_ack_request));
}

static size_t credit_for(const struct batch *batch)
{
    const struct wire_bulk *bulk = batch_bulk(batch);
    if (!bulk)
        return BATCH_CREDIT + batch->header.body_bytes;
    size_t eager_bytes =
        transfer_may_run_ahead(batch->window->relay, bulk) ? shape_bytes(&bulk->shape) : 0;
    return MAX(eager_bytes / PAYLOAD_BYTES_PER_CREDIT, BULK_CREDIT_MIN);
}

/* Two payloads that cross share the link only if each rank answers the other's handshake before its
 * own data starts. That is so if each posts its send and then at once its receive, for which it
 * needs the other's batch. So a rank that served a payload for its target in the last epoch holds
 * its own, the send of a write or the receive of a get, until the target's next one is announced,
 * or until the target answers that it has begun. */
static bool starts_holding(const struct window *window, const struct peer *peer,
                           const struct batch *batch)
{
    const struct relay *relay = window->relay;
    return batch->header.bulk && !transfer_is_eager(relay, batch_bulk(batch)) &&
           peer->heard_epoch > 0 && peer->heard_epoch + 1 == window->epoch &&
           peer->held_epoch < window->epoch && !relay_offers_to(relay, batch->header.target);
}

static void assign_number(struct window *window, struct peer *peer, struct batch *batch)
{
    struct wire_header *header = &batch->header;
    header->number = ++peer->sealed;
    header->locks = peer->lock_due;
    peer->lock_due = RMA_UNLOCKED;
    header->credit_used = peer->credit_used += credit_for(batch);
    if (batch->writes)
        peer->last_write = header->number;
    header->wants_ack |= needs_ack(window, peer, batch);
    if (header->wants_ack)
        peer->last_ack_request = header->number;
    /* An acknowledgement waits until the pair is idle, as it is after each offered batch. */
    header->wants_credit = peer->credit_used - peer->credit_requested >= CREDIT / 2 &&
                           !relay_offers_to(window->relay, header->target);
    if (starts_holding(window, peer, batch)) {
        batch->starts_holding = header->wants_credit = true;
        peer->held_epoch = window->epoch;
    }
    if (header->wants_credit)
        peer->credit_requested = peer->credit_used;
    window->acks_due += header->wants_ack + header->wants_credit;
}

void outbox_add(struct window *window, struct batch *batch)
{
    struct peer *peer = batch_peer(batch);
    const struct wire_bulk *bulk = batch_bulk(batch);
    int target = batch->header.target;
    assign_number(window, peer, batch);
    batch->ready = !bulk || !bulk->origin_staged;
    batch->transfer_due = batch->transfer_pending = bulk || batch->header.reply_bytes > 0;
    if (batch->transfer_pending)
        LIST_INSERT_HEAD(&window->transferring, batch, in_transferring);
    peer->incomplete++;
    window->incomplete++;

    STAILQ_INSERT_TAIL(&peer->outbox, batch, in_outbox);
    send_queued(window, peer);
    if (!peer->backlogged && has_backlog(peer)) {
        peer->backlogged = true;
        window->backlog.at[window->backlog.count++] = target;
    }
}

void outbox_notify(struct window *window, struct batch *batch)
{
    batch_peer(batch)->incomplete++;
    window->incomplete++;
    batch_send(batch, relay_location(window->relay, batch->header.target).world_rank, false);
}

bool outbox_poll(struct window *window)
{
    bool sent = false;
    int kept = 0;
    for (int i = 0; i < window->backlog.count; i++) {
        struct peer *peer = window_peer(window, window->backlog.at[i]);
        sent |= send_queued(window, peer);
        peer->backlogged = has_backlog(peer);
        if (peer->backlogged)
            window->backlog.at[kept++] = window->backlog.at[i];
    }
    window->backlog.count = kept;
    return sent;
}

/* Each node peer gets a batch once: one that is computing finds it when it next waits. */
static void offer(struct batch *batch)
{
    const struct relay *relay = batch->window->relay;
    if (batch->next_candidate == batch->header.target)
        batch->next_candidate = relay_location(relay, batch->next_candidate).next_on_node;
    batch_send(batch, relay_location(relay, batch->next_candidate).world_rank, true);
    batch->next_candidate = relay_location(relay, batch->next_candidate).next_on_node;
    batch->candidates_left--;
    batch->next_offer_us = clock_relaxed_us() + batch->backoff_us;
    batch->backoff_us = MIN(2 * batch->backoff_us, LAST_BACKOFF_US);
}

void outbox_offer(struct window *window)
{
    for (int i = 0; i < window->backlog.count; i++) {
        struct batch *batch = window_peer(window, window->backlog.at[i])->offered;
        if (batch && batch->candidates_left > 0 && clock_relaxed_us() >= batch->next_offer_us)
            offer(batch);
    }
}

bool outbox_is_done(const struct window *window, struct selection selection)
{
    for (const struct batch *batch = LIST_FIRST(&window->transferring); batch;
         batch = LIST_NEXT(batch, in_transferring))
        if (selection_has(selection, batch->sequence, batch->header.target))
            return false;
    return true;
}
