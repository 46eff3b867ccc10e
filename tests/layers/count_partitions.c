/* Prints how many threads of a sender called MPI_Pready, and on how many communicators it made
 * partitioned sends, as `counted THREADS COMMUNICATORS`. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

static atomic_int threads;
static int comm_count;

#if MPI_VERSION >= 4
int MPI_Pready(int partition, MPI_Request request)
{
    static _Thread_local bool counted;
    threads += !counted;
    counted = true;
    return PMPI_Pready(partition, request);
}

int MPI_Psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                   int dest, int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    static MPI_Comm comms[16];
    int known = 0;
    while (known < comm_count && comms[known] != comm)
        known++;
    if (known == comm_count && known < 16)
        comms[comm_count++] = comm;
    return PMPI_Psend_init(buf, partitions, count, datatype, dest, tag, comm, info, request);
}
#endif

int MPI_Finalize(void)
{
    if (comm_count)
        printf("counted %d %d\n", threads, comm_count);
    return PMPI_Finalize();
}
