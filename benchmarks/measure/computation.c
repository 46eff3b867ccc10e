#include "measure/computation.h"

#include <math.h>

#include "runtime/clock.h"

/* The subject's test, as the rank or its helper thread calls it. */
static bool step(void *context)
{
    struct computation *computation = context;
    const struct subject *subject = computation->subject;
    if (!isinf(computation->done_us))
        return true;
    computation->tests++;
    if (!subject->test(subject->state))
        return false;
    /* Where it is not completion, a helper is to try again in the next slice. */
    if (subject->test_completes)
        computation->done_us = clock_relaxed_us();
    return true;
}

static void run_slice(struct computation *computation, int64_t units, bool is_main, bool tests)
{
    if (is_main)
        progress_begin(computation->progress, tests ? step : NULL, computation);
    computation->load->run(units);
    if (is_main)
        progress_end(computation->progress);
}

static void run_share(void *context, int thread, int threads)
{
    struct computation *computation = context;
    const struct subject *subject = computation->subject;
    const bool is_main = thread == 0, in_flight = computation->in_flight;
    const bool endless = subject->goal == GOAL_AVAILABILITY;
    const int64_t never = INT64_MAX, units = computation->units;
    const int64_t per_poll = is_main ? computation->units_per_poll : 0;
    const int first_part = (int)((int64_t)subject->parts * thread / threads);
    const int parts = (int)((int64_t)subject->parts * (thread + 1) / threads) - first_part;
    bool tests = in_flight && subject->test;
    int64_t done = 0, next_poll = per_poll ? per_poll : never;

    for (int part = 0; done < units || part < parts;) {
        int64_t next_part = part < parts ? (int64_t)((double)units * (part + 1) / parts) : never;
        int64_t until = MIN(units, MIN(next_poll, next_part));
        run_slice(computation, until - done, is_main, tests);
        done = until;

        bool advances = done == next_part, polls = done == next_poll && (done < units || endless);
        if (!advances && !polls)
            continue;
        double before_us = clock_now_us();
        if (advances && in_flight)
            subject->advance(subject->state, first_part + part);
        if (polls && tests) {
            computation->polls++;
            tests = !step(computation);
        }
        if (is_main)
            computation->stopped_us += clock_now_us() - before_us;
        part += advances;
        next_poll += polls ? per_poll : 0;
    }
}

double computation_run(struct computation *computation, bool in_flight)
{
    computation->in_flight = in_flight;
    computation->stopped_us = 0;
    computation->done_us = INFINITY;
    computation->tests = 0;
    if (computation->threads)
        threads_run(computation->threads, run_share, computation);
    else
        run_share(computation, 0, 1);
    return computation->stopped_us;
}

bool computation_shares_core(const struct computation *computation)
{
    return computation->threads && computation->load->uses_cpu &&
           !threads_have_cores(computation->threads);
}
