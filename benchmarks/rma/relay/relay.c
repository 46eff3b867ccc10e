/* Starting and stopping the relay, and its table of hooks. */
#include "rma/relay/relay.h"

#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/crossover.h"
#include "rma/relay/engine.h"
#include "rma/relay/fence.h"
#include "rma/relay/flush.h"
#include "rma/relay/helpers.h"
#include "rma/relay/issue.h"
#include "rma/relay/server.h"
#include "rma/relay/window.h"

struct node {
    int size, seats;
    int first; /* where its ranks start in a list of the world by node */
    int listed;
};

/* The ranks of the world, node after node. */
static int *list_by_node(const struct team *world, struct node *nodes)
{
    for (int rank = 0; rank < world->size; rank++)
        nodes[world->node_of[rank]].size++;
    for (int node = 1; node < world->nodes; node++)
        nodes[node].first = nodes[node - 1].first + nodes[node - 1].size;
    int *members = memory_new((size_t)world->size, sizeof *members);
    for (int rank = 0; rank < world->size; rank++) {
        struct node *node = &nodes[world->node_of[rank]];
        members[node->first + node->listed++] = rank;
    }
    return members;
}

static void find_places(struct relay *relay)
{
    const struct team *world = relay->world;
    int *worker_of = memory_new((size_t)world->size, sizeof *worker_of);
    team_allgather(world, &relay->rank, sizeof relay->rank, worker_of);
    struct node *nodes = memory_new((size_t)world->nodes, sizeof *nodes);
    int *members = list_by_node(world, nodes);
    for (int rank = 0; rank < world->size; rank++) {
        nodes[world->node_of[rank]].seats += worker_of[rank] >= 0;
        relay->size += worker_of[rank] >= 0;
    }
    relay->places = memory_new((size_t)relay->size, sizeof *relay->places);
    for (int index = 0; index < world->nodes; index++) {
        const struct node *node = &nodes[index];
        const int *ranks = &members[node->first];
        relay->most_seats = MAX(relay->most_seats, node->seats);
        for (int seat = 0; seat < node->seats; seat++) {
            bool has_ghosts = node->size > node->seats;
            relay->places[worker_of[ranks[seat]]] = (struct place){
                .world_rank = ranks[seat],
                .node = index,
                .seat = seat,
                .seats = node->seats,
                .next_mate = worker_of[ranks[(seat + 1) % node->seats]],
                .server = ranks[has_ghosts ? relay_ghost_of(seat, node->seats, node->size) : seat],
            };
        }
    }
    relay->seat = world->node_rank;
    relay->seats = nodes[world->node].seats;
    free(members);
    free(nodes);
    free(worker_of);
}

/* Makes every wait of the program serve, or stop doing so. */
static void take_over_waits(struct progress *progress, struct relay *relay)
{
    struct team *teams[] = {progress->world, progress->workers};
    for (int i = 0; i < COUNT_OF(teams); i++)
        if (teams[i])
            team_set_server(teams[i], relay ? engine_wait : NULL, relay);
}

static void release(struct relay *relay)
{
    if (relay->server)
        server_stop(relay);
    take_over_waits(relay->common.progress, NULL);
    if (relay->helpers)
        helpers_free(relay);
    requests_free(&relay->requests);
    datatypes_clear(&relay->datatypes);
    if (relay->rank >= 0)
        MPI_Comm_free(&relay->fence_comm);
    MPI_Comm_free(&relay->comm);
    free((void *)relay->windows);
    free(relay->places);
    free(relay);
}

static bool start_serving(struct relay *relay, struct error *error)
{
    if ((relay->strategy->ghosts || relay->strategy->steals) && !helpers_create(relay, error))
        return false;
    take_over_waits(relay->common.progress, relay);
    if (relay->world->nodes == 1)
        return true;
    server_create(relay);
    if (relay->common.design.strided != RMA_AUTO)
        return true;
    relay->crossover = crossover_measure(relay, error);
    return relay->crossover != NULL;
}

static struct rma *start(const struct rma *common, struct error *error)
{
    const struct team *workers = common->progress->workers;
    struct relay *relay = memory_new(1, sizeof *relay);
    relay->common = *common;
    relay->strategy = common->progress->strategy;
    relay->world = common->progress->world;
    relay->rank = workers ? workers->rank : -1;
    /* These may block: nobody needs serving yet. */
    MPI_Comm_dup(relay->world->comm, &relay->comm);
    if (workers)
        MPI_Comm_dup(workers->comm, &relay->fence_comm);
    find_places(relay);
    if (start_serving(relay, error))
        return &relay->common;
    release(relay);
    return NULL;
}

static struct rma_window *create(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                 struct error *error)
{
    struct relay *relay = (struct relay *)rma;
    helpers_announce(relay, (struct order){.action = ORDER_CREATE});
    return (struct rma_window *)window_create(relay, rma->design, size_bytes, local_bytes, error);
}

static void destroy(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    helpers_announce(window->relay, (struct order){ORDER_FREE, window->slot});
    window_free(window);
}

static void serve(struct rma *rma)
{
    struct relay *relay = (struct relay *)rma;
    for (;;) {
        struct order order = helpers_await_order(relay);
        struct error error = {0}; /* the workers get the same, and report it */
        if (order.action == ORDER_CREATE)
            window_create(relay, rma->design, 0, 0, &error);
        else if (order.action == ORDER_FREE)
            window_free(relay->windows[order.slot]);
        else
            return;
    }
}

static void stop(struct rma *rma)
{
    struct relay *relay = (struct relay *)rma;
    for (int slot = 0; slot < relay->slots; slot++)
        if (relay->windows[slot])
            destroy(&relay->windows[slot]->common);
    helpers_announce(relay, (struct order){.action = ORDER_STOP});
    release(relay);
}

static double served_us(const struct rma *rma)
{
    return ((const struct relay *)rma)->served_us;
}

static struct rma_tally read_tally(const struct rma *rma)
{
    const struct relay *relay = (const struct relay *)rma;
    struct rma_tally tally = relay->tally;
    if (relay->ghost_cpu_us)
        tally.ghost_cpu_us = atomic_load_explicit(relay->ghost_cpu_us, memory_order_relaxed);
    return tally;
}

const struct rma_backend relay_backend = {
    .start = start,
    .serve = serve,
    .stop = stop,
    .step = engine_step,
    .served_us = served_us,
    .read_tally = read_tally,
    .window_create = create,
    .window_free = destroy,
    .open = fence_open,
    .close = fence_close,
    .move = issue_move,
    .move_strided = issue_move_strided,
    .push = issue_push,
    .wait = flush_wait,
    .flush = flush_target,
    .refresh = flush_refresh,
};
