/* Where operations enter the relay. These are the hooks of the same names in rma/backend.h. */
#pragma once

#include "rma/relay/relay.h"

void issue_move(struct rma_window *common, enum rma_kind kind, void *origin, size_t size_bytes,
                int target, size_t offset_bytes, struct rma_handle *handle);
void issue_atomic(struct rma_window *common, enum rma_kind kind, struct rma_atomic *origin,
                  int target, size_t offset_bytes);
void issue_move_strided(struct rma_window *common, enum rma_kind kind, void *origin,
                        const struct rma_shape *shape, int target, size_t offset_bytes,
                        struct rma_handle *handle);
