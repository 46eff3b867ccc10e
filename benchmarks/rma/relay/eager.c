#include "rma/relay/eager.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LONG_TAG = WIRE_TAG + 1 };

/* A send that is complete before its receive is posted needed no handshake. */
bool eager_probe(const struct relay *relay)
{
    const struct team *world = relay->world;
    const int size_bytes = sizeof(struct wire_header) + WIRE_BODY_BYTES;
    const int receiver = node_map_rank(&world->map, 1, 0);
    char *message = memory_new(size_bytes, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    bool eager = false;
    if (world->rank == 0) {
        MPI_Isend(message, size_bytes, MPI_BYTE, receiver, LONG_TAG, relay->comm, &request);
        team_round_trip(world, receiver, true, NULL, 0);
        eager = team_test(1, &request);
    } else if (world->rank == receiver) {
        team_round_trip(world, 0, false, NULL, 0);
    }
    team_broadcast(world, &eager, sizeof eager, 0);
    if (world->rank == receiver)
        MPI_Irecv(message, size_bytes, MPI_BYTE, 0, LONG_TAG, relay->comm, &request);
    team_wait(world, 1, &request);
    free(message);
    return eager;
}
