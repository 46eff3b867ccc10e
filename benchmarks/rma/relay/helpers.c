#include "rma/relay/helpers.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "rma/relay/copies.h"
#include "runtime/clock.h"

/* Reading the CPU clock is a system call, so a ghost does it no more often than this. */
enum { REPORT_INTERVAL_US = 2 };

/* What each rank publishes in shared memory for the others of its node. */
struct rank_status {
    alignas(RELAY_LINE_BYTES) atomic_bool waiting;
    alignas(RELAY_LINE_BYTES) _Atomic double cpu_share_us; /* a ghost's, for each of its clients */
    alignas(RELAY_LINE_BYTES) _Atomic uint64_t commands;   /* given by the first worker */
    struct command command;
    unsigned numa_domain;
};

struct helpers {
    struct shared statuses;
    /* The node ranks that this one helps: a ghost's clients, or a thief's node peers with those of
     * its own NUMA domain first. */
    int *victims;
    int victim_count, domain_count;
    uint64_t random;
    uint64_t commands_taken;
    double first_cpu_us, next_report_us;
};

static struct rank_status *status_of(const struct relay *relay, int node_rank)
{
    return (struct rank_status *)relay->helpers->statuses.parts[node_rank];
}

static struct rank_status *own_status(const struct relay *relay)
{
    return status_of(relay, relay->world->node_rank);
}

static void list_victims(struct relay *relay, bool same_domain)
{
    struct helpers *helpers = relay->helpers;
    for (int node_rank = 0; node_rank < relay->node_workers; node_rank++) {
        bool helps = relay->rank >= 0
                         ? relay->strategy->steals && node_rank != relay->node_rank
                         : locations_ghost_of(node_rank, relay->node_workers,
                                              relay->world->node_size) == relay->world->node_rank;
        bool in_domain = status_of(relay, node_rank)->numa_domain == own_status(relay)->numa_domain;
        if (helps && in_domain == same_domain)
            helpers->victims[helpers->victim_count++] = node_rank;
    }
}

bool helpers_create(struct relay *relay, struct error *error)
{
    struct shared statuses;
    if (!shared_create(&statuses, relay->world, sizeof(struct rank_status), error))
        return false;
    struct helpers *helpers = relay->helpers = memory_new(1, sizeof *helpers);
    helpers->statuses = statuses;
    helpers->victims = memory_new((size_t)relay->node_workers, sizeof *helpers->victims);
    helpers->random = (uint64_t)relay->world->rank;
    helpers->first_cpu_us = clock_thread_cpu_us();
    syscall(SYS_getcpu, NULL, &own_status(relay)->numa_domain, NULL);
    team_barrier(relay->world);

    list_victims(relay, true);
    helpers->domain_count = helpers->victim_count;
    list_victims(relay, false);
    if (relay->strategy->ghosts && relay->rank >= 0) {
        int ghost =
            locations_ghost_of(relay->node_rank, relay->node_workers, relay->world->node_size);
        relay->ghost_cpu_us = &status_of(relay, ghost)->cpu_share_us;
    }
    return true;
}

void helpers_free(struct relay *relay)
{
    shared_free(&relay->helpers->statuses);
    free(relay->helpers->victims);
    free(relay->helpers);
}

/* Only a hint: the claim and the queue's lock keep the work exclusive. */
void helpers_set_waiting(struct relay *relay, bool waiting)
{
    if (relay->helpers)
        atomic_store_explicit(&own_status(relay)->waiting, waiting, memory_order_relaxed);
}

bool helpers_is_waiting(const struct relay *relay, int node_rank)
{
    return atomic_load_explicit(&status_of(relay, node_rank)->waiting, memory_order_relaxed);
}

static bool run_copies_of(struct relay *relay, int node_rank)
{
    struct rma_tally *tally = &relay->tally;
    for (int slot = 0; slot < relay->slots; slot++) {
        struct window *window = relay->windows[slot];
        if (!window || !copies_are_pending(&window->node_peers[node_rank]) ||
            helpers_is_waiting(relay, node_rank))
            continue;
        double start_us = clock_relaxed_us();
        bool won = copies_run(window, &window->node_peers[node_rank]);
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

bool helpers_run_copies(struct relay *relay)
{
    const struct helpers *helpers = relay->helpers;
    return help_one_of(relay, 0, helpers->domain_count) ||
           help_one_of(relay, helpers->domain_count, helpers->victim_count);
}

/* One slot is enough: the collective call that follows a command ends only after every ghost has
 * read it. */
void helpers_announce(struct relay *relay, struct command command)
{
    if (!relay->strategy->ghosts || relay->node_rank > 0)
        return;
    own_status(relay)->command = command;
    atomic_fetch_add_explicit(&own_status(relay)->commands, 1, memory_order_release);
}

static void report_cpu(struct relay *relay)
{
    struct helpers *helpers = relay->helpers;
    double now_us = clock_relaxed_us();
    if (now_us < helpers->next_report_us || helpers->victim_count == 0)
        return;
    helpers->next_report_us = now_us + REPORT_INTERVAL_US;
    double share_us = (clock_thread_cpu_us() - helpers->first_cpu_us) / helpers->victim_count;
    atomic_store_explicit(&own_status(relay)->cpu_share_us, share_us, memory_order_relaxed);
}

bool helpers_has_command(void *state)
{
    struct relay *relay = state;
    report_cpu(relay);
    return atomic_load_explicit(&status_of(relay, 0)->commands, memory_order_acquire) >
           relay->helpers->commands_taken;
}

struct command helpers_take_command(struct relay *relay)
{
    relay->helpers->commands_taken++;
    return status_of(relay, 0)->command;
}
