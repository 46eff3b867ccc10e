/* How many units of the load make the work that was asked for. No MPI, no clock. */
#pragma once

#include "measure/rounds.h"

struct sizing {
    double amount;      /* microseconds, or a multiple of comm_us */
    bool relative;      /* the latter */
    double interval_us; /* between polls; 0 for none */
    bool ends_on_poll;  /* the work is a whole number of intervals */

    /* As last measured. */
    double unit_us, comm_us;
};

/* The same on every working rank. sizing_units_per_poll is 0 without polls. */
int64_t sizing_units(const struct sizing *sizing);
int64_t sizing_units_per_poll(const struct sizing *sizing);

/* How far the work of these rounds is from what was asked. 1 is the tolerance: 5% of a time. The
 * communication's time itself moves, so a multiple of it may be 30% too long; but only 15% too
 * short, since what outlasts the work cannot be hidden. */
double sizing_error(const struct sizing *sizing, const struct rounds *rounds);

/* Takes unit_us and comm_us from rounds that ran with this sizing, leaving out stalls. */
void sizing_correct(struct sizing *sizing, const struct rounds *rounds);
