#include "rma/relay/copies.h"

#include "rma/relay/atomics.h"

enum {
    QUEUE_LENGTH = 1024,
    /* Handing over a smaller copy costs about as much as making it. */
    LARGE_BYTES = 32 * KIB,
    /* A piece is short enough to poll the network between two, and to end soon after its owner
     * starts to wait. Long copies get longer pieces, which memcpy streams better. */
    PIECE_BYTES_MIN = 128 * KIB,
    PIECE_BYTES_MAX = 1 * MIB,
    PIECES_WANTED = 64,
    PRIVATE = -1, /* as a slot: only the owner's process can reach the memory */
    PACKING = -1, /* as a target */
};

/* Memory that every rank of the node can find. */
struct address {
    int slot;
    size_t offset_bytes; /* in that window's shared memory */
};

struct copy {
    struct rma_shape shape;
    enum rma_kind kind;
    int target;
    size_t offset_bytes; /* in the target's window; for packing, in the shared memory */
    struct address shared_origin;
    uint64_t epoch;
    size_t piece_bytes, pieces;
    size_t taken; /* under the lock */
    _Atomic size_t done;

    /* Meaningful only to the owner. */
    char *origin;
    bool *packed;
    uint64_t sequence;
    bool retired;
};

/* A ring. The owner adds at `end` without the lock, and reuses only what is before `first`. */
struct copy_queue {
    alignas(RELAY_LINE_BYTES) _Atomic size_t end;
    _Atomic size_t first; /* with a piece left to take; written under the lock */
    atomic_bool locked, held;
    alignas(RELAY_LINE_BYTES) struct copy ring[QUEUE_LENGTH];
};

const size_t copies_queue_bytes = sizeof(struct copy_queue);

static bool try_lock(atomic_bool *lock)
{
    return !atomic_load_explicit(lock, memory_order_relaxed) &&
           !atomic_exchange_explicit(lock, true, memory_order_acquire);
}

static void unlock(atomic_bool *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}

void copies_apply(const struct relay *relay, const struct node_peer *owner, enum rma_kind kind,
                  const struct rma_shape *shape, char *origin, size_t offset_bytes)
{
    if (rma_kind_is_atomic(kind)) {
        atomics_apply(kind, (struct rma_atomic *)origin, owner->base + offset_bytes);
        return;
    }
    while (kind == RMA_ACCUMULATE && !try_lock(&owner->control->accumulating))
        team_relax(relay->world);
    shape_move(kind, shape, origin, owner->base + offset_bytes);
    if (kind == RMA_ACCUMULATE)
        unlock(&owner->control->accumulating);
}

static size_t end_of(const struct copy_queue *queue)
{
    /* Pairs with the release in enqueue: the entries before the end are written. */
    return atomic_load_explicit(&queue->end, memory_order_acquire);
}

static struct address address_of(const struct relay *relay, const char *pointer)
{
    for (int slot = 0; slot < relay->slots; slot++) {
        const struct window *window = relay->windows[slot];
        size_t offset_bytes = window ? (uintptr_t)pointer - (uintptr_t)window->shared.base : 0;
        if (window && offset_bytes < window->shared.size_bytes)
            return (struct address){slot, offset_bytes};
    }
    return (struct address){.slot = PRIVATE};
}

/* Whether somebody else could run a copy from this memory while its owner computes. */
static bool has_helper(const struct relay *relay, const char *origin)
{
    if (!relay->strategy->queues_copies)
        return false;
    return relay->strategy->threaded ||
           (relay->world->node_size > 1 && address_of(relay, origin).slot != PRIVATE);
}

bool copies_have_room(void *state)
{
    const struct window *window = state;
    return end_of(window->own->copies) - window->oldest_copy < QUEUE_LENGTH;
}

static void enqueue(struct window *window, const struct copy *wanted)
{
    struct copy_queue *queue = window->own->copies;
    size_t end = end_of(queue);
    struct copy *copy = memcpy(&queue->ring[end % QUEUE_LENGTH], wanted, sizeof *wanted);
    size_t share_bytes = shape_bytes(&copy->shape) / PIECES_WANTED;
    copy->piece_bytes =
        MIN(share_bytes / PIECE_BYTES_MIN + 1, PIECE_BYTES_MAX / PIECE_BYTES_MIN) * PIECE_BYTES_MIN;
    copy->pieces = shape_part_count(&copy->shape, copy->piece_bytes);
    copy->shared_origin = address_of(window->relay, copy->origin);
    copy->epoch = window->epoch;
    atomic_store_explicit(&queue->end, end + 1, memory_order_release);
}

/* Whether the schedule wants the network started before the large copies. */
static bool is_scheduled(const struct window *window)
{
    return !rma_sync_is_passive(window->design.sync) &&
           window->design.schedule != RMA_ISSUE_ORDER && window->relay->world->nodes > 1;
}

bool copies_start(struct window *window, enum rma_kind kind, char *origin,
                  const struct rma_shape *shape, int target, size_t offset_bytes)
{
    const struct node_peer *owner = window_node_peer(window, target);
    struct peer *peer = window_peer(window, target);
    if (!peer->direct && node_peer_has_opened(owner, window->epoch))
        peer->direct = owner->base;
    bool later = shape_bytes(shape) >= LARGE_BYTES &&
                 (is_scheduled(window) || has_helper(window->relay, origin));
    if (peer->direct && !later) {
        copies_apply(window->relay, owner, kind, shape, origin, offset_bytes);
        return true;
    }
    if (!copies_have_room(window))
        return false;
    peer->incomplete++;
    window->incomplete++;
    enqueue(window, &(struct copy){.shape = *shape,
                                   .kind = kind,
                                   .target = target,
                                   .offset_bytes = offset_bytes,
                                   .origin = origin,
                                   .sequence = ++window->last_sequence});
    return true;
}

bool copies_can_pack(const struct relay *relay)
{
    return relay->strategy->queues_copies && relay->world->nodes > 1;
}

bool copies_queue_packing(struct window *window, char *origin, const struct rma_shape *shape,
                          char *buffer, bool *packed)
{
    if (shape_bytes(shape) < LARGE_BYTES || !has_helper(window->relay, origin) ||
        !copies_have_room(window))
        return false;
    enqueue(window, &(struct copy){.shape = shape_packed_target(*shape),
                                   .kind = RMA_PUT,
                                   .target = PACKING,
                                   .offset_bytes = (size_t)(buffer - window->shared.base),
                                   .origin = origin,
                                   .packed = packed});
    return true;
}

void copies_hold(struct window *window, bool held)
{
    atomic_store_explicit(&window->own->copies->held, held, memory_order_relaxed);
}

bool copies_are_pending(const struct node_peer *owner)
{
    return atomic_load_explicit(&owner->copies->first, memory_order_relaxed) !=
           end_of(owner->copies);
}

static bool can_run(const struct window *window, const struct copy_queue *queue,
                    const struct copy *copy)
{
    bool is_owner = window->own && queue == window->own->copies;
    if (copy->taken == copy->pieces || (copy->shared_origin.slot == PRIVATE && !is_owner))
        return false;
    return copy->target == PACKING ||
           (!atomic_load_explicit(&queue->held, memory_order_relaxed) &&
            node_peer_has_opened(window_node_peer(window, copy->target), copy->epoch));
}

/* The first copy that can run: one for a late target must not hold up those behind it. */
static struct copy *take_piece(const struct window *window, struct copy_queue *queue, size_t *piece)
{
    if (!try_lock(&queue->locked))
        return NULL;
    size_t first = atomic_load_explicit(&queue->first, memory_order_relaxed), end = end_of(queue);
    struct copy *found = NULL;
    for (size_t i = first; i < end && !found; i++)
        if (can_run(window, queue, &queue->ring[i % QUEUE_LENGTH]))
            found = &queue->ring[i % QUEUE_LENGTH];
    if (found)
        *piece = found->taken++;
    while (first < end &&
           queue->ring[first % QUEUE_LENGTH].taken == queue->ring[first % QUEUE_LENGTH].pieces)
        first++;
    /* Release: the owner reuses an entry only after we have read it. */
    atomic_store_explicit(&queue->first, first, memory_order_release);
    unlock(&queue->locked);
    return found;
}

static size_t run_piece(const struct window *window, struct copy *copy, size_t piece)
{
    struct shape_part part = shape_part(&copy->shape, copy->piece_bytes, piece);
    struct address from = copy->shared_origin;
    char *origin = from.slot == PRIVATE
                       ? copy->origin
                       : window->relay->windows[from.slot]->shared.base + from.offset_bytes;
    origin += part.origin_offset_bytes;
    size_t offset_bytes = copy->offset_bytes + part.target_offset_bytes;
    if (copy->target == PACKING)
        shape_move(RMA_PUT, &part.shape, origin, window->shared.base + offset_bytes);
    else
        copies_apply(window->relay, window_node_peer(window, copy->target), copy->kind, &part.shape,
                     origin, offset_bytes);
    /* Release: the owner that sees the count, and whoever it then tells, sees the data. */
    atomic_fetch_add_explicit(&copy->done, 1, memory_order_release);
    return shape_bytes(&part.shape);
}

bool copies_run(struct window *window, const struct node_peer *owner)
{
    size_t moved_bytes = 0;
    while (moved_bytes < PIECE_BYTES_MIN && copies_are_pending(owner)) {
        size_t piece;
        struct copy *copy = take_piece(window, owner->copies, &piece);
        if (!copy)
            break;
        moved_bytes += run_piece(window, copy, piece);
    }
    return moved_bytes > 0;
}

static bool retire(struct window *window, struct copy *copy)
{
    if (copy->retired || atomic_load_explicit(&copy->done, memory_order_acquire) < copy->pieces)
        return false;
    if (copy->target == PACKING) {
        *copy->packed = true;
    } else {
        window_peer(window, copy->target)->incomplete--;
        window->incomplete--;
    }
    return copy->retired = true;
}

bool copies_poll(struct window *window)
{
    struct copy_queue *queue = window->own->copies;
    size_t end = end_of(queue);
    if (window->oldest_copy == end)
        return false;
    bool busy = copies_run(window, window->own);
    for (size_t i = window->oldest_copy; i < end; i++)
        busy |= retire(window, &queue->ring[i % QUEUE_LENGTH]);
    size_t first = atomic_load_explicit(&queue->first, memory_order_acquire);
    while (window->oldest_copy < first && queue->ring[window->oldest_copy % QUEUE_LENGTH].retired)
        window->oldest_copy++;
    return busy;
}

bool copies_are_done(const struct window *window, struct selection selection)
{
    const struct copy_queue *queue = window->own->copies;
    for (size_t i = window->oldest_copy, end = end_of(queue); i < end; i++) {
        const struct copy *copy = &queue->ring[i % QUEUE_LENGTH];
        if (!copy->retired && copy->target != PACKING &&
            selection_has(selection, copy->sequence, copy->target))
            return false;
    }
    return true;
}
