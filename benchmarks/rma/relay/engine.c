#include "rma/relay/engine.h"

#include "rma/relay/copies.h"
#include "rma/relay/helpers.h"
#include "rma/relay/outbox.h"
#include "rma/relay/server.h"

/* The relay's own calls may not drive the whole library, and on one node it makes none. The rank
 * that we wait for may itself be waiting for the library, so that gets a turn this often. */
enum { IDLE_TURNS_PER_POLL = 256 };

/* A rank may spin on a word of its own node, with waits that are each over at once, until an
 * operation from another node changes it. So one in so many such waits serves all the same. */
enum { UNSERVED_WAITS_MAX = 256 };

/* A step ends even while messages keep coming. */
enum { POLLS_PER_STEP = 32 };

static bool poll_messages(struct relay *relay)
{
    return relay->server ? server_poll(relay) : requests_poll(&relay->requests);
}

static bool poll_windows(struct relay *relay)
{
    bool busy = false;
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

/* Advances this rank's own work, without blocking. Returns whether anything happened. */
static bool poll_once(struct relay *relay)
{
    bool busy = poll_messages(relay);
    return poll_windows(relay) || busy;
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
    if (++relay->unserved_waits < UNSERVED_WAITS_MAX && done(argument))
        return;
    relay->unserved_waits = 0;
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

void engine_step(struct relay *relay)
{
    /* Where there is no request to test, this stands in for the test before the server's probe. */
    if (relay->server && relay->requests.count == 0)
        poller_poll(&relay->common.poller);
    /* One call of a library may take in only one message, however many have arrived. */
    for (int polls = 0; polls < POLLS_PER_STEP; polls++)
        if (!poll_messages(relay))
            break;
    poll_windows(relay);
}
