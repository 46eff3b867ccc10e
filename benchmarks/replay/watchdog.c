#include "replay/watchdog.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/clock.h"

enum { LOOK_US = 50000 };

static void report(const struct trace *trace, int64_t place, double waited_us)
{
    char *name = place >= 0 ? trace_name_event(trace, place) : NULL;
    fprintf(stderr, "headway-bench: the replay stalled: rank %d has waited for %.1f s %s%s\n%s",
            trace->header.rank, 1e-6 * waited_us,
            name                         ? "in "
            : place == WATCHDOG_FINISHED ? "after its last call"
                                         : "before its first call",
            name ? name : "",
            trace->header.rank > 0
                ? ""
                : "headway-bench: the program may rely on its library to buffer messages. If the "
                  "network is only slow, raise --stall-limit\n");
    free(name);
}

static void *watch(void *state)
{
    struct watchdog *watchdog = state;
    int64_t seen = -1;
    /* Counted in looks, not by the clock, so that a job that was suspended has not stalled. */
    for (double waited_us = 0; !watchdog->stops; waited_us += LOOK_US) {
        usleep(LOOK_US);
        int64_t moves = watchdog->moves, place = watchdog->place;
        if (moves != seen || place == WATCHDOG_ELSEWHERE)
            waited_us = 0;
        seen = moves;
        if (waited_us < watchdog->limit_us)
            continue;
        report(watchdog->trace, place, waited_us);
        /* The others stopped later, by less than the length of the replay, and must be heard. */
        clock_sleep_until(clock_relaxed_us() + watchdog->limit_us / 2 + 4 * LOOK_US);
        _exit(EXIT_FAILURE);
    }
    return NULL;
}

void watchdog_start(struct watchdog *watchdog, const struct trace *trace, double limit_us)
{
    *watchdog = (struct watchdog){trace, limit_us, .place = WATCHDOG_PREPARING};
    if (pthread_create(&watchdog->thread, NULL, watch, watchdog) != 0)
        fatal("cannot start a thread");
}

void watchdog_stop(struct watchdog *watchdog)
{
    watchdog->stops = true;
    pthread_join(watchdog->thread, NULL);
}
