/* A lock on one target, at its origin: rule 8 of relay.h. These are hooks of rma/backend.h. */
#pragma once

#include "rma/relay/relay.h"

void lock_acquire(struct rma_window *common, int target, enum rma_lock lock);
void lock_release(struct rma_window *common, int target);
