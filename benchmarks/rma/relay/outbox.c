#include "rma/relay/outbox.h"

#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/copies.h"
#include "rma/relay/server.h"
#include "rma/relay/transfer.h"
#include "runtime/clock.h"

enum {
    /* A target that is late keeps what it is sent, here or in the library. Credit bounds that. A
     * batch weighs its body, its bookkeeping, and the part of a payload that may be sent eagerly.
     */
    CREDIT = 512 * KIB,
    BATCH_WEIGHT = 1 * KIB,
    BULK_WEIGHT = 16 * KIB,
    /* The pause between offers of one batch doubles from the first to the last. */
    FIRST_BACKOFF_US = 16,
    LAST_BACKOFF_US = 128,
    LOOKAHEAD = 8, /* batches */
};

static struct peer *peer_of(const struct batch *batch)
{
    return &batch->window->peers[batch->header.target];
}

/* Draws the conclusions from whatever has just happened to a batch. It may free it. */
static void review(struct batch *batch)
{
    struct window *window = batch->window;
    struct peer *peer = peer_of(batch);
    if (peer->offered == batch && peer->acked >= batch->header.number) {
        batch->delivered = true;
        if (!batch->transfer_due) /* the acknowledgement of a get may overtake its pull */
            peer->offered = NULL;
    }
    if (!batch->settled && batch->delivered && !batch->borrows) {
        batch->settled = true;
        peer->unsettled--;
        window->unsettled--;
    }
    if (batch->settled && batch->sends == 0 && peer->offered != batch) {
        window->batch_bytes -= batch->charged_bytes;
        free(batch);
    }
}

static void on_duplicate_sent(void *state)
{
    struct batch *batch = state;
    batch->sends--;
    review(batch);
}

static void on_sent(void *batch)
{
    ((struct batch *)batch)->delivered = true;
    on_duplicate_sent(batch);
}

static void send(struct batch *batch, int world_rank, requests_then_fn *then)
{
    struct relay *relay = batch->window->relay;
    batch->sends++;
    batch->window->sent_to[world_rank]++;
    MPI_Isend(&batch->header, (int)(sizeof batch->header + batch->header.body_bytes), MPI_BYTE,
              world_rank, WIRE_TAG, relay->comm, requests_add(&relay->requests, then, batch));
}

static void unpack_reply(struct batch *batch)
{
    char *reply = batch->buffer;
    for (char *at = batch->body, *end = at + batch->header.body_bytes; at < end;) {
        struct wire_record record = wire_read(at);
        at += wire_record_bytes(record);
        if (record.kind != RMA_GET)
            continue;
        if (record.shape) {
            struct rma_shape unpacking = shape_packed_target(*record.shape);
            shape_move(RMA_GET, &unpacking, record.data, reply);
        } else {
            shape_copy(record.data, reply, record.size_bytes);
        }
        reply += record.size_bytes;
    }
}

/* Packs what a batch writes, or unpacks what it has read. */
static void move_stage(const struct batch *batch)
{
    struct rma_shape shape = shape_packed_target(batch_bulk(batch)->shape);
    shape_move(batch->writes ? RMA_PUT : RMA_GET, &shape, batch->origin, batch->buffer);
}

static void on_transferred(void *state)
{
    struct batch *batch = state;
    const struct wire_bulk *bulk = batch_bulk(batch);
    if (!bulk) {
        unpack_reply(batch);
        free(batch->buffer);
    } else if (bulk->origin_staged) {
        if (!batch->writes)
            move_stage(batch);
        stages_return(&batch->window->stages, batch->buffer, shape_bytes(&bulk->shape));
    }
    batch->borrows = false;
    LIST_REMOVE(batch, in_borrowers);
    review(batch);
}

static void start_transfer(struct batch *batch, int server)
{
    if (!batch->header.bulk)
        batch->buffer = memory_resize(NULL, batch->header.reply_bytes, 1);
    batch->transfer_due = false;
    struct transfer transfer = {.header = &batch->header,
                                .at_origin = true,
                                .partner = server,
                                .address = batch->buffer ? batch->buffer : batch->origin,
                                .bulk = batch_bulk(batch)};
    transfer_start(batch->window, transfer, on_transferred, batch);
}

/* A node-mate that served last is likely to be idle still, so it hears at once. */
static void plan_offers(struct batch *batch)
{
    const struct peer *peer = peer_of(batch);
    const struct place *places = batch->window->relay->places;
    int target = batch->header.target;
    bool mate_served = peer->last_server != target;
    batch->next_candidate = mate_served ? peer->last_server : places[target].next_mate;
    batch->candidates_left = places[target].seats - 1;
    batch->backoff_us = FIRST_BACKOFF_US;
    batch->next_offer_us = mate_served ? 0 : clock_relaxed_us() + FIRST_BACKOFF_US;
}

/* The descriptor goes first, so that the server gets ready while this rank packs. */
static void depart(struct batch *batch)
{
    struct relay *relay = batch->window->relay;
    int server = relay->places[batch->header.target].server;
    send(batch, server, on_sent);
    if (batch->packs_late)
        move_stage(batch);
    if (relay_offers_to(relay, batch->header.target)) {
        peer_of(batch)->offered = batch;
        plan_offers(batch);
    } else if (batch->transfer_due) {
        /* Receives before sends: a handshake for the opposite direction that queues behind this
         * payload makes the two directions take turns. */
        if (batch->header.bulk)
            server_glance(relay);
        start_transfer(batch, server);
    }
}

/* Gives a batch the stage that it needs. False if there is none to be had. */
static bool prepare(struct window *window, struct batch *batch)
{
    if (batch->ready || batch->buffer)
        return true;
    const struct rma_shape *shape = &batch_bulk(batch)->shape;
    batch->buffer = stages_take(&window->stages, shape_bytes(shape));
    if (!batch->buffer)
        return false;
    if (batch->writes &&
        copies_queue_packing(window, batch->origin, shape, batch->buffer, &batch->ready))
        return true;
    batch->packs_late = batch->writes;
    batch->ready = true;
    return true;
}

static bool may_depart(const struct peer *peer, const struct batch *batch)
{
    return batch->ready && !peer->offered && batch->header.weight <= peer->acked_weight + CREDIT;
}

/* Stages go to a peer's batches in order, so the first never waits for one that is behind it. */
static bool pump(struct window *window, struct peer *peer)
{
    if (window->holding)
        return false;
    bool sent = false;
    struct batch *batch;
    while ((batch = STAILQ_FIRST(&peer->outbox)) && prepare(window, batch) &&
           may_depart(peer, batch)) {
        STAILQ_REMOVE_HEAD(&peer->outbox, in_outbox);
        depart(batch);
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

/* On a passive window a flush is likely to follow, and then need not ask in a message of its own.
 */
static bool should_ask(const struct window *window, const struct peer *peer,
                       const struct batch *batch)
{
    return relay_offers_to(window->relay, batch->header.target) ||
           peer->weight - peer->asked_weight >= CREDIT / 2 ||
           (window->design.sync == RMA_LOCK && batch->writes &&
            (batch->header.bulk || peer->acked >= peer->last_ask));
}

static void number(struct window *window, struct peer *peer, struct batch *batch)
{
    struct wire_header *header = &batch->header;
    header->number = ++peer->sealed;
    header->weight = peer->weight += header->bulk ? BULK_WEIGHT : BATCH_WEIGHT + header->body_bytes;
    if (batch->writes)
        peer->last_write = header->number;
    header->asks |= should_ask(window, peer, batch);
    if (header->asks) {
        peer->last_ask = header->number;
        peer->asked_weight = peer->weight;
        window->acks_due++;
    }
}

void outbox_add(struct window *window, struct batch *batch)
{
    struct peer *peer = peer_of(batch);
    const struct wire_bulk *bulk = batch_bulk(batch);
    int target = batch->header.target;
    number(window, peer, batch);
    batch->ready = !bulk || !bulk->origin_staged;
    batch->transfer_due = batch->borrows = bulk || batch->header.reply_bytes > 0;
    if (batch->borrows)
        LIST_INSERT_HEAD(&window->borrowers, batch, in_borrowers);
    peer->unsettled++;
    window->unsettled++;

    STAILQ_INSERT_TAIL(&peer->outbox, batch, in_outbox);
    pump(window, peer);
    if (!peer->backlogged && has_backlog(peer)) {
        peer->backlogged = true;
        window->backlog.at[window->backlog.count++] = target;
    }
}

void outbox_notify(struct window *window, struct batch *batch)
{
    peer_of(batch)->unsettled++;
    window->unsettled++;
    send(batch, window->relay->places[batch->header.target].world_rank, on_sent);
}

bool outbox_poll(struct window *window)
{
    bool sent = false;
    int kept = 0;
    for (int i = 0; i < window->backlog.count; i++) {
        struct peer *peer = &window->peers[window->backlog.at[i]];
        sent |= pump(window, peer);
        peer->backlogged = has_backlog(peer);
        if (peer->backlogged)
            window->backlog.at[kept++] = window->backlog.at[i];
    }
    window->backlog.count = kept;
    return sent;
}

/* Each node-mate gets a batch once: one that is computing finds it when it next waits. */
static void offer(struct batch *batch)
{
    const struct place *places = batch->window->relay->places;
    if (batch->next_candidate == batch->header.target)
        batch->next_candidate = places[batch->next_candidate].next_mate;
    send(batch, places[batch->next_candidate].world_rank, on_duplicate_sent);
    batch->next_candidate = places[batch->next_candidate].next_mate;
    batch->candidates_left--;
    batch->next_offer_us = clock_relaxed_us() + batch->backoff_us;
    batch->backoff_us = MIN(2 * batch->backoff_us, LAST_BACKOFF_US);
}

void outbox_offer(struct window *window)
{
    for (int i = 0; i < window->backlog.count; i++) {
        struct batch *batch = window->peers[window->backlog.at[i]].offered;
        if (batch && batch->candidates_left > 0 && clock_relaxed_us() >= batch->next_offer_us)
            offer(batch);
    }
}

void outbox_receive(struct window *window, const struct wire_header *header)
{
    struct peer *peer = &window->peers[header->target];
    if (header->type == WIRE_PULL) {
        peer->offered->candidates_left = 0;
        start_transfer(peer->offered, header->server);
    } else {
        window->acks_due -= header->count;
        peer->acked = MAX(peer->acked, header->number);
        peer->acked_weight = MAX(peer->acked_weight, header->weight);
    }
    if (peer->offered) {
        peer->last_server = header->server; /* with no ghosts, the world is the workers */
        review(peer->offered);
    }
}

bool outbox_is_done(const struct window *window, struct selection selection)
{
    for (const struct batch *batch = LIST_FIRST(&window->borrowers); batch;
         batch = LIST_NEXT(batch, in_borrowers))
        if (selection_has(selection, batch->ticket, batch->header.target))
            return false;
    return true;
}
