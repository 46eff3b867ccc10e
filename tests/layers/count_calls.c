/* Counts calls that shape a kernel's time, and prints rank 0's counts as `counted NAME N`. */
#include <mpi.h>
#include <stdio.h>

static long allreduces, alltoallvs, fences, starts, derived_gets, largest_put_bytes;

/* A fetch is hidden if the rank polled, and so computed, between its last get and the flush. */
static long fetches, hidden_fetches;
static int polled;
static MPI_Win fetching = MPI_WIN_NULL;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    allreduces++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm)
{
    alltoallvs++;
    return PMPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                          recvtype, comm);
}

int MPI_Win_fence(int assert, MPI_Win win)
{
    fences++;
    return PMPI_Win_fence(assert, win);
}

int MPI_Win_start(MPI_Group group, int assert, MPI_Win win)
{
    starts++;
    return PMPI_Win_start(group, assert, win);
}

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
            MPI_Win win)
{
    int type_bytes;
    PMPI_Type_size(origin_datatype, &type_bytes);
    if ((long)origin_count * type_bytes > largest_put_bytes)
        largest_put_bytes = (long)origin_count * type_bytes;
    return PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                    target_count, target_datatype, win);
}

int MPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    derived_gets += target_datatype != MPI_BYTE;
    fetching = win;
    polled = 0;
    return PMPI_Get(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                    target_count, target_datatype, win);
}

int MPI_Win_flush_local_all(MPI_Win win)
{
    if (win == fetching) {
        fetching = MPI_WIN_NULL;
        fetches++;
        hidden_fetches += polled;
    }
    return PMPI_Win_flush_local_all(win);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    polled = 1;
    return PMPI_Test(request, flag, status);
}

#define PRINT(count) printf("counted " #count " %ld\n", count)

int MPI_Finalize(void)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        PRINT(allreduces);
        PRINT(alltoallvs);
        PRINT(fences);
        PRINT(starts);
        PRINT(derived_gets);
        PRINT(largest_put_bytes);
        PRINT(fetches);
        PRINT(hidden_fetches);
    }
    return PMPI_Finalize();
}
