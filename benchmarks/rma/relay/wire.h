/* The messages between nodes.
 *
 * An origin sends batches. A batch holds either many small records, their data included, or one
 * bulk descriptor. It is followed by at most one transfer: the bulk payload, or one reply to all of
 * its small gets. Ranks are those of the workers, but for `server`. */
#pragma once

#include "rma/relay/shape.h"

enum {
    WIRE_TAG = 0,                 /* of every header; transfers have higher tags */
    WIRE_BODY_BYTES = 32 * KIB,   /* the most in a batch's records, and in its reply */
    WIRE_INLINE_BYTES = 16 * KIB, /* the largest operation that becomes a record */
};

enum wire_type {
    WIRE_BATCH,
    WIRE_PULL, /* the server that claimed an offered batch asks for its transfer */
    WIRE_ACK,  /* every batch up to `number` is applied */
};

struct wire_header {
    uint8_t type;
    bool bulk;      /* the body is a struct wire_bulk */
    bool wants_ack; /* the server is to acknowledge it */
    bool closes;    /* the origin's last message in this epoch */
    int32_t slot;   /* names the window */
    int32_t origin, target;
    int32_t server; /* the sender of a pull or an acknowledgement, as a rank of the world */
    uint32_t body_bytes, reply_bytes;
    uint64_t epoch;
    uint64_t number;      /* from 1 for each origin and target; 0 for a bare closing notification */
    uint64_t credit_used; /* by the pair's batches so far; an acknowledgement returns it */
    uint64_t count; /* closing: the batches of this epoch. WIRE_ACK: the requests it answers */
};

struct wire_message {
    struct wire_header header;
    char body[];
};

struct wire_bulk {
    struct rma_shape shape;
    size_t offset_bytes;
    enum rma_kind kind;
    bool origin_staged, target_staged; /* that end goes through a packed buffer */
    bool in_words; /* both ends are aligned: some libraries pack bytes one by one */
};

/* A record is one word (offset, size, whether strided, kind), then the shape if it is strided, then
 * the data padded to whole words or, for a get, the address where the origin wants it. */
enum { WIRE_WORD = 8, WIRE_STRIDED = 4, WIRE_SIZE_SHIFT = 3, WIRE_OFFSET_SHIFT = 20 };
#define WIRE_WINDOW_BYTES_MAX (UINT64_MAX >> WIRE_OFFSET_SHIFT)

struct wire_record {
    enum rma_kind kind;
    size_t offset_bytes, size_bytes;
    const struct rma_shape *shape; /* NULL if contiguous */
    char *data;
};

static inline size_t wire_record_bytes(struct wire_record record)
{
    size_t padded_bytes = (record.size_bytes + WIRE_WORD - 1) / WIRE_WORD * WIRE_WORD;
    return WIRE_WORD + (record.shape ? sizeof *record.shape : 0) +
           (record.kind == RMA_GET ? WIRE_WORD : padded_bytes);
}

/* Here `data` is the origin's memory. */
static inline void wire_write(char *at, struct wire_record record)
{
    uint64_t word = record.offset_bytes << WIRE_OFFSET_SHIFT |
                    record.size_bytes << WIRE_SIZE_SHIFT | (record.shape ? WIRE_STRIDED : 0) |
                    record.kind;
    memcpy(at, &word, WIRE_WORD);
    at += WIRE_WORD;
    if (record.shape) {
        memcpy(at, record.shape, sizeof *record.shape);
        at += sizeof *record.shape;
    }
    if (record.kind == RMA_GET) {
        memcpy(at, (const void *)&record.data, sizeof record.data);
    } else if (record.shape) {
        struct rma_shape packing = shape_packed_target(*record.shape);
        shape_move(RMA_PUT, &packing, record.data, at);
    } else {
        shape_copy(at, record.data, record.size_bytes);
    }
}

/* Now `data` is the packed data in the message or, for a get, the origin's address. */
static inline struct wire_record wire_read(char *at)
{
    uint64_t word;
    memcpy(&word, at, WIRE_WORD);
    struct wire_record record = {
        .kind = (enum rma_kind)(word % WIRE_STRIDED),
        .offset_bytes = word >> WIRE_OFFSET_SHIFT,
        .size_bytes = word % (1U << WIRE_OFFSET_SHIFT) >> WIRE_SIZE_SHIFT,
        .data = at + WIRE_WORD,
    };
    if (word & WIRE_STRIDED) {
        record.shape = (const void *)record.data;
        record.data += sizeof *record.shape;
    }
    if (record.kind == RMA_GET)
        memcpy((void *)&record.data, record.data, sizeof(void *));
    return record;
}

static inline struct rma_shape wire_shape(struct wire_record record)
{
    return record.shape ? *record.shape : shape_contiguous(record.size_bytes);
}
