/* Both ranks get many small blocks from each other, complete them, and read them. The argument
 * names the call that completes them: flush_all, flush or fence. Run it on 2 ranks of one host. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 100, WORDS = 128, ROUNDS = 1000 };

int main(int argc, char **argv)
{
    static int got[BLOCKS][WORDS];
    int rank, wrong = 0, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *call = argc > 1 ? argv[1] : "flush_all";
    int fences = strcmp(call, "fence") == 0;
    MPI_Win win;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed, &win);
    exposed[0] = 7;
    MPI_Win_fence(fences ? 0 : MPI_MODE_NOSUCCEED, win);
    if (!fences)
        MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    for (int round = 0; round < ROUNDS; round++) {
        int blocks = 1 + round * (37 + 16 * rank) % BLOCKS;
        memset(got, 0, sizeof got);
        for (int block = 0; block < blocks; block++)
            MPI_Get(got[block], WORDS, MPI_INT, 1 - rank, 0, WORDS, MPI_INT, win);
        if (fences)
            MPI_Win_fence(0, win);
        else if (strcmp(call, "flush") == 0)
            MPI_Win_flush(1 - rank, win);
        else
            MPI_Win_flush_all(win);
        for (int block = 0; block < blocks; block++)
            wrong += got[block][0] != 7;
    }
    printf("%d wrong\n", wrong);
    if (!fences)
        MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
