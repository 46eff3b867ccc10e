/* Ranks that work for their node-mates: ghosts, and waiting ranks that steal. */
#pragma once

#include "rma/relay/relay.h"

/* Collective over the world. False, with the error set, if there is no shared memory. */
bool helpers_create(struct relay *relay, struct error *error);
void helpers_free(struct relay *relay);

/* A rank that is waiting does its own work, so the others leave it alone. */
void helpers_set_waiting(struct relay *relay, bool waiting);
bool helpers_is_waiting(const struct relay *relay, int seat);

/* One step for a node-mate, by a rank whose own poll found nothing. Returns whether it made one. */
bool helpers_help(struct relay *relay);

/* Ghosts must join the workers' collective calls. Every worker announces each of them first. */
struct order {
    enum { ORDER_CREATE, ORDER_FREE, ORDER_STOP } action;
    int slot;
};
void helpers_announce(struct relay *relay, struct order order);

/* On a ghost: serves until the next order. */
struct order helpers_await_order(struct relay *relay);
