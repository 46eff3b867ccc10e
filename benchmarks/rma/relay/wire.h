/* The messages between nodes.
 *
 * An origin sends batches. A batch holds either many small records, their data included, or one
 * bulk descriptor. It is followed by at most one transfer: the bulk payload, in one or more
 * messages, or one reply to all of its small gets and atomics. Ranks are those of the workers, but
 * for `server`. */
#pragma once

#include "rma/shape.h"

enum {
    WIRE_TAG = 0, /* of every header; transfers have higher tags */
    /* The most in a batch's records, in its reply, and in an eager message of a payload. With the
     * headers it is within Open MPI's eager limit over TCP. */
    WIRE_BODY_BYTES = 63 * KIB,
    /* The largest operations that become records. Only writes may be long: that saves a
     * message. */
    WIRE_INLINE_BYTES = 16 * KIB,
    WIRE_INLINE_LONG_BYTES = 60 * KIB,
};

enum wire_type {
    WIRE_BATCH,
    WIRE_PULL, /* the server that claimed an offered batch asks for its transfer */
    WIRE_ACK,  /* every batch up to `number` is applied; with 0, it only returns credit */
};

struct wire_header {
    uint8_t type;
    bool bulk;         /* the body is a struct wire_bulk */
    bool wants_ack;    /* the server is to acknowledge it */
    bool wants_credit; /* the server is to answer as soon as it begins */
    bool closes;       /* the origin's last message in this epoch */
    int16_t slot;      /* names the window */
    int32_t origin, target;
    int32_t server; /* the sender of a pull or an acknowledgement, as a rank of the world */
    uint32_t body_bytes, reply_bytes;
    uint8_t locks; /* an enum rma_lock: the batch cannot begin until it has that lock */
    bool unlocks;  /* the origin's last batch under its lock */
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

/* The data of an atomic's record. Its reply is one word. */
struct wire_atomic {
    uint64_t operand, compare;
    uint64_t *fetched; /* at the origin */
};

/* A record is one word (offset, size, two flags, kind), then the shape if it is strided, then the
 * data padded to whole words or, for a get, the address where the origin wants it. A get whose data
 * goes right after that of the batch's previous get has no address: its `data` is NULL.
 *
 * A gather is a get of single words that lie in a row at the origin, but not at the target. Its
 * offset is that of the first. It ends with a gap for each further word, padded to whole words. */
typedef int16_t wire_gap; /* from the previous word, in words */
enum {
    WIRE_WORD = 8,
    WIRE_GATHER = 7, /* in place of the kind, all of whose bits it sets */
    WIRE_STRIDED = 8,
    WIRE_FOLLOWS = 16,
    WIRE_SIZE_SHIFT = 5,
    WIRE_OFFSET_SHIFT = 21
};
#define WIRE_WINDOW_BYTES_MAX (UINT64_MAX >> WIRE_OFFSET_SHIFT)

struct wire_record {
    enum rma_kind kind;
    size_t offset_bytes, size_bytes;
    const struct rma_shape *shape; /* NULL if contiguous */
    char *data;
    const wire_gap *gaps; /* NULL unless it was read from a gather */
};

static inline size_t wire_padded(size_t size_bytes)
{
    return ROUND_UP(size_bytes, WIRE_WORD);
}

static inline size_t wire_record_bytes(struct wire_record record)
{
    size_t address_bytes = record.data ? WIRE_WORD : 0;
    size_t gaps = record.gaps ? record.size_bytes / WIRE_WORD - 1 : 0;
    return WIRE_WORD + (record.shape ? sizeof *record.shape : 0) +
           wire_padded(gaps * sizeof(wire_gap)) +
           (record.kind == RMA_GET ? address_bytes : wire_padded(record.size_bytes));
}

/* Here `data` is the origin's memory. */
static inline void wire_write(char *at, struct wire_record record)
{
    uint64_t word = record.offset_bytes << WIRE_OFFSET_SHIFT |
                    record.size_bytes << WIRE_SIZE_SHIFT | (record.shape ? WIRE_STRIDED : 0) |
                    (record.data ? 0 : WIRE_FOLLOWS) | record.kind;
    memcpy(at, &word, WIRE_WORD);
    at += WIRE_WORD;
    if (record.shape) {
        memcpy(at, record.shape, sizeof *record.shape);
        at += sizeof *record.shape;
    }
    if (record.kind == RMA_GET) {
        if (record.data)
            memcpy(at, (const void *)&record.data, sizeof record.data);
    } else if (record.shape) {
        struct rma_shape packing = shape_packed_target(*record.shape);
        shape_move(RMA_PUT, &packing, record.data, at);
    } else {
        shape_copy(at, record.data, record.size_bytes);
    }
}

/* Makes a gather, or a get of one word, into a gather that is longer by size_bytes. */
static inline void wire_lengthen(char *at, size_t size_bytes)
{
    uint64_t word;
    memcpy(&word, at, WIRE_WORD);
    word = (word + (size_bytes << WIRE_SIZE_SHIFT)) | WIRE_GATHER;
    memcpy(at, &word, WIRE_WORD);
}

/* Now `data` is the packed data in the message or, for a get, the origin's address. */
static inline struct wire_record wire_read(char *at)
{
    uint64_t word;
    memcpy(&word, at, WIRE_WORD);
    bool gathers = word % WIRE_STRIDED == WIRE_GATHER;
    struct wire_record record = {
        .kind = gathers ? RMA_GET : (enum rma_kind)(word % WIRE_STRIDED),
        .offset_bytes = word >> WIRE_OFFSET_SHIFT,
        .size_bytes = word % (1U << WIRE_OFFSET_SHIFT) >> WIRE_SIZE_SHIFT,
        .data = at + WIRE_WORD,
    };
    if (word & WIRE_STRIDED) {
        record.shape = (const void *)record.data;
        record.data += sizeof *record.shape;
    }
    if (gathers)
        record.gaps = (const void *)(record.data + (word & WIRE_FOLLOWS ? 0 : WIRE_WORD));
    if (record.kind == RMA_GET && word & WIRE_FOLLOWS)
        record.data = NULL;
    else if (record.kind == RMA_GET)
        memcpy((void *)&record.data, record.data, sizeof(void *));
    return record;
}

/* Of a record that wire_read gave. */
static inline struct wire_atomic wire_atomic(struct wire_record record)
{
    struct wire_atomic atomic;
    memcpy(&atomic, record.data, sizeof atomic);
    return atomic;
}

/* Copies the words of a gather from the target's window. */
static inline void wire_gather(struct wire_record record, const char *base, char *reply)
{
    const char *word = base + record.offset_bytes;
    memcpy(reply, word, WIRE_WORD);
    for (size_t i = 1; i < record.size_bytes / WIRE_WORD; i++) {
        word += (ptrdiff_t)record.gaps[i - 1] * WIRE_WORD;
        memcpy(reply + i * WIRE_WORD, word, WIRE_WORD);
    }
}

static inline struct rma_shape wire_shape(struct wire_record record)
{
    return record.shape ? *record.shape : shape_contiguous(record.size_bytes);
}
