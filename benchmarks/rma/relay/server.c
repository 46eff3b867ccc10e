#include "rma/relay/server.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"
#include "rma/relay/helpers.h"
#include "rma/relay/outbox.h"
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
struct letter {
    struct relay *relay;
    TAILQ_ENTRY(letter) in_parked;
    struct wire_header header; /* with the body, as a struct wire_message */
    char body[];
};

/* A batch that has begun, and whose transfer is in flight. */
struct service {
    struct window *window;
    struct wire_header header;
    struct wire_bulk bulk;
    char *buffer; /* a stage, or the reply to small gets */
};

struct server {
    TAILQ_HEAD(, letter) parked;
    struct stages stages;
    int receives, services, claims;
    bool declining;
    bool served; /* during this poll */
};

static void answer(struct relay *relay, struct wire_header header)
{
    struct wire_header *message = memory_resize(NULL, 1, sizeof header);
    *message = header;
    message->server = relay->world->rank;
    MPI_Isend(message, sizeof header, MPI_BYTE, relay->places[header.origin].world_rank, WIRE_TAG,
              relay->comm, requests_add(&relay->requests, free, message));
}

static struct pair *pair_of(const struct window *window, const struct wire_header *header)
{
    return &window_mate(window, header->target)->control->pairs[header->origin];
}

/* Transfers may end in any order, so an acknowledgement waits until none of the pair's is left. */
static void acknowledge(struct window *window, const struct wire_header *header)
{
    struct pair *pair = pair_of(window, header);
    if (--pair->unfinished > 0 || pair->asks == 0)
        return;
    struct wire_header ack = *header;
    ack.type = WIRE_ACK;
    ack.number = atomic_load_explicit(&pair->claimed, memory_order_relaxed);
    ack.weight = pair->weight;
    ack.count = pair->asks;
    pair->asks = 0;
    /* The window and the pair are written before anybody can hear that they are. */
    atomic_thread_fence(memory_order_release);
    answer(window->relay, ack);
}

static void finish(struct window *window, const struct wire_header *header)
{
    struct control *control = window_mate(window, header->target)->control;
    if (header->number > 0) {
        atomic_fetch_add_explicit(&control->applied, 1, memory_order_release);
        acknowledge(window, header);
    }
    if (header->closes) {
        /* In this order: whoever has seen every notice has seen every count. */
        atomic_fetch_add_explicit(&control->announced, header->count, memory_order_relaxed);
        atomic_fetch_add_explicit(&control->notices, 1, memory_order_release);
    }
    window->unfinished--;
}

/* Between the target's window and a packed buffer. */
static void apply_packed(const struct window *window, const struct mate *mate, enum rma_kind kind,
                         struct rma_shape shape, char *packed, size_t offset_bytes)
{
    shape = shape_packed_origin(shape);
    copies_apply(window->relay, mate, kind, &shape, packed, offset_bytes);
}

static void apply_records(const struct window *window, struct wire_message *message, char *reply)
{
    const struct mate *mate = window_mate(window, message->header.target);
    char *base = mate->base;
    for (char *at = message->body, *end = at + message->header.body_bytes; at < end;) {
        struct wire_record record = wire_read(at);
        at += wire_record_bytes(record);
        if (record.kind == RMA_GET) {
            assert(reply);
            record.data = reply;
            reply += record.size_bytes;
        }
        if (record.shape || record.kind == RMA_ACCUMULATE)
            apply_packed(window, mate, record.kind, wire_shape(record), record.data,
                         record.offset_bytes);
        else if (record.kind == RMA_PUT)
            shape_copy(base + record.offset_bytes, record.data, record.size_bytes);
        else
            shape_copy(record.data, base + record.offset_bytes, record.size_bytes);
    }
}

static void apply_stage(const struct service *service)
{
    const struct wire_bulk *bulk = &service->bulk;
    apply_packed(service->window, window_mate(service->window, service->header.target), bulk->kind,
                 bulk->shape, service->buffer, bulk->offset_bytes);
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
            apply_stage(service);
        stages_return(&server->stages, service->buffer, shape_bytes(&service->bulk.shape));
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
        answer(relay, pull);
    }
    struct transfer transfer = {.header = &service->header,
                                .partner = relay->places[message->header.origin].world_rank};
    if (message->header.bulk) {
        transfer.bulk = memcpy(&service->bulk, message->body, sizeof service->bulk);
        if (service->bulk.target_staged)
            service->buffer =
                stages_take(&relay->server->stages, shape_bytes(&service->bulk.shape));
        if (service->buffer && service->bulk.kind == RMA_GET)
            apply_stage(service);
    } else {
        service->buffer = memory_resize(NULL, message->header.reply_bytes, 1);
        apply_records(window, message, service->buffer);
    }
    char *base = window_mate(window, message->header.target)->base;
    transfer.address = service->buffer ? service->buffer : base + service->bulk.offset_bytes;
    transfer_start(window, transfer, on_transferred, service);
}

static bool has_transfer(const struct wire_header *header)
{
    return header->bulk || header->reply_bytes > 0;
}

/* Nothing may hold up a batch once it is claimed, so all that it needs is checked before. */
static bool can_begin(const struct window *window, const struct wire_message *message)
{
    const struct server *server = window->relay->server;
    const struct wire_header *header = &message->header;
    if (!mate_has_opened(window_mate(window, header->target), header->epoch))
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
    bool lacks_stage = header->bulk && bulk->target_staged &&
                       !stages_have_room(&server->stages, shape_bytes(&bulk->shape));
    return server->services < SERVICES_MAX && !lacks_stage &&
           !(server->declining && relay_offers_to(window->relay, header->target));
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
    pair->asks += header->asks;
    pair->weight = header->weight;
    return true;
}

/* Serves a batch that can begin, or drops it if another rank has claimed it. Says which. */
static bool begin(struct window *window, struct wire_message *message)
{
    if (message->header.number > 0 && !claim(window, &message->header)) {
        window->unfinished--;
        return false;
    }
    window->relay->server->served |= message->header.body_bytes > 0;
    if (has_transfer(&message->header)) {
        start_service(window, message);
    } else {
        apply_records(window, message, NULL);
        finish(window, &message->header);
    }
    return true;
}

static bool is_duplicate(const struct window *window, const struct wire_header *header)
{
    return header->number > 0 && atomic_load_explicit(&pair_of(window, header)->claimed,
                                                      memory_order_relaxed) >= header->number;
}

/* Anything else that reaches a rank is an offer, and is left for server_steal. */
static bool is_duty(const struct relay *relay, const struct wire_header *header)
{
    return header->target == relay->rank || relay->rank < 0;
}

/* False if the batch must wait. */
static bool dispose_of(struct window *window, struct wire_message *message)
{
    if (is_duplicate(window, &message->header))
        window->unfinished--;
    else if (is_duty(window->relay, &message->header) && can_begin(window, message))
        begin(window, message);
    else
        return false;
    return true;
}

static struct wire_message *message_of(struct letter *letter)
{
    return (void *)((char *)letter + offsetof(struct letter, header));
}

static void unpark(struct server *server, struct letter *letter)
{
    TAILQ_REMOVE(&server->parked, letter, in_parked);
    free(letter);
}

static void on_received(void *state)
{
    struct letter *letter = state;
    struct server *server = letter->relay->server;
    struct window *window = letter->relay->windows[letter->header.slot];
    server->receives--;
    if (letter->header.type == WIRE_BATCH) {
        window->received++;
        window->unfinished++;
        if (!dispose_of(window, message_of(letter))) {
            TAILQ_INSERT_TAIL(&server->parked, letter, in_parked);
            return;
        }
    } else {
        outbox_receive(window, &letter->header);
    }
    free(letter);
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
    struct letter *letter =
        memory_resize(NULL, 1, offsetof(struct letter, header) + (size_t)size_bytes);
    letter->relay = relay;
    relay->server->receives++;
    MPI_Irecv(message_of(letter), size_bytes, MPI_BYTE, status.MPI_SOURCE, WIRE_TAG, relay->comm,
              requests_add(&relay->requests, on_received, letter));
    return true;
}

static bool retry_parked(struct relay *relay)
{
    bool busy = false;
    for (struct letter *parked = TAILQ_FIRST(&relay->server->parked), *next; parked;
         parked = next) {
        next = TAILQ_NEXT(parked, in_parked);
        if (dispose_of(relay->windows[parked->header.slot], message_of(parked))) {
            unpark(relay->server, parked);
            busy = true;
        }
    }
    return busy;
}

bool server_poll(struct relay *relay)
{
    struct server *server = relay->server;
    double start_us = clock_relaxed_us();
    server->served = false;
    bool busy = retry_parked(relay);
    while (server->receives < RECEIVES_MAX && receive_one(relay))
        busy = true;
    busy |= requests_poll(&relay->requests);
    if (server->served || server->services > 0) {
        double elapsed_us = clock_relaxed_us() - start_us;
        if (server->served || elapsed_us >= IDLE_POLL_US)
            relay->served_us += elapsed_us;
    }
    return busy;
}

void server_glance(struct relay *relay)
{
    server_decline_offers(relay, true);
    /* Open MPI reports what one call has received only at the next. */
    if (!server_poll(relay))
        server_poll(relay);
    server_decline_offers(relay, false);
}

bool server_steal(struct relay *relay)
{
    struct rma_tally *tally = &relay->tally;
    for (struct letter *parked = TAILQ_FIRST(&relay->server->parked); parked;
         parked = TAILQ_NEXT(parked, in_parked)) {
        struct window *window = relay->windows[parked->header.slot];
        if (helpers_is_waiting(relay, relay->places[parked->header.target].seat) ||
            !can_begin(window, message_of(parked)))
            continue;
        tally->steals_tried++;
        tally->steals_won += begin(window, message_of(parked));
        unpark(relay->server, parked);
        return true;
    }
    return false;
}

bool server_holds_claims(const struct relay *relay)
{
    return relay->server->claims > 0;
}

void server_decline_offers(struct relay *relay, bool declining)
{
    relay->server->declining = declining;
}

void server_create(struct relay *relay)
{
    struct server *server = relay->server = memory_new(1, sizeof *server);
    TAILQ_INIT(&server->parked);
    server->stages = stages_create();
}

static bool has_no_requests(void *relay)
{
    return ((struct relay *)relay)->requests.count == 0;
}

void server_stop(struct relay *relay)
{
    engine_wait(relay, has_no_requests, relay);
    free(relay->server->stages.base);
    free(relay->server);
    relay->server = NULL;
}
