#include "rma/relay/flush.h"

#include "rma/relay/batching.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"
#include "rma/relay/outbox.h"

struct waiting {
    const struct window *window;
    struct selection selection;
};

static bool is_locally_complete(void *state)
{
    const struct waiting *waiting = state;
    return outbox_is_done(waiting->window, waiting->selection) &&
           copies_are_done(waiting->window, waiting->selection);
}

void flush_wait(struct rma_window *common, struct rma_handle *handle)
{
    struct window *window = (struct window *)common;
    struct waiting waiting = {window, {UINT64_MAX, UINT64_MAX}};
    if (handle) {
        waiting.selection = (struct selection){handle->private[0], handle -> private[1]};
        *handle = (struct rma_handle){0};
    }
    batching_seal_all(window);
    engine_wait(window->relay, is_locally_complete, &waiting);
}

/* A get that is locally complete has been applied, so only writes need an acknowledgement. */
static bool is_applied(void *state)
{
    const struct peer *peer = state;
    return peer->incomplete == 0 && peer->acked >= peer->last_write;
}

/* Waits for the touched targets of this node, or for those of the others. */
static void await_touched(struct window *window, bool on_node)
{
    for (int i = 0; i < window->touched.count; i++) {
        int target = window->touched.at[i];
        if (relay_is_on_node(window->relay, target) == on_node)
            engine_wait(window->relay, is_applied, window_peer(window, target));
    }
}

void flush_request_acks(struct window *window)
{
    for (int i = 0; i < window->touched.count; i++)
        batching_confirm(window, window->touched.at[i]);
}

void flush_network(struct window *window)
{
    flush_request_acks(window);
    await_touched(window, false);
}

void flush_forget_targets(struct window *window)
{
    for (int i = 0; i < window->touched.count; i++) {
        struct peer *peer = window_peer(window, window->touched.at[i]);
        peer->touched = false;
        peer->direct = NULL;
        peer->epoch_start = peer->sealed;
    }
    window->touched.count = 0;
}

void flush_target(struct rma_window *common, int target)
{
    struct window *window = (struct window *)common;
    if (target == RMA_ALL) {
        flush_network(window);
        await_touched(window, true);
        flush_forget_targets(window);
    } else {
        batching_confirm(window, target);
        engine_wait(window->relay, is_applied, window_peer(window, target));
    }
    flush_refresh(common);
}

void flush_refresh(struct rma_window *common)
{
    (void)common;
    atomic_thread_fence(memory_order_seq_cst);
}
