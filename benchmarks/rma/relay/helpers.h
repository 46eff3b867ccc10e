/* Ranks that work for their node peers: ghosts, and waiting ranks that steal. */
#pragma once

#include "rma/relay/relay.h"

/* Collective over the world. False, with the error set, if there is no shared memory. */
bool helpers_create(struct relay *relay, struct error *error);
void helpers_free(struct relay *relay);

/* A rank that is waiting does its own work, so the others leave it alone. */
void helpers_set_waiting(struct relay *relay, bool waiting);
bool helpers_is_waiting(const struct relay *relay, int node_rank);

/* Runs a few queued copies of a node peer that is computing. Returns whether there were any. */
bool helpers_run_copies(struct relay *relay);

/* Ghosts must join the workers' collective calls. Every worker announces each of them first. */
struct command {
    enum { COMMAND_CREATE, COMMAND_FREE, COMMAND_STOP } action;
    int slot;
};
void helpers_announce(struct relay *relay, struct command command);

/* On a ghost. The first is a team_done_fn, and also publishes the ghost's CPU time. */
bool helpers_has_command(void *relay);
struct command helpers_take_command(struct relay *relay);
