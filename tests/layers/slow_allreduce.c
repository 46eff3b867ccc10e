/* Makes MPI_Iallreduce a fifth slower: that call and the MPI_Wait after it are prolonged.
 * It is for checking what `headway compare` finds, with `pww` and no polling.
 */
#include <mpi.h>
#include <stdbool.h>

/* A rank also waits out its peer's delay, so a sixth for each call makes a fifth in all. */
static const double SLOWDOWN = 1.0 / 6;
static bool in_flight;

static int prolonged(double began_s, int status)
{
    double now_s = PMPI_Wtime(), until_s = now_s + SLOWDOWN * (now_s - began_s);
    while (PMPI_Wtime() < until_s)
        continue;
    return status;
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    double began_s = PMPI_Wtime();
    /* The benchmark's own bookkeeping is smaller. */
    in_flight = count >= 256;
    int status = PMPI_Iallreduce(sendbuf, recvbuf, count, type, op, comm, request);
    return in_flight ? prolonged(began_s, status) : status;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (!in_flight)
        return PMPI_Wait(request, status);
    in_flight = false;
    double began_s = PMPI_Wtime();
    return prolonged(began_s, PMPI_Wait(request, status));
}
