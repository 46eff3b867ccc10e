/* Waiting for operations to complete. The first three are hooks of rma/backend.h. */
#pragma once

#include "rma/relay/relay.h"

void flush_wait(struct rma_window *common, struct rma_handle *handle);
void flush_target(struct rma_window *common, int target);
void flush_refresh(struct rma_window *common);

/* Makes sure that this rank's writes to other nodes will be acknowledged. */
void flush_request_acks(struct window *window);

/* Returns once this rank's operations on other nodes are applied. It works in an epoch too. */
void flush_network(struct window *window);

/* Forgets which targets were addressed, once everything for them is complete. */
void flush_forget_targets(struct window *window);
