#include "rma/relay/lock.h"

#include "rma/relay/atomics.h"
#include "rma/relay/batching.h"
#include "rma/relay/engine.h"
#include "rma/relay/flush.h"

struct attempt {
    _Atomic int32_t *word;
    enum rma_lock lock;
};

static bool takes_lock(void *state)
{
    const struct attempt *attempt = state;
    return atomics_try_lock(attempt->word, attempt->lock);
}

void lock_acquire(struct rma_window *common, int target, enum rma_lock lock)
{
    struct window *window = (struct window *)common;
    if (relay_is_on_node(window->relay, target))
        engine_wait(window->relay, takes_lock,
                    &(struct attempt){window_lock_word(window, target), lock});
    else
        window_peer(window, target)->lock_due = (uint8_t)lock;
}

void lock_release(struct rma_window *common, int target)
{
    struct window *window = (struct window *)common;
    bool on_node = relay_is_on_node(window->relay, target);
    if (!on_node)
        batching_unlock(window, target);
    flush_target(common, target);
    if (on_node)
        atomics_unlock(window_lock_word(window, target));
}
