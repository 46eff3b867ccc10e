/* One batch at its target's node: admitting and claiming it, applying it, and the answers. */
#pragma once

#include "rma/relay/relay.h"

/* Whether some rank has claimed the batch already. */
bool service_is_duplicate(struct window *window, const struct wire_header *header);

/* If the batch can begin, takes the lock that it asks for. The caller must then begin it. */
bool service_admit(struct window *window, const struct wire_message *message);

/* Serves an admitted batch. If another rank has claimed it, drops it and returns false. */
bool service_begin(struct window *window, struct wire_message *message);
