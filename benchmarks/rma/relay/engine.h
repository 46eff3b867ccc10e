/* The relay's progress engine: polling, and waiting while serving others. */
#pragma once

#include "rma/relay/relay.h"

/* Serves, and steals where the strategy says so, until done(argument). It is a team's
 * serve_until, whose state is the relay. */
void engine_wait(void *state, team_done_fn *done, void *argument);

/* As rma_step. */
bool engine_step(struct rma *rma);

/* Collective over comm: sums counts over the ranks, and gives each the sum at its own index.
 * `summed` becomes true during a later poll. */
struct engine_sum {
    uint64_t mine;
    bool summed;
};
void engine_start_sum(struct relay *relay, MPI_Comm comm, const uint64_t *counts,
                      struct engine_sum *sum);
