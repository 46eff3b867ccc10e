/* Gets many blocks from every other rank in each post-start-complete-wait epoch, and reads them as
 * soon as MPI_Win_complete has returned. Run it on 3 ranks. */
#include <mpi.h>
#include <stdio.h>

enum { RANKS = 3, BLOCKS = 100, WORDS = 64, EPOCHS = 100 };

int main(int argc, char **argv)
{
    static int got[RANKS][BLOCKS][WORDS];
    int rank, wrong = 0, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Group all;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Win win;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed, &win);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        int blocks = 1 + (epoch * 37 + rank * 53) % BLOCKS, target = (rank + 1 + epoch % 2) % RANKS;
        exposed[0] = epoch;
        MPI_Win_post(all, 0, win);
        MPI_Win_start(all, 0, win);
        for (int block = 0; block < blocks; block++)
            MPI_Get(got[target][block], WORDS, MPI_INT, target, 0, WORDS, MPI_INT, win);
        MPI_Win_complete(win);
        for (int block = 0; block < blocks; block++)
            wrong += got[target][block][0] != epoch;
        MPI_Win_wait(win);
    }
    printf("%d wrong\n", wrong);
    MPI_Win_free(&win);
    MPI_Group_free(&all);
    return MPI_Finalize();
}
