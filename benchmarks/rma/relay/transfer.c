#include "rma/relay/transfer.h"

static int64_t tag_of(const struct relay *relay, int slot, int node_rank, bool to_origin)
{
    return WIRE_TAG + 1 + 2 * ((int64_t)slot * relay->max_node_workers + node_rank) + to_origin;
}

bool transfer_has_tags(const struct relay *relay, int slot)
{
    int *highest, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest, &found);
    return tag_of(relay, slot, relay->max_node_workers - 1, true) <= *highest;
}

/* This end of a bulk transfer. A staging buffer has no gaps. */
static struct rma_data describe(struct relay *relay, const struct wire_bulk *bulk, bool at_origin)
{
    bool staged = at_origin ? bulk->origin_staged : bulk->target_staged;
    struct rma_shape shape = staged ? shape_contiguous(shape_bytes(&bulk->shape)) : bulk->shape;
    return datatypes_strided(&relay->datatypes, bulk->in_words ? RMA_WORDS : RMA_BYTES, &shape,
                             at_origin ? shape.origin_stride_bytes : shape.target_stride_bytes);
}

void transfer_start(struct window *window, struct transfer transfer, requests_callback_fn *callback,
                    void *argument)
{
    struct relay *relay = window->relay;
    struct rma_data data = {MPI_BYTE, (int)transfer.header->reply_bytes};
    if (transfer.bulk)
        data = describe(relay, transfer.bulk, transfer.at_origin);
    bool to_origin = !transfer.bulk || transfer.bulk->kind == RMA_GET;
    int node_rank = relay->locations[transfer.header->target].node_rank;
    int tag = (int)tag_of(relay, window->slot, node_rank, to_origin);
    MPI_Request *request = requests_add(&relay->requests, callback, argument);
    if (to_origin == transfer.at_origin)
        MPI_Irecv(transfer.address, data.count, data.type, transfer.partner, tag, relay->comm,
                  request);
    else
        MPI_Isend(transfer.address, data.count, data.type, transfer.partner, tag, relay->comm,
                  request);
}
