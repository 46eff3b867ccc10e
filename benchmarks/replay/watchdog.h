/* Ends the job when a replay stalls. A thread looks on, and makes no MPI call. Every rank names its
 * own call, since a stalled library could not bring the names together. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "trace/reader.h"

/* Where a rank is, if not in the call of an event. */
enum { WATCHDOG_ELSEWHERE = -1, WATCHDOG_PREPARING = -2, WATCHDOG_FINISHED = -3 };

struct watchdog {
    const struct trace *trace;
    double limit_us;
    _Atomic int64_t place, moves;
    atomic_bool stops;
    pthread_t thread;
};

void watchdog_start(struct watchdog *watchdog, const struct trace *trace, double limit_us);
void watchdog_stop(struct watchdog *watchdog);

/* Relaxed: the thread reads these only to see that they have not changed for seconds. */
static inline void watchdog_move(struct watchdog *watchdog, int64_t place)
{
    int64_t moves = atomic_load_explicit(&watchdog->moves, memory_order_relaxed);
    atomic_store_explicit(&watchdog->place, place, memory_order_relaxed);
    atomic_store_explicit(&watchdog->moves, moves + 1, memory_order_relaxed);
}
