/* A library that is right in the usual form of each call. But MPI_Iallreduce in place leaves each
 * rank its own data, and of doubles takes the minimum for the maximum; MPI_Ibcast sends from rank 0
 * whatever the root; and MPI_Alltoall, unlike MPI_Ialltoall, delivers a wrong byte. */
#include <mpi.h>

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype,
                           datatype == MPI_DOUBLE && op == MPI_MAX ? MPI_MIN : op,
                           sendbuf == MPI_IN_PLACE ? MPI_COMM_SELF : comm, request);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request)
{
    (void)root;
    return PMPI_Ibcast(buffer, count, datatype, 0, comm, request);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    int code = PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
    ((char *)recvbuf)[recvcount] ^= 1;
    return code;
}
