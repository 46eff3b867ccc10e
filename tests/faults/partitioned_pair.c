/* Rank 0 sends rank 1 a partitioned message, and rank 2 takes no part. Run it on 3 ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
#if MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value = rank == 1 ? 0 : 7;
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(&value, 1, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (rank == 1)
        MPI_Precv_init(&value, 1, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (rank <= 1) {
        MPI_Start(&request);
        if (rank == 0)
            MPI_Pready(0, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
    printf("%d wrong\n", value != 7);
#else
    puts("this library has no partitioned calls");
#endif
    return MPI_Finalize();
}
