#include "rma/relay/issue.h"

#include "rma/relay/batching.h"
#include "rma/relay/copies.h"
#include "rma/relay/engine.h"

/* Up to this size, dispatching an operation costs as much as copying it, so it has a fast path. */
enum { SMALL_BYTES = 4 * KIB };

static void add_to_handle(const struct window *window, int target, struct rma_handle *handle)
{
    if (!handle)
        return;
    handle->private[0] = window->last_sequence;
    handle->private[1] |= selection_bit(target);
}

static void start(struct window *window, enum rma_kind kind, char *origin,
                  const struct rma_shape *shape, int target, size_t offset_bytes,
                  struct rma_handle *handle)
{
    struct peer *peer = window_peer(window, target);
    if (!peer->touched) {
        peer->touched = true;
        window->touched.at[window->touched.count++] = target;
    }
    bool on_node = relay_is_on_node(window->relay, target);
    if (!on_node)
        batching_start(window, kind, origin, shape, target, offset_bytes);
    while (on_node && !copies_start(window, kind, origin, shape, target, offset_bytes)) {
        copies_hold(window, false);
        engine_wait(window->relay, copies_have_room, window);
    }
    add_to_handle(window, target, handle);
}

static inline bool append(struct batch *batch, enum rma_kind kind, char *origin, size_t size_bytes,
                          size_t offset_bytes)
{
    struct wire_record record = {kind, offset_bytes, size_bytes, NULL, origin, NULL};
    return (kind == RMA_GET && batching_extend_gather(batch, origin, size_bytes, offset_bytes)) ||
           batching_append(batch, record);
}

/* Out of line, so that the fast paths need no stack frame. */
__attribute__((noinline)) static void move_any(struct window *window, enum rma_kind kind,
                                               char *origin, size_t size_bytes, int target,
                                               size_t offset_bytes, struct rma_handle *handle)
{
    if (size_bytes == 0)
        return;
    struct peer *peer = window_peer(window, target);
    if (size_bytes <= SMALL_BYTES && peer->direct && kind != RMA_ACCUMULATE) {
        char *address = peer->direct + offset_bytes;
        shape_copy(kind == RMA_PUT ? address : origin, kind == RMA_PUT ? origin : address,
                   size_bytes);
    } else if (size_bytes <= SMALL_BYTES && peer->open &&
               append(peer->open, kind, origin, size_bytes, offset_bytes)) {
        add_to_handle(window, target, handle);
    } else {
        struct rma_shape shape = shape_contiguous(size_bytes);
        start(window, kind, origin, &shape, target, offset_bytes, handle);
    }
}

void issue_move(struct rma_window *common, enum rma_kind kind, void *origin, size_t size_bytes,
                int target, size_t offset_bytes, struct rma_handle *handle)
{
    struct window *window = (struct window *)common;
    /* Finding any other peer than the last one would need a call. */
    if (target != window->peers.recent_index) {
        move_any(window, kind, origin, size_bytes, target, offset_bytes, handle);
        return;
    }
    struct peer *peer = window->peers.recent;
    /* One word needs no call. A put needs no handle either: it is locally complete on return. */
    if (kind == RMA_PUT && size_bytes == WIRE_WORD) {
        if (peer->direct) {
            memcpy(peer->direct + offset_bytes, origin, WIRE_WORD);
            return;
        }
        if (peer->open && append(peer->open, RMA_PUT, origin, WIRE_WORD, offset_bytes))
            return;
    } else if (kind == RMA_GET && size_bytes == WIRE_WORD) {
        if (peer->direct) {
            memcpy(origin, peer->direct + offset_bytes, WIRE_WORD);
            return;
        }
        if (peer->open && batching_extend_gather(peer->open, origin, WIRE_WORD, offset_bytes)) {
            add_to_handle(window, target, handle);
            return;
        }
    }
    move_any(window, kind, origin, size_bytes, target, offset_bytes, handle);
}

void issue_atomic(struct rma_window *common, enum rma_kind kind, struct rma_atomic *origin,
                  int target, size_t offset_bytes)
{
    struct window *window = (struct window *)common;
    /* So small a record is copied into its batch before `start` returns. */
    struct wire_atomic sent = {origin->operand, origin->compare, &origin->fetched};
    bool on_node = relay_is_on_node(window->relay, target);
    struct rma_shape shape = shape_contiguous(on_node ? WIRE_WORD : sizeof sent);
    start(window, kind, on_node ? (char *)origin : (char *)&sent, &shape, target, offset_bytes,
          NULL);
}

void issue_move_strided(struct rma_window *common, enum rma_kind kind, void *origin,
                        const struct rma_shape *shape, int target, size_t offset_bytes,
                        struct rma_handle *handle)
{
    struct rma_shape simplest = shape_simplest(*shape);
    start((struct window *)common, kind, origin, &simplest, target, offset_bytes, handle);
}
