/* The instructions behind atomic operations and locks. Any rank of the target's node may run them.
 */
#pragma once

#include <stdatomic.h>

#include "rma/rma.h"

static inline void atomics_apply(enum rma_kind kind, struct rma_atomic *atomic, void *target)
{
    _Atomic uint64_t *word = target;
    uint64_t old = atomic->compare;
    if (kind == RMA_FETCH_AND_OP)
        old = atomic_fetch_add(word, atomic->operand);
    else
        atomic_compare_exchange_strong(word, &old, atomic->operand);
    atomic->fetched = old;
}

/* A lock's word is the number of ranks that share it, or this. Those that wait are not queued. */
enum { ATOMICS_HELD_EXCLUSIVELY = -1 };

static inline bool atomics_try_lock(_Atomic int32_t *word, enum rma_lock lock)
{
    int32_t holders = atomic_load_explicit(word, memory_order_relaxed);
    while (holders == 0 || (holders > 0 && lock == RMA_SHARED)) {
        int32_t held = lock == RMA_SHARED ? holders + 1 : ATOMICS_HELD_EXCLUSIVELY;
        if (atomic_compare_exchange_weak_explicit(word, &holders, held, memory_order_acquire,
                                                  memory_order_relaxed))
            return true;
    }
    return false;
}

/* While the caller holds the lock, nobody else can change the word's sign. */
static inline void atomics_unlock(_Atomic int32_t *word)
{
    bool is_shared = atomic_load_explicit(word, memory_order_relaxed) > 0;
    atomic_fetch_add_explicit(word, is_shared ? -1 : 1, memory_order_release);
}
