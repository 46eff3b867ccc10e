/* Keeps the time in communication calls, and lends MPI to the helper in between. */
#include "kernels/exchange/private.h"
#include "runtime/clock.h"

double exchange_enter(struct exchange *exchange)
{
    double entered_us = clock_now_us();
    if (exchange->computing)
        progress_end(exchange->progress);
    exchange->computing = false;
    return entered_us;
}

void exchange_leave(struct exchange *exchange, double entered_us)
{
    /* A passive target may be needed at any time, even with nothing of its own in flight. */
    bool needed = exchange->in_flight || exchange->method->passive;
    exchange->computing = exchange->timing && exchange->progress && needed;
    if (exchange->computing)
        progress_begin(exchange->progress, exchange->method->step, exchange);
    exchange->exposed_us += clock_now_us() - entered_us;
}

void exchange_begin(struct exchange *exchange)
{
    exchange->exposed_us = 0;
    exchange->timing = true;
    exchange_leave(exchange, exchange_enter(exchange));
}

double exchange_end(struct exchange *exchange)
{
    exchange->timing = false;
    exchange_leave(exchange, exchange_enter(exchange));
    return exchange->exposed_us;
}

void exchange_tick(struct exchange *exchange)
{
    if (exchange->computing)
        exchange->exposed_us += progress_tick(exchange->progress);
}

bool exchange_polls(const struct exchange *exchange)
{
    return exchange->progress && exchange->progress->strategy->polls;
}
