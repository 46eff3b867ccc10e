/* Puts, accumulates and gets with an indexed datatype whose blocks are all empty. Run it on 2
 * ranks, on one host and on two. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const MPI_Aint offsets[] = {8, 0, 24, 16, 40};
    double values[8] = {0}, *exposed;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(5, 0, offsets, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Win win;
    MPI_Win_allocate(4096, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed, &win);
    MPI_Win_fence(0, win);
    MPI_Put(values, 1, type, 1 - rank, 0, 1, type, win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(values, 1, type, 1 - rank, 0, 1, type, MPI_SUM, win);
    MPI_Win_fence(0, win);
    MPI_Get(values, 1, type, 1 - rank, 0, 1, type, win);
    MPI_Win_fence(0, win);
    puts("0 wrong");
    MPI_Win_free(&win);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
