#include "rma/relay/helpers.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"
#include "rma/relay/server.h"
#include "runtime/clock.h"

/* Reading the CPU clock is a system call, so a ghost does it no more often than this. */
enum { REPORT_INTERVAL_US = 2 };

/* What each rank of a node shows the others. */
struct sign {
    alignas(RELAY_LINE_BYTES) atomic_bool waiting;
    alignas(RELAY_LINE_BYTES) _Atomic double cpu_share_us; /* a ghost's, for each of its clients */
    alignas(RELAY_LINE_BYTES) _Atomic uint64_t orders;     /* given by the first worker */
    struct order order;
    unsigned numa_domain;
};

struct helpers {
    struct shared board;
    /* The seats that this rank helps: a ghost's clients, or a thief's node-mates with those of its
     * own NUMA domain first. */
    int *victims;
    int victim_count, near_count;
    uint64_t random;
    uint64_t orders_taken;
    double first_cpu_us, next_report_us;
};

static struct sign *sign_of(const struct relay *relay, int node_rank)
{
    return (struct sign *)relay->helpers->board.parts[node_rank];
}

static struct sign *own_sign(const struct relay *relay)
{
    return sign_of(relay, relay->world->node_rank);
}

static void list_victims(struct relay *relay, bool near)
{
    struct helpers *helpers = relay->helpers;
    for (int seat = 0; seat < relay->seats; seat++) {
        bool helps = relay->rank >= 0
                         ? relay->strategy->steals && seat != relay->seat
                         : relay_ghost_of(seat, relay->seats, relay->world->node_size) ==
                               relay->world->node_rank;
        bool is_near = sign_of(relay, seat)->numa_domain == own_sign(relay)->numa_domain;
        if (helps && is_near == near)
            helpers->victims[helpers->victim_count++] = seat;
    }
}

bool helpers_create(struct relay *relay, struct error *error)
{
    struct shared board;
    if (!shared_create(&board, relay->world, sizeof(struct sign), error))
        return false;
    struct helpers *helpers = relay->helpers = memory_new(1, sizeof *helpers);
    helpers->board = board;
    helpers->victims = memory_new((size_t)relay->seats, sizeof *helpers->victims);
    helpers->random = (uint64_t)relay->world->rank;
    helpers->first_cpu_us = clock_thread_cpu_us();
    syscall(SYS_getcpu, NULL, &own_sign(relay)->numa_domain, NULL);
    team_barrier(relay->world);

    list_victims(relay, true);
    helpers->near_count = helpers->victim_count;
    list_victims(relay, false);
    if (relay->strategy->ghosts && relay->rank >= 0) {
        int ghost = relay_ghost_of(relay->seat, relay->seats, relay->world->node_size);
        relay->ghost_cpu_us = &sign_of(relay, ghost)->cpu_share_us;
    }
    return true;
}

void helpers_free(struct relay *relay)
{
    shared_free(&relay->helpers->board);
    free(relay->helpers->victims);
    free(relay->helpers);
}

/* Only a hint: the claim and the queue's lock keep the work exclusive. */
void helpers_set_waiting(struct relay *relay, bool waiting)
{
    if (relay->helpers)
        atomic_store_explicit(&own_sign(relay)->waiting, waiting, memory_order_relaxed);
}

bool helpers_is_waiting(const struct relay *relay, int seat)
{
    return atomic_load_explicit(&sign_of(relay, seat)->waiting, memory_order_relaxed);
}

static bool run_copies_of(struct relay *relay, int seat)
{
    struct rma_tally *tally = &relay->tally;
    for (int slot = 0; slot < relay->slots; slot++) {
        struct window *window = relay->windows[slot];
        if (!window || !copies_are_pending(&window->mates[seat]) || helpers_is_waiting(relay, seat))
            continue;
        double start_us = clock_relaxed_us();
        bool won = copies_run(window, &window->mates[seat]);
        tally->steals_tried += relay->strategy->steals;
        if (won) {
            tally->steals_won += relay->strategy->steals;
            relay->served_us += clock_relaxed_us() - start_us;
            return true;
        }
    }
    return false;
}

static bool help_one_of(struct relay *relay, int first, int end)
{
    struct helpers *helpers = relay->helpers;
    if (first == end)
        return false;
    int pick = first + (int)random_below(&helpers->random, (uint64_t)(end - first));
    return run_copies_of(relay, helpers->victims[pick]);
}

bool helpers_help(struct relay *relay)
{
    const struct helpers *helpers = relay->helpers;
    return (relay->server && relay->strategy->steals && server_steal(relay)) ||
           help_one_of(relay, 0, helpers->near_count) ||
           help_one_of(relay, helpers->near_count, helpers->victim_count);
}

/* One place is enough: the collective call that follows an order ends only after every ghost has
 * read it. */
void helpers_announce(struct relay *relay, struct order order)
{
    if (!relay->strategy->ghosts || relay->seat > 0)
        return;
    own_sign(relay)->order = order;
    atomic_fetch_add_explicit(&own_sign(relay)->orders, 1, memory_order_release);
}

static void report_cpu(struct relay *relay)
{
    struct helpers *helpers = relay->helpers;
    double now_us = clock_relaxed_us();
    if (now_us < helpers->next_report_us || helpers->victim_count == 0)
        return;
    helpers->next_report_us = now_us + REPORT_INTERVAL_US;
    double share_us = (clock_thread_cpu_us() - helpers->first_cpu_us) / helpers->victim_count;
    atomic_store_explicit(&own_sign(relay)->cpu_share_us, share_us, memory_order_relaxed);
}

static bool has_order(void *state)
{
    struct relay *relay = state;
    report_cpu(relay);
    return atomic_load_explicit(&sign_of(relay, 0)->orders, memory_order_acquire) >
           relay->helpers->orders_taken;
}

struct order helpers_await_order(struct relay *relay)
{
    engine_wait(relay, has_order, relay);
    relay->helpers->orders_taken++;
    return sign_of(relay, 0)->order;
}
