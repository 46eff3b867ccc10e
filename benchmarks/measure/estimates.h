/* What the rounds of a point say, each with its 95% interval. */
#pragma once

#include "measure/rounds.h"
#include "measure/stats.h"

/* Those that have no meaning for the goal are NAN, as is a ratio whose divisor cannot be told from
 * 0. No time is negative. */
struct estimates {
    double empty_us; /* the cost of timing, which the times below leave out */
    struct estimate comm_us, work_us, total_us, exposed_us, ideal_us, floor_us, blocking_us;
    struct estimate overlap, control, availability, speedup;
    double bandwidth_mb_s, operations_per_s; /* of the communication alone */
    double uncertainty; /* the half-width that --precision bounds; NAN after one round */
};

struct estimates estimates_of(const struct rounds *rounds);

double estimates_overlap(double comm_us, double work_us, double total_us);
