#include "rma/relay/eager.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LONG_TAG = WIRE_TAG + 1, SHORT_TAG };

/* An empty message from each of the two to the other, of which the second is the answer. */
static void round_trip(const struct relay *relay, int partner, bool begins)
{
    for (int leg = 0; leg < 2; leg++) {
        MPI_Request request;
        if (begins == (leg == 0))
            MPI_Isend(NULL, 0, MPI_BYTE, partner, SHORT_TAG, relay->comm, &request);
        else
            MPI_Irecv(NULL, 0, MPI_BYTE, partner, SHORT_TAG, relay->comm, &request);
        team_wait(relay->world, 1, &request);
    }
}

/* A send that is complete before its receive is posted needed no handshake. */
bool eager_probe(const struct relay *relay)
{
    const struct team *world = relay->world;
    const int size_bytes = sizeof(struct wire_header) + WIRE_BODY_BYTES;
    int receiver = 0;
    while (world->node_of[receiver] == world->node_of[0])
        receiver++;
    char *message = memory_new(size_bytes, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    bool eager = false;
    if (world->rank == 0) {
        MPI_Isend(message, size_bytes, MPI_BYTE, receiver, LONG_TAG, relay->comm, &request);
        round_trip(relay, receiver, true);
        eager = team_test(1, &request);
    } else if (world->rank == receiver) {
        round_trip(relay, 0, false);
    }
    team_broadcast(world, &eager, sizeof eager, 0);
    if (world->rank == receiver)
        MPI_Irecv(message, size_bytes, MPI_BYTE, 0, LONG_TAG, relay->comm, &request);
    team_wait(world, 1, &request);
    free(message);
    return eager;
}
