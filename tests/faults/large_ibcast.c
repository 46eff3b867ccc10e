/* Broadcasts a little more than 2 GiB, as doubles. Run it on 2 ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = (1 << 28) + 1024 };

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double *data = calloc(COUNT, sizeof *data);
    if (!data)
        return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    data[COUNT - 1] = rank == 0 ? 7 : 0;
    MPI_Request request;
    MPI_Ibcast(data, COUNT, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("%d wrong\n", data[COUNT - 1] != 7);
    free(data);
    return MPI_Finalize();
}
