#include "rma/relay/engine.h"

#include "rma/relay/copies.h"
#include "rma/relay/helpers.h"
#include "rma/relay/outbox.h"
#include "rma/relay/server.h"

/* The relay's own calls may not drive the whole library, and on one node it makes none. The rank
 * that we wait for may itself be waiting for the library, so that gets a turn this often. */
enum { IDLE_TURNS_PER_POLL = 256 };

/* Advances this rank's own work, without blocking. Returns whether anything happened. */
static bool poll_once(struct relay *relay)
{
    bool busy = relay->server ? server_poll(relay) : requests_poll(&relay->requests);
    for (int slot = 0; slot < relay->slots; slot++) {
        struct window *window = relay->windows[slot];
        if (!window || relay->rank < 0)
            continue;
        /* The network first: once started, it runs while the CPU copies. */
        if (window->backlog.count > 0)
            busy |= outbox_poll(window);
        busy |= copies_poll(window);
    }
    return busy;
}

static void idle(struct relay *relay, unsigned turn)
{
    if (turn % IDLE_TURNS_PER_POLL == 0)
        poller_poll(&relay->common.poller);
    team_relax(relay->world);
}

static void offer_batches(struct relay *relay)
{
    for (int slot = 0; slot < relay->slots; slot++)
        if (relay->windows[slot])
            outbox_offer(relay->windows[slot]);
}

static void serve_until(struct relay *relay, team_done_fn *done, void *argument)
{
    bool steals_batches = relay->server && relay->strategy->steals;
    unsigned idle_turns = 0;
    do {
        if (steals_batches)
            offer_batches(relay);
        if (!poll_once(relay) && !(steals_batches && server_steal(relay)) &&
            !(relay->helpers && helpers_run_copies(relay)))
            idle(relay, ++idle_turns);
    } while (!done(argument));
}

void engine_wait(void *state, team_done_fn *done, void *argument)
{
    struct relay *relay = state;
    if (done(argument))
        return;
    helpers_set_waiting(relay, true);
    serve_until(relay, done, argument);
    /* Nobody else can finish a batch that this rank has claimed. */
    if (relay->server && !server_has_no_claims(relay)) {
        server_decline_offers(relay, true);
        serve_until(relay, server_has_no_claims, relay);
        server_decline_offers(relay, false);
    }
    helpers_set_waiting(relay, false);
}

bool engine_step(struct rma *rma)
{
    struct relay *relay = (struct relay *)rma;
    /* Some libraries show a probe only what an earlier call has received. */
    if (relay->server)
        poller_poll(&rma->poller);
    poll_once(relay);
    if (relay->server) /* a request may come from another node at any time */
        return false;
    for (int slot = 0; slot < relay->slots; slot++)
        if (relay->windows[slot] && relay->windows[slot]->incomplete > 0)
            return false;
    return true;
}

static void note_summed(void *sum)
{
    ((struct engine_sum *)sum)->summed = true;
}

void engine_start_sum(struct relay *relay, MPI_Comm comm, const uint64_t *counts,
                      struct engine_sum *sum)
{
    sum->summed = false;
    MPI_Ireduce_scatter_block(counts, &sum->mine, 1, MPI_UINT64_T, MPI_SUM, comm,
                              requests_add(&relay->requests, note_summed, sum));
}
