#include "rma/relay/fence.h"

#include "base/memory.h"
#include "rma/relay/batching.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"
#include "rma/relay/flush.h"
#include "rma/relay/outbox.h"
#include "rma/relay/server.h"

/* Who gets a closing notification from this rank. */
enum recipients {
    NOBODY,     /* targets learn from a sum how many batches to expect */
    TARGETS,    /* which learn from a sum how many notifications to expect */
    EVERYBODY,  /* needs no sum */
    NEIGHBOURS, /* nor does this, since the lists are symmetric */
};

struct fence {
    enum recipients recipients;
    bool defers;     /* data stays until the fence */
    bool piggybacks; /* the notification goes on the last batch */
    bool barrier;
};

static const struct fence fences[] = {
    [RMA_DEFERRED] = {.recipients = NOBODY, .defers = true},
    [RMA_NAIVE] = {.recipients = EVERYBODY, .barrier = true},
    [RMA_TARGETED] = {.recipients = TARGETS, .barrier = true},
    [RMA_COUNTED] = {.recipients = NOBODY, .barrier = true},
    [RMA_FUSED] = {.recipients = NEIGHBOURS, .piggybacks = true},
};

static const struct fence *fence_of(const struct window *window)
{
    return &fences[window->design.sync];
}

static bool is_serial(const struct window *window)
{
    return window->design.schedule == RMA_SERIAL && window->relay->world->nodes > 1;
}

void fence_open(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    window->stage = EPOCH_OPEN;
    window->deferring = fence_of(window)->defers;
    if (is_serial(window))
        copies_hold(window, true);
    atomic_store_explicit(&window->own->control->epoch, ++window->epoch, memory_order_release);
}

/* A node peer's notification is a count in shared memory, added once the copies for it are done. */
static void notify(struct window *window, int target)
{
    if (relay_is_on_node(window->relay, target))
        window->to_notify.at[window->to_notify.count++] = target;
    else
        batching_close(window, target);
}

static void notify_node_peers(struct window *window)
{
    for (int i = window->to_notify.count - 1; i >= 0; i--) {
        int target = window->to_notify.at[i];
        const struct node_peer *owner = window_node_peer(window, target);
        const struct peer *peer = window_peer(window, target);
        if (peer->incomplete == 0 && (peer->direct || node_peer_has_opened(owner, window->epoch))) {
            atomic_fetch_add_explicit(&owner->control->notifications, 1, memory_order_release);
            window->to_notify.at[i] = window->to_notify.at[--window->to_notify.count];
        }
    }
}

/* Notifies a group, or all the others, and returns how many they are. Each rank starts after its
 * own position, so that they do not all address the same one first. */
static int notify_group(struct window *window, const struct rma_group *group)
{
    const struct relay *relay = window->relay;
    int count = group ? group->count : relay->size - 1;
    int unnotified = window->touched.count;
    for (int i = 0; i < count; i++) {
        int target = group ? group->ranks[i] : (relay->rank + 1 + i) % relay->size;
        unnotified -= window_peer(window, target)->touched;
        notify(window, target);
    }
    if (unnotified > 0 && unnotified > window_peer(window, relay->rank)->touched)
        fatal("rank %d addressed a rank outside the group of its epoch", relay->rank);
    return count;
}

static void note_summed(void *sum)
{
    ((struct sum *)sum)->summed = true;
}

/* A node peer always counts one notification, however many copies it got. */
static void count_targets(struct window *window)
{
    struct relay *relay = window->relay;
    if (!window->counts)
        window->counts = memory_new((size_t)relay->size, sizeof *window->counts);
    memset(window->counts, 0, (size_t)relay->size * sizeof *window->counts);
    for (int i = 0; i < window->touched.count; i++) {
        int target = window->touched.at[i];
        const struct peer *peer = window_peer(window, target);
        if (target == relay->rank)
            continue;
        bool notified = fence_of(window)->recipients == TARGETS || relay_is_on_node(relay, target);
        window->counts[target] = notified ? 1 : peer->sealed - peer->epoch_start;
        if (notified)
            notify(window, target);
    }
    window->due.summed = false;
    MPI_Ireduce_scatter_block(window->counts, &window->due.mine, 1, MPI_UINT64_T, MPI_SUM,
                              relay->fence_comm,
                              requests_add(&relay->requests, note_summed, &window->due));
}

static bool has_all_arrived(const struct window *window)
{
    struct control *control = window->own->control;
    uint64_t expected = window->expected + window->due.mine;
    /* The notifications first: acquiring them makes `announced` visible. */
    uint64_t notifications = atomic_load_explicit(&control->notifications, memory_order_acquire);
    uint64_t applied = atomic_load_explicit(&control->applied, memory_order_acquire);
    if (fence_of(window)->recipients == NOBODY)
        return notifications + applied == expected;
    return notifications == expected &&
           applied == atomic_load_explicit(&control->announced, memory_order_relaxed);
}

static bool is_closed(void *state)
{
    struct window *window = state;
    notify_node_peers(window);
    return window->to_notify.count == 0 && window->incomplete == 0 && window->due.summed &&
           has_all_arrived(window);
}

static void end_operations(struct window *window)
{
    const struct fence *fence = fence_of(window);
    window->stage = EPOCH_ENDED;
    if (window->deferring) {
        window->deferring = false;
        outbox_poll(window);
    }
    /* Asking for an acknowledgement may take a batch, which the notification must count. */
    window->asked_for_acks = is_serial(window) && copies_are_pending(window->own);
    if (window->asked_for_acks)
        flush_request_acks(window);
    if (!fence->piggybacks)
        batching_seal_all(window);

    if (fence->recipients == EVERYBODY || fence->recipients == NEIGHBOURS) {
        const struct rma_group *group =
            fence->recipients == NEIGHBOURS ? window->common.group : NULL;
        window->due = (struct sum){(uint64_t)notify_group(window, group), .summed = true};
    } else {
        count_targets(window);
    }
    notify_node_peers(window);
}

void fence_begin_close(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    if (fence_of(window)->defers)
        return;
    end_operations(window);
    /* What came before the epoch was open can now begin to arrive. */
    if (window->relay->server)
        server_poll_without_claims(window->relay);
}

void fence_close(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    if (window->stage == EPOCH_OPEN)
        end_operations(window);
    if (is_serial(window)) {
        /* Packing may have been queued since, but it is too late to ask now. */
        if (window->asked_for_acks && copies_are_pending(window->own))
            flush_network(window);
        copies_hold(window, false);
    }
    engine_wait(window->relay, is_closed, window);
    window->expected += window->due.mine;
    window->stage = EPOCH_CLOSED;
    flush_forget_targets(window);
    if (fence_of(window)->barrier)
        team_barrier(window->relay->common.progress->workers);
}

bool fence_is_idle(struct window *window)
{
    if (window->stage == EPOCH_ENDED)
        return is_closed(window);
    /* A request may come from another node at any time. */
    bool may_be_asked = rma_sync_is_passive(window->design.sync) || window->stage == EPOCH_OPEN;
    return window->incomplete == 0 && !(may_be_asked && window->relay->server);
}
