#include "rma/relay/server.h"

#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/batch.h"
#include "rma/relay/helpers.h"
#include "rma/relay/parked.h"
#include "rma/relay/service.h"
#include "runtime/clock.h"

enum {
    /* More than one, since a long batch arrives only when its origin next calls MPI. */
    RECEIVES_MAX = 16,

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

struct server {
    struct parked parked;
    int receives;
};

/* Whether this rank is the target or its ghost. If not, the batch is left for server_steal. */
static bool is_server_of(const struct relay *relay, const struct wire_header *header)
{
    return header->target == relay->rank || relay->rank < 0;
}

/* Serves a batch, or drops a duplicate. False if the batch must wait. */
static bool try_serve(struct window *window, struct wire_message *message)
{
    if (service_is_duplicate(window, &message->header))
        window->unfinished--;
    else if (is_server_of(window->relay, &message->header) && service_admit(window, message))
        service_begin(window, message);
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
    relay->services.served = false;
    bool busy = parked_retry(&server->parked, retry);
    /* The test first: some libraries show a probe only what an earlier call has received. */
    busy |= requests_poll(&relay->requests);
    bool found = false;
    while (server->receives < RECEIVES_MAX && receive_one(relay))
        found = busy = true;
    if (found)
        requests_poll(&relay->requests);
    if (relay->services.served || relay->services.count > 0) {
        double elapsed_us = clock_relaxed_us() - start_us;
        if (relay->services.served || elapsed_us >= IDLE_POLL_US)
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
        !service_admit(window, message_of(incoming)))
        return false;
    relay->tally.steals_tried++;
    relay->tally.steals_won += service_begin(window, message_of(incoming));
    return true;
}

bool server_steal(struct relay *relay)
{
    return parked_take_one(&relay->server->parked, try_steal);
}

bool server_has_no_claims(void *relay)
{
    return ((const struct relay *)relay)->services.claims == 0;
}

void server_decline_offers(struct relay *relay, bool declining)
{
    relay->services.declining = declining;
}

void server_create(struct relay *relay)
{
    struct server *server = relay->server = memory_new(1, sizeof *server);
    parked_init(&server->parked);
    relay->services.staging = staging_create();
}

void server_free(struct relay *relay)
{
    free(relay->services.staging.base);
    free(relay->server);
}
