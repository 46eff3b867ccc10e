/* How long and how finely to measure. The same for every point of a launch. */
#pragma once

#include "base/base.h"

/* In which rounds an operation's blocking call is timed too. Under auto it is the first few. */
enum blocking { BLOCKING_AUTO, BLOCKING_ON, BLOCKING_OFF };

struct settings {
    double precision;   /* stop at this half-width: absolute for overlap, relative for a time */
    double budget_us;   /* or when a point has taken this long */
    int64_t min_rounds; /* but not before this many rounds; 0 for the benchmark's own minimum */
    int64_t seed;
    double stall_limit_us; /* of a replay; 0 to choose it from the trace */
    int blocking;          /* an enum blocking */
    int first;             /* 1 to time the launch's first message as well; see first.h */
};
