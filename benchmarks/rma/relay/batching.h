/* Turns operations on other nodes into batches: aggregation, and the strided designs. A batch is
 * open while records are added to it. Sealing hands it to the outbox. */
#pragma once

#include "rma/relay/batch.h"

/* The fastest strided design for short and for long transfers, by the class of their segments.
 * Class c holds segments of about 8 << c bytes. */
enum { CROSSOVER_CLASSES = 15, CROSSOVER_LONG_BYTES = 192 * KIB };
struct crossover {
    bool measured;
    uint8_t best_short[CROSSOVER_CLASSES], best_long[CROSSOVER_CLASSES];
};

/* Adds a get of a few words to the batch's last record, if that is a gather or can become one. */
static inline bool batching_extend_gather(struct batch *batch, char *origin, size_t size_bytes,
                                          size_t offset_bytes)
{
    const size_t words_max = 8; /* for more, a record of their own is shorter */
    size_t words = size_bytes / WIRE_WORD, used_bytes = batch->gather_end_bytes;
    size_t end_bytes = used_bytes + words * sizeof(wire_gap);
    ptrdiff_t gap_bytes = (ptrdiff_t)(offset_bytes - batch->gathered_offset_bytes);
    wire_gap gap = (wire_gap)(gap_bytes / WIRE_WORD);
    if (origin != batch->after_last_get || wire_padded(used_bytes) != batch->header.body_bytes ||
        size_bytes % WIRE_WORD != 0 || words > words_max ||
        (ptrdiff_t)gap * WIRE_WORD != gap_bytes || wire_padded(end_bytes) > batch->capacity_bytes ||
        batch->header.reply_bytes + size_bytes > WIRE_BODY_BYTES)
        return false;
    wire_gap *gaps = (void *)(batch->body + used_bytes);
    for (size_t i = 0; i < words; i++)
        gaps[i] = (wire_gap)(i == 0 ? gap : 1);
    wire_lengthen(batch->body + batch->gather_start_bytes, size_bytes);
    batch->gather_end_bytes = end_bytes;
    batch->gathered_offset_bytes = offset_bytes + size_bytes - WIRE_WORD;
    batch->after_last_get = origin + size_bytes;
    batch->header.body_bytes = (uint32_t)wire_padded(end_bytes);
    batch->header.reply_bytes += (uint32_t)size_bytes;
    return true;
}

/* Adds a small operation to a batch, as a record of its own. False if it does not fit. */
static inline bool batching_append(struct batch *batch, struct wire_record record)
{
    char *origin = record.data;
    if (record.kind == RMA_GET && origin == batch->after_last_get)
        record.data = NULL;
    size_t used_bytes = batch->header.body_bytes;
    size_t body_bytes = used_bytes + wire_record_bytes(record);
    if (body_bytes > batch->capacity_bytes)
        return false;
    if (record.kind == RMA_GET || rma_kind_is_atomic(record.kind)) {
        size_t reply_bytes = record.kind == RMA_GET ? record.size_bytes : WIRE_WORD;
        if (batch->header.reply_bytes + reply_bytes > WIRE_BODY_BYTES)
            return false;
        batch->header.reply_bytes += (uint32_t)reply_bytes;
    } else {
        batch->writes = true;
    }
    if (record.kind == RMA_GET) {
        batch->after_last_get = origin + record.size_bytes;
        batch->gather_start_bytes = used_bytes;
        batch->gather_end_bytes = record.size_bytes == WIRE_WORD && !record.shape ? body_bytes : 0;
        batch->gathered_offset_bytes = record.offset_bytes;
    }
    batch->header.body_bytes = (uint32_t)body_bytes;
    wire_write(batch->body + used_bytes, record);
    return true;
}

/* Starts an operation on another node. Waits while the window's batches exceed their budget. */
void batching_start(struct window *window, enum rma_kind kind, char *origin,
                    const struct rma_shape *shape, int target, size_t offset_bytes);

/* Seals the open batch of every target. */
void batching_seal_all(struct window *window);

/* As rma_push: the same, except for batches that are deferred or wait for the closing message. */
void batching_push(struct rma_window *common);

/* Seals the batch for a target, and makes sure that all writes to it will be acknowledged. */
void batching_confirm(struct window *window, int target);

/* Makes the batch that a flush seals next give up the lock on a target, unless none took it. */
void batching_unlock(struct window *window, int target);

/* Tells a target how many batches this epoch had, on the open one if there is any. */
void batching_close(struct window *window, int target);
