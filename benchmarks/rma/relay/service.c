#include "rma/relay/service.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/atomics.h"
#include "rma/relay/batch.h"
#include "rma/relay/copies.h"
#include "rma/relay/transfer.h"

enum { SERVICES_MAX = 128 };

/* A batch that has begun, and whose transfer is in flight. */
struct service {
    struct window *window;
    struct wire_header header;
    struct wire_bulk bulk;
    char *buffer; /* a staging buffer, or the reply to small gets */
};

static void send_answer(struct relay *relay, struct wire_header header)
{
    struct wire_header *message = memory_resize(NULL, 1, sizeof header);
    *message = header;
    message->server = relay->world->rank;
    MPI_Isend(message, sizeof header, MPI_BYTE, relay_location(relay, header.origin).world_rank,
              WIRE_TAG, relay->comm, requests_add(&relay->requests, free, message));
}

/* Unless ranks steal, a target has one server, which keeps the pair to itself. */
static struct pair *pair_of(struct window *window, const struct wire_header *header)
{
    const struct relay *relay = window->relay;
    if (relay->strategy->steals)
        return &window_node_peer(window, header->target)->control->pairs[header->origin];
    int node_rank = relay_location(relay, header->target).node_rank;
    return lazy_array_at(&window->pairs, (int64_t)header->origin * relay->node_workers + node_rank);
}

/* Transfers may end in any order, so an acknowledgement waits until none of the pair's is left. */
static void acknowledge(struct window *window, const struct wire_header *header)
{
    struct pair *pair = pair_of(window, header);
    if (--pair->unfinished > 0 || pair->ack_requests == 0)
        return;
    if (pair->unlocks)
        atomics_unlock(window_lock_word(window, header->target));
    pair->unlocks = false;
    struct wire_header ack = *header;
    ack.type = WIRE_ACK;
    ack.number = atomic_load_explicit(&pair->claimed, memory_order_relaxed);
    ack.credit_used = pair->credit_used;
    ack.count = pair->ack_requests;
    pair->ack_requests = 0;
    /* The window and the pair are written before anybody can hear that they are. */
    atomic_thread_fence(memory_order_release);
    send_answer(window->relay, ack);
}

/* A batch that has begun has a place for all its data. */
static void return_credit(struct relay *relay, struct wire_header header)
{
    header.type = WIRE_ACK;
    header.number = 0;
    header.count = 1;
    send_answer(relay, header);
}

static void finish(struct window *window, const struct wire_header *header)
{
    struct control *control = window_node_peer(window, header->target)->control;
    if (header->number > 0) {
        atomic_fetch_add_explicit(&control->applied, 1, memory_order_release);
        acknowledge(window, header);
    }
    if (header->closes) {
        /* In this order: whoever has seen every notification has seen every count. */
        atomic_fetch_add_explicit(&control->announced, header->count, memory_order_relaxed);
        atomic_fetch_add_explicit(&control->notifications, 1, memory_order_release);
    }
    window->unfinished--;
}

/* Between the target's window and a packed buffer. */
static void apply_packed(const struct window *window, const struct node_peer *owner,
                         enum rma_kind kind, struct rma_shape shape, char *packed,
                         size_t offset_bytes)
{
    shape = shape_packed_origin(shape);
    copies_apply(window->relay, owner, kind, &shape, packed, offset_bytes);
}

static void apply_atomic(struct wire_record record, char *base, char *reply)
{
    struct wire_atomic sent = wire_atomic(record);
    struct rma_atomic atomic = {.operand = sent.operand, .compare = sent.compare};
    atomics_apply(record.kind, &atomic, base + record.offset_bytes);
    memcpy(reply, &atomic.fetched, WIRE_WORD);
}

static void apply_records(const struct window *window, struct wire_message *message, char *reply)
{
    const struct node_peer *owner = window_node_peer(window, message->header.target);
    char *base = owner->base;
    for (char *at = message->body, *end = at + message->header.body_bytes; at < end;) {
        struct wire_record record = wire_read(at);
        at += wire_record_bytes(record);
        if (rma_kind_is_atomic(record.kind)) {
            assert(reply);
            apply_atomic(record, base, reply);
            reply += WIRE_WORD;
            continue;
        }
        if (record.kind == RMA_GET) {
            assert(reply);
            record.data = reply;
            reply += record.size_bytes;
        }
        if (record.shape || record.kind == RMA_ACCUMULATE)
            apply_packed(window, owner, record.kind, wire_shape(record), record.data,
                         record.offset_bytes);
        else if (record.gaps)
            wire_gather(record, base, record.data);
        else if (record.kind == RMA_PUT)
            shape_copy(base + record.offset_bytes, record.data, record.size_bytes);
        else
            shape_copy(record.data, base + record.offset_bytes, record.size_bytes);
    }
}

static void apply_staged(const struct service *service)
{
    const struct wire_bulk *bulk = &service->bulk;
    apply_packed(service->window, window_node_peer(service->window, service->header.target),
                 bulk->kind, bulk->shape, service->buffer, bulk->offset_bytes);
}

static void on_transferred(void *state)
{
    struct service *service = state;
    struct relay *relay = service->window->relay;
    struct services *services = &relay->services;
    if (!service->header.bulk) {
        free(service->buffer);
    } else if (service->buffer) {
        if (service->bulk.kind != RMA_GET)
            apply_staged(service);
        staging_release(&services->staging, service->buffer, shape_bytes(&service->bulk.shape));
    }
    finish(service->window, &service->header);
    services->count--;
    services->claims -= relay_offers_to(relay, service->header.target);
    services->served = true;
    free(service);
}

static void start_service(struct window *window, struct wire_message *message)
{
    struct relay *relay = window->relay;
    struct service *service = memory_new(1, sizeof *service);
    service->window = window;
    service->header = message->header;
    relay->services.count++;
    if (relay_offers_to(relay, message->header.target)) {
        relay->services.claims++;
        struct wire_header pull = message->header;
        pull.type = WIRE_PULL;
        send_answer(relay, pull);
    }
    struct transfer transfer = {.header = &service->header,
                                .partner =
                                    relay_location(relay, message->header.origin).world_rank};
    if (message->header.bulk) {
        transfer.bulk = memcpy(&service->bulk, message->body, sizeof service->bulk);
        if (service->bulk.target_staged)
            service->buffer =
                staging_allocate(&relay->services.staging, shape_bytes(&service->bulk.shape));
        if (service->buffer && service->bulk.kind == RMA_GET)
            apply_staged(service);
    } else {
        service->buffer = memory_resize(NULL, message->header.reply_bytes, 1);
        apply_records(window, message, service->buffer);
    }
    /* Sends before receives: see outbox.c. */
    bool crosses = message->header.bulk && message->header.target == relay->rank;
    if (crosses && service->bulk.kind != RMA_GET)
        batch_release_held(window, message->header.origin);
    char *base = window_node_peer(window, message->header.target)->base;
    transfer.address = service->buffer ? service->buffer : base + service->bulk.offset_bytes;
    transfer_start(window, transfer, on_transferred, service);
    if (crosses) {
        window_peer(window, message->header.origin)->heard_epoch = message->header.epoch;
        batch_release_held(window, message->header.origin);
    }
}

static bool has_transfer(const struct wire_header *header)
{
    return header->bulk || header->reply_bytes > 0;
}

/* Nothing may hold up a batch once it is claimed, so all that it needs is checked before. */
static bool can_begin(struct window *window, const struct wire_message *message)
{
    const struct services *services = &window->relay->services;
    const struct wire_header *header = &message->header;
    if (!node_peer_has_opened(window_node_peer(window, header->target), header->epoch))
        return false;
    if (header->number == 0)
        return true;
    uint64_t claimed =
        atomic_load_explicit(&pair_of(window, header)->claimed, memory_order_relaxed);
    if (claimed + 1 < header->number)
        return false;
    if (!has_transfer(header))
        return true;
    const struct wire_bulk *bulk = (const void *)message->body;
    bool lacks_buffer = header->bulk && bulk->target_staged &&
                        !staging_has_room(&services->staging, shape_bytes(&bulk->shape));
    return services->count < SERVICES_MAX && !lacks_buffer &&
           !(services->declining && relay_offers_to(window->relay, header->target));
}

bool service_admit(struct window *window, const struct wire_message *message)
{
    const struct wire_header *header = &message->header;
    return can_begin(window, message) &&
           (header->locks == RMA_UNLOCKED ||
            atomics_try_lock(window_lock_word(window, header->target), header->locks));
}

/* Acquire and release: the pair's other fields pass from one winner to the next. */
static bool claim(struct window *window, const struct wire_header *header)
{
    struct pair *pair = pair_of(window, header);
    uint64_t previous = header->number - 1;
    if (!atomic_compare_exchange_strong_explicit(&pair->claimed, &previous, header->number,
                                                 memory_order_acq_rel, memory_order_relaxed))
        return false;
    pair->unfinished++;
    pair->ack_requests += header->wants_ack;
    pair->credit_used = header->credit_used;
    pair->unlocks = header->unlocks;
    return true;
}

bool service_begin(struct window *window, struct wire_message *message)
{
    if (message->header.number > 0 && !claim(window, &message->header)) {
        if (message->header.locks != RMA_UNLOCKED)
            atomics_unlock(window_lock_word(window, message->header.target));
        window->unfinished--;
        return false;
    }
    window->relay->services.served |= message->header.body_bytes > 0;
    if (message->header.wants_credit)
        return_credit(window->relay, message->header);
    if (has_transfer(&message->header)) {
        start_service(window, message);
    } else {
        apply_records(window, message, NULL);
        finish(window, &message->header);
    }
    return true;
}

bool service_is_duplicate(struct window *window, const struct wire_header *header)
{
    return header->number > 0 && atomic_load_explicit(&pair_of(window, header)->claimed,
                                                      memory_order_relaxed) >= header->number;
}
