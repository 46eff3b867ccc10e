/* A library whose reductions and broadcasts return without communicating, and whose all-to-all of
 * 1004 B delivers a wrong byte on the rank that FAULTY_RANK names. */
#include <mpi.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    return MPI_SUCCESS;
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

int MPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Ialltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
    const char *faulty = getenv("FAULTY_RANK");
    int code = PMPI_Wait(request, MPI_STATUS_IGNORE);
    if (recvcount == 1004 && faulty && rank == strtol(faulty, NULL, 10))
        *(char *)recvbuf ^= 1;
    return code;
}
