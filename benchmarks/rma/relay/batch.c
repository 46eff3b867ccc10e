#include "rma/relay/batch.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/transfer.h"

void batch_charge(struct batch *batch, size_t size_bytes)
{
    batch->charged_bytes += size_bytes;
    batch->window->batch_bytes += size_bytes;
}

struct batch *batch_create(struct window *window, int target, size_t capacity_bytes)
{
    struct batch *batch = memory_resize(NULL, 1, sizeof *batch + capacity_bytes);
    *batch = (struct batch){
        .window = window,
        .sequence = ++window->last_sequence,
        .capacity_bytes = capacity_bytes,
        .header = {.type = WIRE_BATCH,
                   .slot = (int16_t)window->slot,
                   .origin = window->relay->rank,
                   .target = target,
                   .epoch = window->epoch},
    };
    batch_charge(batch, sizeof *batch + capacity_bytes);
    return batch;
}

/* Counts the batch as locally complete once it is delivered and its transfer has ended, and frees
 * it once no send or offer refers to it. */
static void try_complete(struct batch *batch)
{
    struct window *window = batch->window;
    struct peer *peer = batch_peer(batch);
    if (peer->offered == batch && peer->acked >= batch->header.number) {
        batch->delivered = true;
        if (!batch->transfer_due) /* the acknowledgement of a get may overtake its pull */
            peer->offered = NULL;
    }
    if (!batch->locally_complete && batch->delivered && !batch->transfer_pending) {
        batch->locally_complete = true;
        peer->incomplete--;
        window->incomplete--;
    }
    if (batch->locally_complete && batch->sends == 0 && peer->offered != batch) {
        window->batch_bytes -= batch->charged_bytes;
        free(batch);
    }
}

static void on_duplicate_sent(void *state)
{
    struct batch *batch = state;
    batch->sends--;
    try_complete(batch);
}

static void on_sent(void *batch)
{
    ((struct batch *)batch)->delivered = true;
    on_duplicate_sent(batch);
}

void batch_send(struct batch *batch, int world_rank, bool is_duplicate)
{
    requests_callback_fn *callback = is_duplicate ? on_duplicate_sent : on_sent;
    struct relay *relay = batch->window->relay;
    batch->sends++;
    batch->window->sent++;
    MPI_Isend(&batch->header, (int)(sizeof batch->header + batch->header.body_bytes), MPI_BYTE,
              world_rank, WIRE_TAG, relay->comm, requests_add(&relay->requests, callback, batch));
}

static void unpack_reply(struct batch *batch)
{
    char *reply = batch->buffer, *origin = NULL;
    for (char *at = batch->body, *end = at + batch->header.body_bytes; at < end;) {
        struct wire_record record = wire_read(at);
        at += wire_record_bytes(record);
        if (rma_kind_is_atomic(record.kind)) {
            memcpy(wire_atomic(record).fetched, reply, WIRE_WORD);
            reply += WIRE_WORD;
        }
        if (record.kind != RMA_GET)
            continue;
        origin = record.data ? record.data : origin;
        assert(origin);
        if (record.shape) {
            struct rma_shape unpacking = shape_packed_target(*record.shape);
            shape_move(RMA_GET, &unpacking, origin, reply);
        } else {
            shape_copy(origin, reply, record.size_bytes);
        }
        origin += record.size_bytes;
        reply += record.size_bytes;
    }
}

void batch_copy_staged(const struct batch *batch)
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
            batch_copy_staged(batch);
        staging_release(&batch->window->staging, batch->buffer, shape_bytes(&bulk->shape));
    }
    batch->transfer_pending = false;
    LIST_REMOVE(batch, in_transferring);
    try_complete(batch);
}

void batch_start_transfer(struct batch *batch, int server)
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

void batch_release_held(struct window *window, int target)
{
    struct peer *peer = window_peer(window, target);
    peer->holding = false;
    for (struct batch *batch; (batch = STAILQ_FIRST(&peer->held));) {
        STAILQ_REMOVE_HEAD(&peer->held, in_outbox);
        batch_start_transfer(batch, relay_location(window->relay, target).server);
    }
}

void batch_handle_answer(struct window *window, const struct wire_header *header)
{
    struct peer *peer = window_peer(window, header->target);
    if (header->type == WIRE_PULL) {
        peer->offered->candidates_left = 0;
        batch_start_transfer(peer->offered, header->server);
    } else {
        window->acks_due -= header->count;
        peer->acked = MAX(peer->acked, header->number);
        peer->credit_returned = MAX(peer->credit_returned, header->credit_used);
        batch_release_held(window, header->target);
    }
    if (peer->offered) {
        peer->last_server = header->server; /* with no ghosts, the world is the workers */
        try_complete(peer->offered);
    }
}
