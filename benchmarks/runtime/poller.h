/* Gives the MPI library one turn to make progress, when the caller has no request to test.
 *
 * MPI has no call for that, so the poller tests a receive that nothing matches. A probe will not
 * do: over UCX, Open MPI advances windows and collectives on only every 100th that fails. */
#pragma once

#include <mpi.h>

struct poller {
    MPI_Comm comm; /* holds this process alone, and carries no message */
    MPI_Request request;
};

/* None of these is collective. Free the poller before MPI_Finalize. */
struct poller poller_create(void);
void poller_poll(struct poller *poller);
void poller_free(struct poller *poller);
