/* Sums one more than each rank's number, in place, on a root that is not rank 0. Run it on 2 ranks
 * of one node. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 4096, ROOT = 1 };

int main(int argc, char **argv)
{
    int rank, size, wrong = 0, sums[COUNT];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < COUNT; i++)
        sums[i] = rank + 1;
    MPI_Reduce(rank == ROOT ? MPI_IN_PLACE : sums, rank == ROOT ? sums : NULL, COUNT, MPI_INT,
               MPI_SUM, ROOT, MPI_COMM_WORLD);
    for (int i = 0; rank == ROOT && i < COUNT; i++)
        wrong += sums[i] != size * (size + 1) / 2;
    printf("%d wrong\n", wrong);
    return MPI_Finalize();
}
