/* Creating and freeing a window. Both calls are collective over the world, ghosts included. */
#pragma once

#include "rma/relay/relay.h"

/* As rma_window_create. A ghost's sizes are ignored. */
struct window *window_create(struct relay *relay, struct rma_design design, size_t size_bytes,
                             size_t local_bytes, struct error *error);

/* Completes what is pending, and drains every message that names the window. */
void window_free(struct window *window);
