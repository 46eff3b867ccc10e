/* Accumulates into another rank's window while gets from it are under way. Run it on 2 ranks, over
 * UCX's generic verbs transport:
 *
 *     mpirun -n 2 --mca osc ucx -x UCX_TLS=rc_v,ud_v,self ./verbs_fence */
#include <mpi.h>
#include <stdio.h>

enum { WORDS = 1024, ROUNDS = 20, GETS = 4 };

int main(int argc, char **argv)
{
    static int got[GETS][WORDS], ones[WORDS];
    int rank, wrong = 0, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win win;
    MPI_Win_allocate(sizeof(int) * 2 * WORDS, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     (void *)&exposed, &win);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < WORDS; i++) {
        exposed[i] = exposed[WORDS + i] = 0;
        ones[i] = 1;
    }
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[GETS];
        for (int i = 0; i < GETS; i++)
            MPI_Rget(got[i], WORDS, MPI_INT, 1 - rank, WORDS, WORDS, MPI_INT, win, &requests[i]);
        MPI_Accumulate(ones, WORDS, MPI_INT, 1 - rank, 0, WORDS, MPI_INT, MPI_SUM, win);
        for (int i = 0; i < GETS; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    for (int i = 0; i < WORDS; i++)
        wrong += exposed[i] != ROUNDS;
    printf("%d wrong\n", wrong);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
