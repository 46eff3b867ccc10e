/* Accumulates into one window while gets from another are under way. The fault depends on timing.
 * Run it on 2 ranks, over UCX's generic verbs transport:
 *
 *     mpirun -n 2 --mca osc ucx -x UCX_TLS=rc_v,ud_v,self ./verbs_fence */
#include <mpi.h>
#include <stdio.h>

enum { WORDS = 576, BLOCKS = 32, ROUNDS = 8, GETS = 4, SUMS = 2 };
enum { SOURCE, TARGET, LOCAL, WINDOWS };

int main(int argc, char **argv)
{
    int rank, wrong = 0;
    double(*blocks[WINDOWS])[WORDS];
    MPI_Win wins[WINDOWS];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int w = 0; w < WINDOWS; w++) {
        MPI_Win_allocate(BLOCKS * sizeof *blocks[w], sizeof *blocks[w], MPI_INFO_NULL,
                         MPI_COMM_WORLD, (void *)&blocks[w], &wins[w]);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, wins[w]);
        for (int i = 0; i < BLOCKS * WORDS; i++)
            blocks[w][i / WORDS][i % WORDS] = 1;
        MPI_Win_sync(wins[w]);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[GETS + SUMS];
        for (int i = 0; i < GETS; i++)
            MPI_Rget(blocks[LOCAL][i], WORDS, MPI_DOUBLE, 1 - rank, i, WORDS, MPI_DOUBLE,
                     wins[SOURCE], &requests[i]);
        for (int i = 0; i < SUMS; i++)
            MPI_Raccumulate(blocks[LOCAL][2 * GETS + i], WORDS, MPI_DOUBLE, 1 - rank, i, WORDS,
                            MPI_DOUBLE, MPI_SUM, wins[TARGET], &requests[GETS + i]);
        for (int i = 0; i < GETS + SUMS; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Win_flush_all(wins[TARGET]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(wins[TARGET]);
    for (int i = 0; i < WORDS; i++)
        wrong += blocks[TARGET][0][i] != 1 + ROUNDS;
    printf("%d wrong\n", wrong);
    for (int w = 0; w < WINDOWS; w++) {
        MPI_Win_unlock_all(wins[w]);
        MPI_Win_free(&wins[w]);
    }
    return MPI_Finalize();
}
