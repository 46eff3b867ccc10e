#include "runtime/poller.h"

#include <stddef.h>

struct poller poller_create(void)
{
    struct poller poller;
    MPI_Comm_dup(MPI_COMM_SELF, &poller.comm);
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, poller.comm, &poller.request);
    return poller;
}

void poller_poll(struct poller *poller)
{
    int matched;
    MPI_Test(&poller->request, &matched, MPI_STATUS_IGNORE);
}

void poller_free(struct poller *poller)
{
    MPI_Cancel(&poller->request);
    MPI_Wait(&poller->request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&poller->comm);
}
