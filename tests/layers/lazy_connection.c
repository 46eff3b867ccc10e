/* A library that connects ranks on demand. If a rank's first communication is an MPI_Isend, that
 * message leaves only in MPI_Wait; and if it has 24 B, it arrives empty. */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

static bool connected;

static struct {
    const void *buffer;
    int count, dest, tag;
    MPI_Datatype type;
    MPI_Comm comm;
    MPI_Request *request;
} held;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    connected = true;
    return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (connected)
        return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
    connected = true;
    held = (__typeof__(held)){buf, count == 24 ? 0 : count, dest, tag, datatype, comm, request};
    return MPI_SUCCESS;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (request == held.request)
        PMPI_Isend(held.buffer, held.count, held.type, held.dest, held.tag, held.comm, request);
    held.request = NULL;
    return PMPI_Wait(request, status);
}
