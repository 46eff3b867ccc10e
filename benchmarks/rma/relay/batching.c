#include "rma/relay/batching.h"

#include "base/memory.h"
#include "rma/relay/engine.h"
#include "rma/relay/outbox.h"
#include "rma/relay/server.h"
#include "rma/relay/transfer.h"

enum {
    /* For all the batches of a window. Each grows with its contents, so idle peers cost nothing. */
    BUDGET_BYTES = 4 * MIB,
    FIRST_CAPACITY_BYTES = 512,
    GROWTH = 8,
    /* Up to this size a message of its own costs more than sending the data early can save. */
    PIGGYBACK_BYTES = 4 * KIB,
};

static void seal(struct window *window, struct peer *peer)
{
    struct batch *batch = peer->open;
    if (!batch)
        return;
    peer->open = NULL;
    batch_charge(batch, batch->header.reply_bytes);
    outbox_add(window, batch);
}

void batching_seal_all(struct window *window)
{
    for (int i = 0; i < window->touched.count; i++)
        seal(window, window_peer(window, window->touched.at[i]));
}

static bool piggybacks(const struct window *window, const struct batch *batch)
{
    return window->design.sync == RMA_FUSED &&
           batch->header.body_bytes + batch->header.reply_bytes <= PIGGYBACK_BYTES;
}

void batching_push(struct rma_window *common)
{
    struct window *window = (struct window *)common;
    for (int i = 0; !window->deferring && i < window->touched.count; i++) {
        struct peer *peer = window_peer(window, window->touched.at[i]);
        if (peer->open && !piggybacks(window, peer->open))
            seal(window, peer);
    }
}

void batching_confirm(struct window *window, int target)
{
    struct peer *peer = window_peer(window, target);
    bool needs_ack = peer->last_write > peer->last_ack_request;
    if (!peer->open && needs_ack)
        peer->open = batch_create(window, target, 0);
    if (peer->open)
        peer->open->header.wants_ack = needs_ack || peer->open->writes;
    seal(window, peer);
}

void batching_unlock(struct window *window, int target)
{
    struct peer *peer = window_peer(window, target);
    if (!peer->open && peer->lock_due != RMA_UNLOCKED) {
        peer->lock_due = RMA_UNLOCKED;
        return;
    }
    if (!peer->open)
        peer->open = batch_create(window, target, 0);
    peer->open->header.unlocks = peer->open->writes = true;
}

void batching_close(struct window *window, int target)
{
    struct peer *peer = window_peer(window, target);
    bool has_data = peer->open != NULL;
    struct batch *batch = has_data ? peer->open : batch_create(window, target, 0);
    batch->header.closes = true;
    batch->header.count = peer->sealed - peer->epoch_start + has_data;
    if (has_data)
        seal(window, peer);
    else
        outbox_notify(window, batch);
}

static bool is_half_empty(void *window)
{
    return ((struct window *)window)->batch_bytes <= BUDGET_BYTES / 2;
}

static void keep_to_budget(struct window *window)
{
    if (window->batch_bytes < BUDGET_BYTES)
        return;
    bool was_deferring = window->deferring;
    window->deferring = false;
    batching_seal_all(window);
    engine_wait(window->relay, is_half_empty, window);
    window->deferring = was_deferring;
}

/* Makes room for a record in the peer's open batch, unless that is as large as a batch may be. */
static bool grow(struct peer *peer, size_t record_bytes)
{
    struct batch *batch = peer->open;
    size_t needed_bytes = batch->header.body_bytes + record_bytes;
    if (needed_bytes <= batch->capacity_bytes || needed_bytes > WIRE_BODY_BYTES)
        return false;
    size_t capacity_bytes = MIN(MAX(batch->capacity_bytes * GROWTH, needed_bytes), WIRE_BODY_BYTES);
    batch_charge(batch, capacity_bytes - batch->capacity_bytes);
    batch->capacity_bytes = capacity_bytes;
    peer->open = memory_resize(batch, 1, sizeof *batch + capacity_bytes);
    return true;
}

/* A record that is to go alone gets a batch with no room for another. */
static void start_small(struct window *window, int target, struct wire_record record, bool alone)
{
    keep_to_budget(window);
    struct peer *peer = window_peer(window, target);
    size_t record_bytes = wire_record_bytes(record);
    if (peer->open && !alone &&
        (batching_append(peer->open, record) ||
         (grow(peer, record_bytes) && batching_append(peer->open, record))))
        return;
    seal(window, peer);
    peer->open = batch_create(window, target, MAX(record_bytes, alone ? 0 : FIRST_CAPACITY_BYTES));
    batching_append(peer->open, record);
    if (alone && !piggybacks(window, peer->open))
        seal(window, peer);
}

static void start_bulk(struct window *window, int target, char *origin, struct wire_bulk whole)
{
    whole.in_words = datatypes_bits(&whole.shape, origin, whole.offset_bytes) % WIRE_WORD == 0;
    size_t limit_bytes = transfer_limit_bytes(window->relay, &whole);
    size_t parts = shape_part_count(&whole.shape, limit_bytes);
    for (size_t i = 0; i < parts; i++) {
        keep_to_budget(window);
        struct shape_part part = shape_part(&whole.shape, limit_bytes, i);
        struct wire_bulk bulk = whole;
        bulk.shape = part.shape;
        bulk.offset_bytes += part.target_offset_bytes;

        struct batch *batch = batch_create(window, target, sizeof bulk);
        memcpy(batch->body, &bulk, sizeof bulk);
        batch->header.bulk = true;
        batch->header.body_bytes = sizeof bulk;
        batch->writes = bulk.kind != RMA_GET;
        batch->origin = origin + part.origin_offset_bytes;
        outbox_add(window, batch);
    }
}

/* A batch that needs a handshake holds up the later ones, and with them their own handshakes. So
 * where payloads cross, a long write becomes one too. */
static bool fits_record(struct window *window, int target, enum rma_kind kind,
                        const struct rma_shape *shape)
{
    bool may_be_long =
        kind != RMA_GET && (window->relay->eager || window_peer(window, target)->heard_epoch == 0);
    return shape_bytes(shape) <= (may_be_long ? WIRE_INLINE_LONG_BYTES : WIRE_INLINE_BYTES);
}

/* The design is RMA_PACKED or RMA_ASSISTED; for a contiguous shape, either. */
static void start_whole(struct window *window, int target, char *origin, struct wire_bulk bulk,
                        int design, bool alone)
{
    const struct rma_shape *shape = &bulk.shape;
    bool strided = shape_segments(shape) > 1, packs = design == RMA_PACKED;
    if (fits_record(window, target, bulk.kind, shape) && (packs || !strided)) {
        struct wire_record record = {
            bulk.kind, bulk.offset_bytes, shape_bytes(shape), strided ? shape : NULL, origin, NULL};
        start_small(window, target, record, alone);
        return;
    }
    bulk.origin_staged = packs && !shape_is_dense(shape, shape->origin_stride_bytes);
    /* No receive can add, so an accumulate is always staged at its target. */
    bulk.target_staged = bulk.kind == RMA_ACCUMULATE ||
                         (packs && !shape_is_dense(shape, shape->target_stride_bytes));
    start_bulk(window, target, origin, bulk);
}

static void start_segments(struct window *window, int target, char *origin, struct wire_bulk whole)
{
    size_t segment_bytes = whole.shape.segment_bytes;
    size_t segments = shape_segments(&whole.shape);
    for (size_t i = 0; i < segments; i++) {
        struct shape_part part = shape_part(&whole.shape, segment_bytes, i);
        struct wire_bulk segment = {.shape = part.shape,
                                    .offset_bytes = whole.offset_bytes + part.target_offset_bytes,
                                    .kind = whole.kind};
        start_whole(window, target, origin + part.origin_offset_bytes, segment, RMA_PACKED, true);
    }
}

static int strided_design(struct window *window, int target, enum rma_kind kind,
                          const struct rma_shape *shape)
{
    int design = window->design.strided;
    if (shape_segments(shape) == 1 || design == RMA_CONTIGUOUS)
        return RMA_PACKED;
    if (design != RMA_AUTO)
        return design;
    if (fits_record(window, target, kind, shape)) /* one message, where the others need more */
        return RMA_PACKED;
    int size_class = 0;
    while (size_class < CROSSOVER_CLASSES - 1 && shape->segment_bytes >= (size_t)(WIRE_WORD * 3 / 2)
                                                                             << size_class)
        size_class++;
    const struct crossover *table = window->relay->crossover;
    bool is_long = shape_bytes(shape) >= CROSSOVER_LONG_BYTES;
    return (is_long ? table->best_long : table->best_short)[size_class];
}

void batching_start(struct window *window, enum rma_kind kind, char *origin,
                    const struct rma_shape *shape, int target, size_t offset_bytes)
{
    struct wire_bulk whole = {.shape = *shape, .offset_bytes = offset_bytes, .kind = kind};
    int design = strided_design(window, target, kind, shape);
    /* The acknowledgement that lets this operation leave may have come since the last wait. */
    if (window_peer(window, target)->backlogged && !window->deferring)
        server_poll_without_claims(window->relay);
    if (design == RMA_SEGMENTS)
        start_segments(window, target, origin, whole);
    else
        start_whole(window, target, origin, whole, design,
                    window->design.aggregate != RMA_AGGREGATE_ON);
}
