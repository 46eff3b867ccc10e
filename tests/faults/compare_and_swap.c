/* Swaps a 64-bit word in an allocated window of another rank. Run it on 2 ranks of one node. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    uint64_t *word, expected = 0, replacement = 7, fetched = 1;
    int rank;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Two words, to stay clear of the fault that unaligned_window.c shows. */
    MPI_Win_allocate(2 * sizeof *word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&word, &win);
    *word = expected;
    MPI_Win_fence(0, win);
    MPI_Compare_and_swap(&replacement, &expected, &fetched, MPI_UINT64_T, 1 - rank, 0, win);
    MPI_Win_fence(0, win);
    printf("%d wrong\n", (fetched != expected) + (*word != replacement));
    MPI_Win_free(&win);
    return MPI_Finalize();
}
