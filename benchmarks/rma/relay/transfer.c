#include "rma/relay/transfer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "runtime/library.h"

/* Several short transfers fit in a staging pool, and in an origin's credit. */
enum { SHORT_BYTES = 1 * MIB, LONG_BYTES = 16 * MIB };

static int64_t tag_of(const struct relay *relay, int slot, int node_rank, bool to_origin)
{
    return WIRE_TAG + 1 + 2 * ((int64_t)slot * relay->max_node_workers + node_rank) + to_origin;
}

bool transfer_has_tags(const struct relay *relay, int slot)
{
    return tag_of(relay, slot, relay->max_node_workers - 1, true) <= library_largest_tag();
}

/* The messages of one transfer that are in flight. */
struct countdown {
    size_t left;
    requests_callback_fn *callback;
    void *argument;
};

static void count_down(void *state)
{
    struct countdown *countdown = state;
    if (--countdown->left > 0)
        return;
    countdown->callback(countdown->argument);
    free(countdown);
}

/* How the two ends hold the bytes that travel. A staging buffer has no gaps. */
static struct rma_shape shape_of(const struct wire_bulk *bulk)
{
    struct rma_shape shape = bulk->origin_staged ? shape_packed_origin(bulk->shape) : bulk->shape;
    return shape_simplest(bulk->target_staged ? shape_packed_target(shape) : shape);
}

/* The library copies an eager message at its receiver, which `assisted` is meant to avoid. */
static bool suits_eager(const struct relay *relay, const struct wire_bulk *bulk)
{
    return relay->eager && shape_of(bulk).segment_bytes == shape_bytes(&bulk->shape);
}

/* From some size on, a message for each segment costs less than a datatype. A library that has only
 * short eager messages also packs datatypes in short fragments. */
static bool has_lone_segments(const struct relay *relay, const struct wire_bulk *bulk)
{
    return shape_of(bulk).segment_bytes >= (relay->eager ? 256 * KIB : 16 * KIB);
}

/* Some of these messages are short enough that the library may send them with no handshake. */
static bool has_short_messages(const struct relay *relay, const struct wire_bulk *bulk)
{
    return has_lone_segments(relay, bulk) && shape_of(bulk).segment_bytes <= WIRE_BODY_BYTES;
}

size_t transfer_limit_bytes(const struct relay *relay, const struct wire_bulk *whole)
{
    bool is_buffered = whole->origin_staged || whole->target_staged || suits_eager(relay, whole) ||
                       has_short_messages(relay, whole);
    return is_buffered ? SHORT_BYTES : LONG_BYTES;
}

/* A part of a strided operation can be one long segment. */
bool transfer_is_eager(const struct relay *relay, const struct wire_bulk *bulk)
{
    return suits_eager(relay, bulk) && shape_bytes(&bulk->shape) <= SHORT_BYTES;
}

bool transfer_may_run_ahead(const struct relay *relay, const struct wire_bulk *bulk)
{
    return transfer_is_eager(relay, bulk) || has_short_messages(relay, bulk);
}

static size_t message_limit_bytes(const struct relay *relay, const struct wire_bulk *bulk)
{
    if (!bulk || transfer_is_eager(relay, bulk))
        return WIRE_BODY_BYTES;
    return has_lone_segments(relay, bulk) ? shape_of(bulk).segment_bytes : LONG_BYTES;
}

void transfer_start(struct window *window, struct transfer transfer, requests_callback_fn *callback,
                    void *argument)
{
    struct relay *relay = window->relay;
    bool to_origin = !transfer.bulk || transfer.bulk->kind == RMA_GET;
    int node_rank = relay_location(relay, transfer.header->target).node_rank;
    int tag = (int)tag_of(relay, window->slot, node_rank, to_origin);
    enum rma_element element = transfer.bulk && transfer.bulk->in_words ? RMA_WORDS : RMA_BYTES;
    struct rma_shape shape =
        transfer.bulk ? shape_of(transfer.bulk) : shape_contiguous(transfer.header->reply_bytes);
    size_t limit_bytes = message_limit_bytes(relay, transfer.bulk);
    size_t messages = shape_part_count(&shape, limit_bytes);
    struct countdown *countdown = memory_new(1, sizeof *countdown);
    *countdown = (struct countdown){messages, callback, argument};

    for (size_t i = 0; i < messages; i++) {
        struct shape_part part = shape_part(&shape, limit_bytes, i);
        char *address = transfer.address +
                        (transfer.at_origin ? part.origin_offset_bytes : part.target_offset_bytes);
        struct rma_data data = datatypes_strided(
            &relay->datatypes, element, &part.shape,
            transfer.at_origin ? part.shape.origin_stride_bytes : part.shape.target_stride_bytes);
        MPI_Request *request = requests_add(&relay->requests, count_down, countdown);
        if (to_origin == transfer.at_origin)
            MPI_Irecv(address, data.count, data.type, transfer.partner, tag, relay->comm, request);
        else
            MPI_Isend(address, data.count, data.type, transfer.partner, tag, relay->comm, request);
    }
}
