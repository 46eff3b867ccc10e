/* The relay's progress engine: polling, and waiting while serving others. */
#pragma once

#include "rma/relay/relay.h"

/* Serves, and steals where the strategy says so, until done(argument). It is a team's
 * serve_until, whose state is the relay. Once `done` has said true, it is not called again. */
void engine_wait(void *state, team_done_fn *done, void *argument);

/* Takes in what has arrived and advances this rank's own work a little, without blocking. */
void engine_step(struct relay *relay);

/* Collective over comm: sums counts over the ranks, and gives each the sum at its own index. */
void engine_start_sum(struct relay *relay, MPI_Comm comm, const uint64_t *counts, struct sum *sum);
