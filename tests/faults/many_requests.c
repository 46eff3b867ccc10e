/* Starts 600 calls of MPI_Rget before it waits for any. Run it on 2 ranks, over UCX:
 *
 *     mpirun -n 2 --mca osc ucx ./many_requests */
#include <mpi.h>
#include <stdio.h>

enum { GETS = 600, WORDS = 1024 };

int main(int argc, char **argv)
{
    static int got[GETS][WORDS];
    static MPI_Request requests[GETS];
    int rank, wrong = 0, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win win;
    MPI_Win_allocate(WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     (void *)&exposed, &win);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < WORDS; i++)
        exposed[i] = 7;
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    /* Connects the two ranks. */
    MPI_Get(got[0], 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);

    for (int i = 0; i < GETS; i++)
        MPI_Rget(got[i], WORDS, MPI_INT, 1 - rank, 0, WORDS, MPI_INT, win, &requests[i]);
    for (int i = 0; i < GETS; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        wrong += got[i][WORDS - 1] != 7;
    }
    printf("%d wrong\n", wrong);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
