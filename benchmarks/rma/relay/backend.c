/* Starting and stopping the relay, and its table of hooks. */
#include <stdlib.h>

#include "base/memory.h"
#include "rma/relay/batching.h"
#include "rma/relay/crossover.h"
#include "rma/relay/eager.h"
#include "rma/relay/engine.h"
#include "rma/relay/fence.h"
#include "rma/relay/flush.h"
#include "rma/relay/helpers.h"
#include "rma/relay/issue.h"
#include "rma/relay/lock.h"
#include "rma/relay/server.h"
#include "rma/relay/window.h"

static void find_locations(struct relay *relay, const struct team *workers)
{
    const struct team *world = relay->world;
    relay->locations = locations_create(world, workers);
    const struct node_map *map = &relay->locations->workers;
    relay->size = map->ranks;
    relay->node_rank = world->node_rank;
    relay->node_workers = node_map_node_size(map, world->node);
    relay->max_node_workers = node_map_largest_node_size(map);
}

/* Makes every wait of the program serve, or stop doing so. */
static void serve_during_waits(struct progress *progress, struct relay *relay)
{
    struct team *teams[] = {progress->world, progress->workers};
    for (int i = 0; i < COUNT_OF(teams); i++)
        if (teams[i])
            team_set_server(teams[i], relay ? engine_wait : NULL, relay);
}

static bool has_no_requests(void *relay)
{
    return ((struct relay *)relay)->requests.count == 0;
}

/* Once every window is drained nothing more can arrive, but the last answers may be in flight. */
static void release(struct relay *relay)
{
    engine_wait(relay, has_no_requests, relay);
    if (relay->server)
        server_free(relay);
    serve_during_waits(relay->common.progress, NULL);
    if (relay->helpers)
        helpers_free(relay);
    requests_free(&relay->requests);
    datatypes_clear(&relay->datatypes);
    if (relay->rank >= 0)
        MPI_Comm_free(&relay->fence_comm);
    MPI_Comm_free(&relay->comm);
    free((void *)relay->windows);
    locations_free(relay->locations);
    free(relay);
}

static bool start_serving(struct relay *relay, struct error *error)
{
    if ((relay->strategy->ghosts || relay->strategy->steals) && !helpers_create(relay, error))
        return false;
    serve_during_waits(relay->common.progress, relay);
    if (relay->world->nodes == 1)
        return true;
    relay->eager = eager_probe(relay);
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
    find_locations(relay, workers);
    if (start_serving(relay, error))
        return &relay->common;
    release(relay);
    return NULL;
}

static struct rma_window *create(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                 struct error *error)
{
    struct relay *relay = (struct relay *)rma;
    helpers_announce(relay, (struct command){.action = COMMAND_CREATE});
    return (struct rma_window *)window_create(relay, rma->design, size_bytes, local_bytes, error);
}

static void destroy(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    helpers_announce(window->relay, (struct command){COMMAND_FREE, window->slot});
    window_free(window);
}

static void serve(struct rma *rma)
{
    struct relay *relay = (struct relay *)rma;
    for (;;) {
        engine_wait(relay, helpers_has_command, relay);
        struct command command = helpers_take_command(relay);
        struct error error = {0}; /* the workers get the same, and report it */
        if (command.action == COMMAND_CREATE)
            window_create(relay, rma->design, 0, 0, &error);
        else if (command.action == COMMAND_FREE)
            window_free(relay->windows[command.slot]);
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
    helpers_announce(relay, (struct command){.action = COMMAND_STOP});
    release(relay);
}

static bool step(struct rma *rma)
{
    struct relay *relay = (struct relay *)rma;
    engine_step(relay);
    bool idle = relay->requests.count == 0;
    for (int slot = 0; slot < relay->slots; slot++)
        if (relay->windows[slot])
            idle &= fence_is_idle(relay->windows[slot]);
    return idle;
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
    .step = step,
    .served_us = served_us,
    .read_tally = read_tally,
    .window_create = create,
    .window_free = destroy,
    .open = fence_open,
    .begin_close = fence_begin_close,
    .close = fence_close,
    .move = issue_move,
    .move_strided = issue_move_strided,
    .atomic = issue_atomic,
    .push = batching_push,
    .wait = flush_wait,
    .flush = flush_target,
    .refresh = flush_refresh,
    .lock = lock_acquire,
    .unlock = lock_release,
};
