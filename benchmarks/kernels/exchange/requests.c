#include "base/memory.h"
#include "kernels/exchange/private.h"
#include "runtime/bytes.h"

static MPI_Request *append(struct requests *requests)
{
    MEMORY_RESERVE(requests->items, requests->count, requests->capacity);
    return &requests->items[requests->count++];
}

void requests_send(struct requests *requests, const struct exchange_plan *plan, int tag,
                   const void *data, size_t size_bytes, int peer)
{
    struct bytes bytes = bytes_describe(size_bytes);
    MPI_Isend(data, bytes.count, bytes.type, peer, tag, plan->exchange->comm, append(requests));
    bytes_free(&bytes);
}

void requests_receive(struct requests *requests, const struct exchange_plan *plan, int tag,
                      void *data, size_t size_bytes, int peer)
{
    struct bytes bytes = bytes_describe(size_bytes);
    MPI_Irecv(data, bytes.count, bytes.type, peer, tag, plan->exchange->comm, append(requests));
    bytes_free(&bytes);
}

bool requests_test(struct requests *requests)
{
    return team_test_from(&requests->completed, requests->count, requests->items);
}

void requests_wait(struct requests *requests, const struct exchange *exchange)
{
    if (requests->count > 0)
        team_wait(exchange->team, requests->count, requests->items);
    requests->count = requests->completed = 0;
}
