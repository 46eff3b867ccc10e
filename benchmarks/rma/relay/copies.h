/* Work that needs only a CPU of this node: operations on node peers, and packing.
 *
 * What is not done at once goes into its owner's queue in shared memory, cut into pieces. The owner
 * and its helpers take pieces under a try-lock, and run them outside it. */
#pragma once

#include "rma/relay/relay.h"

extern const size_t copies_queue_bytes;

/* Performs an operation on a node peer's window now. Its epoch must be open. The origin of an
 * atomic is a struct rma_atomic. */
void copies_apply(const struct relay *relay, const struct node_peer *owner, enum rma_kind kind,
                  const struct rma_shape *shape, char *origin, size_t offset_bytes);

/* Starts an operation on a target of this node. False if it must be queued and there is no room. */
bool copies_start(struct window *window, enum rma_kind kind, char *origin,
                  const struct rma_shape *shape, int target, size_t offset_bytes);
bool copies_have_room(void *window);

/* Whether packing can be left to a helper. The staging pool is then in shared memory. */
bool copies_can_pack(const struct relay *relay);

/* Queues the packing into a staging buffer; *packed is set once it is done. False if
 * nobody could help with it, in which case the caller should pack. */
bool copies_queue_packing(struct window *window, char *origin, const struct rma_shape *shape,
                          char *buffer, bool *packed);

/* While held, this rank's queued operations stay where they are. */
void copies_hold(struct window *window, bool held);

/* Runs a few of this rank's own pieces, and retires what is finished. Returns whether it did. */
bool copies_poll(struct window *window);

/* Whether a node peer has pieces that nobody has taken; and one step of taking them. */
bool copies_are_pending(const struct node_peer *owner);
bool copies_run(struct window *window, const struct node_peer *owner);

bool copies_are_done(const struct window *window, struct selection selection);
