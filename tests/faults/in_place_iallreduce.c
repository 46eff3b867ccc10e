/* Sums one more than each rank's number, in place. Run it on 4 ranks; with Open MPI, add
 * --mca coll_libnbc_iallreduce_algorithm 1. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 256 };

int main(int argc, char **argv)
{
    int rank, size, wrong = 0, sums[COUNT];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < COUNT; i++)
        sums[i] = rank + 1;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        wrong += sums[i] != size * (size + 1) / 2;
    printf("%d wrong\n", wrong);
    return MPI_Finalize();
}
