/* The origin's side of the protocol between nodes: sending sealed batches, in order and on credit.
 *
 * Where the target's node peers may steal, a pair has one batch in flight. It goes to the target
 * and, while the origin waits, to one node peer after another. Whoever claims it pulls its transfer
 * and acknowledges it. tests/model/claim.pml is a model of that. */
#pragma once

#include "rma/relay/batch.h"

/* Numbers a batch, takes it over, and sends it if nothing holds it back. */
void outbox_add(struct window *window, struct batch *batch);

/* Sends a bare closing notification, which needs neither a number nor credit. */
void outbox_notify(struct window *window, struct batch *batch);

/* Sends what could not leave before. Returns whether anything did. */
bool outbox_poll(struct window *window);

/* Repeats the unclaimed batches whose time has come. Only for a rank that is waiting. */
void outbox_offer(struct window *window);

/* Whether the selected batches have finished with the origin's memory. */
bool outbox_is_done(const struct window *window, struct selection selection);
