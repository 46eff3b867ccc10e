#include "rma/relay/window.h"

#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"
#include "rma/relay/flush.h"
#include "rma/relay/transfer.h"

/* A worker's part of the shared memory starts with its control block. These follow it. */
struct offsets {
    size_t copies, staging, base;
};

static struct offsets offsets_of(const struct relay *relay)
{
    const size_t page_bytes = 4 * KIB;
    size_t pairs = relay->strategy->steals ? (size_t)relay->size : 0;
    size_t control_bytes = sizeof(struct control) + pairs * sizeof(struct pair);
    struct offsets offsets = {.copies = ROUND_UP(control_bytes, RELAY_LINE_BYTES)};
    offsets.staging = ROUND_UP(offsets.copies + copies_queue_bytes, page_bytes);
    offsets.base = offsets.staging + (copies_can_pack(relay) ? STAGING_POOL_BYTES : 0);
    return offsets;
}

static int free_slot(struct relay *relay)
{
    for (int slot = 0; slot < relay->slots; slot++)
        if (!relay->windows[slot])
            return slot;
    relay->windows = (struct window **)memory_resize((void *)relay->windows,
                                                     (size_t)relay->slots + 1, sizeof(void *));
    relay->windows[relay->slots] = NULL;
    return relay->slots++;
}

static void find_node_peers(struct window *window, struct offsets offsets)
{
    window->node_peers =
        memory_new((size_t)window->relay->node_workers, sizeof *window->node_peers);
    for (int node_rank = 0; node_rank < window->relay->node_workers; node_rank++) {
        char *part = window->shared.parts[node_rank];
        window->node_peers[node_rank] =
            (struct node_peer){.control = (struct control *)part,
                               .copies = (struct copy_queue *)(part + offsets.copies),
                               .base = part + offsets.base};
    }
}

static void init_peer(void *element, int64_t rank, void *context)
{
    struct peer *peer = element;
    struct window *window = context;
    STAILQ_INIT(&peer->outbox);
    STAILQ_INIT(&peer->held);
    peer->last_server = (int)rank;
    size_t peers = (size_t)window->peers.count;
    window->touched.at = memory_resize(window->touched.at, peers, sizeof(int));
    window->backlog.at = memory_resize(window->backlog.at, peers, sizeof(int));
}

static void become_origin(struct window *window, struct offsets offsets)
{
    const struct relay *relay = window->relay;
    window->peers = lazy_array_create(sizeof(struct peer), init_peer, window);
    window->to_notify.at = memory_new((size_t)relay->node_workers, sizeof(int));
    if (copies_can_pack(relay))
        window->staging.base = window->shared.parts[relay->node_rank] + offsets.staging;
    else
        window->staging = staging_create();
}

struct window *window_create(struct relay *relay, struct rma_design design, size_t size_bytes,
                             size_t local_bytes, struct error *error)
{
    int slot = free_slot(relay);
    if (slot > INT16_MAX || !transfer_has_tags(relay, slot))
        error_skip(error, "the library has too few message tags for %d windows", slot + 1);
    if (MAX(size_bytes, local_bytes) > WIRE_WINDOW_BYTES_MAX) {
        error_skip(error, "a window of the relay must be smaller than 8 TiB");
        size_bytes = local_bytes = 0;
    }
    struct offsets offsets = offsets_of(relay);
    size_t local_offset = offsets.base + ROUND_UP(size_bytes, RELAY_LINE_BYTES);
    size_t part_bytes = relay->rank < 0 ? 0 : local_offset + local_bytes;
    struct shared shared;
    if (!team_fits(relay->world, (double)part_bytes, error) ||
        !shared_create(&shared, relay->world, part_bytes, error))
        return NULL;

    struct window *window = memory_new(1, sizeof *window);
    *window = (struct window){.relay = relay, .design = design, .slot = slot, .shared = shared};
    window->pairs = lazy_array_create(sizeof(struct pair), NULL, NULL);
    find_node_peers(window, offsets);
    if (relay->rank >= 0) {
        become_origin(window, offsets);
        window->own = &window->node_peers[relay->node_rank];
        window->common.base = window->own->base;
        window->common.local = shared.parts[relay->node_rank] + local_offset;
    }
    relay->windows[slot] = window;
    /* Nobody may name the window before everybody knows it. */
    team_barrier(relay->world);
    return window;
}

static bool has_nothing_in_flight(void *state)
{
    const struct window *window = state;
    return window->acks_due == 0 && window->batch_bytes == 0;
}

static bool has_finished_all(void *window)
{
    return ((const struct window *)window)->unfinished == 0;
}

/* Once an origin has every acknowledgement it sends no more, so its count is final. When all ranks
 * together have received as many, none is on its way. The sum also keeps each rank serving until
 * all the others have finished. */
static void drain(struct window *window)
{
    struct relay *relay = window->relay;
    if (relay->rank >= 0)
        flush_target(&window->common, RMA_ALL);
    engine_wait(relay, has_nothing_in_flight, window);
    int64_t on_their_way;
    do {
        on_their_way = (int64_t)window->sent - (int64_t)window->received;
        team_allreduce(relay->world, &on_their_way, 1, MPI_INT64_T, MPI_SUM);
    } while (on_their_way > 0);
    engine_wait(relay, has_finished_all, window);
}

void window_free(struct window *window)
{
    drain(window);
    window->relay->windows[window->slot] = NULL;
    if (!copies_can_pack(window->relay))
        free(window->staging.base);
    shared_free(&window->shared);
    free(window->node_peers);
    lazy_array_free(&window->peers);
    free(window->touched.at);
    free(window->backlog.at);
    free(window->to_notify.at);
    free(window->counts);
    lazy_array_free(&window->pairs);
    free(window);
}
