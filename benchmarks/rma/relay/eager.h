/* Whether the library sends the relay's longest messages without a handshake.
 *
 * A handshake's answer queues behind the data that its sender is already sending. If two ranks
 * write to each other, the two directions of their link then take turns. Where messages of
 * WIRE_BODY_BYTES need no handshake, the relay cuts payloads into those. Elsewhere it orders the
 * handshakes: see outbox.c. */
#pragma once

#include "rma/relay/relay.h"

/* Collective over the world, which has several nodes, before there is any window. */
bool eager_probe(const struct relay *relay);
