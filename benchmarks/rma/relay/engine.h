/* The relay's progress engine: polling, and waiting while serving others. */
#pragma once

#include "rma/relay/relay.h"

/* Serves, and steals where the strategy says so, until done(argument). It is a team's
 * serve_until, whose state is the relay. Once `done` has said true, it is not called again. */
void engine_wait(void *state, team_done_fn *done, void *argument);

/* Takes in what has arrived and advances this rank's own work a little, without blocking. */
void engine_step(struct relay *relay);
