/* Epochs, and the five ways of closing one. The first three are hooks of rma/backend.h. */
#pragma once

#include "rma/relay/relay.h"

void fence_open(struct rma_window *common);
void fence_begin_close(struct rma_window *common);
void fence_close(struct rma_window *common);

/* Whether the window needs no polling until this rank next uses it. */
bool fence_is_idle(struct window *window);
