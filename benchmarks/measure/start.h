/* Starts ranks together, at a deadline on synchronised clocks. */
#pragma once

#include "runtime/team.h"

struct start;

/* Collective. Synchronises one leader per node, or every rank if their clocks may all differ. */
struct start *start_create(const struct team *team, bool clock_per_rank);
void start_free(struct start *start);

/* Collective. Agrees on a time at least lead_us ahead that every rank can meet, and returns it on
 * this rank's clock. */
double start_agree(struct start *start, double lead_us);

/* Waits for the deadline without calling MPI. Returns the time at which the wait ended. */
double start_await(struct start *start, double deadline_us);

/* Collective. How far apart the ranks' ideas of a deadline were, at 95% of the deadlines so far. */
double start_error_us(struct start *start);
