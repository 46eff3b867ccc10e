#include "rma/relay/server.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/atomics.h"
#include "rma/relay/batch.h"
#include "rma/relay/copies.h"
#include "rma/relay/helpers.h"
#include "rma/relay/parked.h"
#include "rma/relay/transfer.h"
#include "runtime/clock.h"

enum {
    /* More than one, since a long batch arrives only when its origin next calls MPI. */
    RECEIVES_MAX = 16,
    SERVICES_MAX = 128,
    /* A poll that completes nothing and is shorter than this has moved no data. */
    IDLE_POLL_US = 2,
};

/* A message that is arriving, or a batch that is parked because it cannot begin yet. The origins'
 * credit bounds how many there are. */
struct incoming {
    struct parked_entry entry;
    struct relay *relay;
    struct wire_header header; /* with the body, as a struct wire_message */
    char body[];
};

/* A batch that has begun, and whose transfer is in flight. */
struct service {
    struct window *window;
    struct wire_header header;
    struct wire_bulk bulk;
    char *buffer; /* a staging buffer, or the reply to small gets */
};

struct server {
    struct parked parked;
    struct staging_pool staging;
    int receives, services, claims;
    bool declining;
    bool served; /* during this poll */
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

static _Atomic int32_t *lock_of(const struct window *window, const struct wire_header *header)
{
    return &window_node_peer(window, header->target)->control->lock;
}

/* Transfers may end in any order, so an acknowledgement waits until none of the pair's is left. */
static void acknowledge(struct window *window, const struct wire_header *header)
{
    struct pair *pair = pair_of(window, header);
    if (--pair->unfinished > 0 || pair->ack_requests == 0)
        return;
    if (pair->unlocks)
        atomics_unlock(lock_of(window, header));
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
    struct server *server = relay->server;
    if (!service->header.bulk) {
        free(service->buffer);
    } else if (service->buffer) {
        if (service->bulk.kind != RMA_GET)
            apply_staged(service);
        staging_release(&server->staging, service->buffer, shape_bytes(&service->bulk.shape));
    }
    finish(service->window, &service->header);
    server->services--;
    server->claims -= relay_offers_to(relay, service->header.target);
    server->served = true;
    free(service);
}

static void start_service(struct window *window, struct wire_message *message)
{
    struct relay *relay = window->relay;
    struct service *service = memory_new(1, sizeof *service);
    service->window = window;
    service->header = message->header;
    relay->server->services++;
    if (relay_offers_to(relay, message->header.target)) {
        relay->server->claims++;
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
                staging_allocate(&relay->server->staging, shape_bytes(&service->bulk.shape));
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
    const struct server *server = window->relay->server;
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
                        !staging_has_room(&server->staging, shape_bytes(&bulk->shape));
    return server->services < SERVICES_MAX && !lacks_buffer &&
           !(server->declining && relay_offers_to(window->relay, header->target));
}

/* If the batch can begin, takes the lock that it asks for. The caller must then call `begin`. */
static bool admit(struct window *window, const struct wire_message *message)
{
    const struct wire_header *header = &message->header;
    return can_begin(window, message) && (header->locks == RMA_UNLOCKED ||
                                          atomics_try_lock(lock_of(window, header), header->locks));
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

/* Serves an admitted batch. If another rank has claimed it, drops it and returns false. */
static bool begin(struct window *window, struct wire_message *message)
{
    if (message->header.number > 0 && !claim(window, &message->header)) {
        if (message->header.locks != RMA_UNLOCKED)
            atomics_unlock(lock_of(window, &message->header));
        window->unfinished--;
        return false;
    }
    window->relay->server->served |= message->header.body_bytes > 0;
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

static bool is_duplicate(struct window *window, const struct wire_header *header)
{
    return header->number > 0 && atomic_load_explicit(&pair_of(window, header)->claimed,
                                                      memory_order_relaxed) >= header->number;
}

/* Whether this rank is the target or its ghost. If not, the batch is left for server_steal. */
static bool is_server_of(const struct relay *relay, const struct wire_header *header)
{
    return header->target == relay->rank || relay->rank < 0;
}

/* Serves a batch, or drops a duplicate. False if the batch must wait. */
static bool try_serve(struct window *window, struct wire_message *message)
{
    if (is_duplicate(window, &message->header))
        window->unfinished--;
    else if (is_server_of(window->relay, &message->header) && admit(window, message))
        begin(window, message);
    else
        return false;
    return true;
}

static struct wire_message *message_of(struct incoming *incoming)
{
    return (void *)((char *)incoming + offsetof(struct incoming, header));
}

static void on_received(void *state)
{
    struct incoming *incoming = state;
    struct server *server = incoming->relay->server;
    struct window *window = incoming->relay->windows[incoming->header.slot];
    server->receives--;
    if (incoming->header.type == WIRE_BATCH) {
        window->received++;
        window->unfinished++;
        if (!try_serve(window, message_of(incoming))) {
            parked_add(&server->parked, &incoming->entry);
            return;
        }
    } else {
        batch_handle_answer(window, &incoming->header);
    }
    free(incoming);
}

/* It probes instead of keeping receives posted for any source: on MPICH 5 and MVAPICH 4 such a
 * receive sometimes takes its message and never completes. */
static bool receive_one(struct relay *relay)
{
    int found, size_bytes;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, WIRE_TAG, relay->comm, &found, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size_bytes);
    struct incoming *incoming =
        memory_resize(NULL, 1, offsetof(struct incoming, header) + (size_t)size_bytes);
    incoming->relay = relay;
    relay->server->receives++;
    MPI_Irecv(message_of(incoming), size_bytes, MPI_BYTE, status.MPI_SOURCE, WIRE_TAG, relay->comm,
              requests_add(&relay->requests, on_received, incoming));
    return true;
}

static bool retry(struct parked_entry *entry)
{
    struct incoming *incoming = (struct incoming *)entry;
    return try_serve(incoming->relay->windows[incoming->header.slot], message_of(incoming));
}

bool server_poll(struct relay *relay)
{
    struct server *server = relay->server;
    double start_us = clock_relaxed_us();
    server->served = false;
    bool busy = parked_retry(&server->parked, retry);
    /* The test first: some libraries show a probe only what an earlier call has received. */
    busy |= requests_poll(&relay->requests);
    bool found = false;
    while (server->receives < RECEIVES_MAX && receive_one(relay))
        found = busy = true;
    if (found)
        requests_poll(&relay->requests);
    if (server->served || server->services > 0) {
        double elapsed_us = clock_relaxed_us() - start_us;
        if (server->served || elapsed_us >= IDLE_POLL_US)
            relay->served_us += elapsed_us;
    }
    return busy;
}

void server_poll_without_claims(struct relay *relay)
{
    server_decline_offers(relay, true);
    /* Open MPI reports what one call has received only at the next. */
    if (!server_poll(relay))
        server_poll(relay);
    server_decline_offers(relay, false);
}

static bool try_steal(struct parked_entry *entry)
{
    struct incoming *incoming = (struct incoming *)entry;
    struct relay *relay = incoming->relay;
    struct window *window = relay->windows[incoming->header.slot];
    if (helpers_is_waiting(relay, relay_location(relay, incoming->header.target).node_rank) ||
        !admit(window, message_of(incoming)))
        return false;
    relay->tally.steals_tried++;
    relay->tally.steals_won += begin(window, message_of(incoming));
    return true;
}

bool server_steal(struct relay *relay)
{
    return parked_take_one(&relay->server->parked, try_steal);
}

bool server_has_no_claims(void *relay)
{
    return ((const struct relay *)relay)->server->claims == 0;
}

void server_decline_offers(struct relay *relay, bool declining)
{
    relay->server->declining = declining;
}

void server_create(struct relay *relay)
{
    struct server *server = relay->server = memory_new(1, sizeof *server);
    parked_init(&server->parked);
    server->staging = staging_create();
}

void server_free(struct relay *relay)
{
    free(relay->server->staging.base);
    free(relay->server);
}
