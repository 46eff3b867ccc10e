/* Every rank exchanges a number with every other, and finalizes; rank 0 does so a little late. Run
 * it on 3 ranks, over two hosts, several times. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 1; step < size; step++) {
        int source = (rank + size - step) % size, received;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &received, 1, MPI_INT, source, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        wrong += received != source;
    }
    printf("%d wrong\n", wrong);
    fflush(stdout);
    usleep(rank == 0 ? 10000 : 0);
    return MPI_Finalize();
}
