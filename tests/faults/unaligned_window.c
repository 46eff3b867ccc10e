/* Puts into a created window whose base is aligned to 8 bytes and no more. Run it on 2 ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static _Alignas(4096) double memory[1024];
    double *base = &memory[1], value = 7;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win win;
    MPI_Win_create(base, 4096, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_DOUBLE, 1 - rank, 0, 1, MPI_DOUBLE, win);
    MPI_Win_fence(0, win);
    printf("%d wrong\n", *base != value);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
