/* Waits for the request of an MPI_Rget with a derived datatype, and reads the data. Run it on 2
 * ranks. */
#include <mpi.h>
#include <stdio.h>

enum { WORDS = 1024 };

int main(int argc, char **argv)
{
    static int got[WORDS / 2];
    int rank, wrong = 0, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Datatype even_words;
    MPI_Type_vector(WORDS / 2, 1, 2, MPI_INT, &even_words);
    MPI_Type_commit(&even_words);
    MPI_Win win;
    MPI_Win_allocate(WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     (void *)&exposed, &win);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < WORDS; i++)
        exposed[i] = 7;
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Request request;
    MPI_Rget(got, WORDS / 2, MPI_INT, 1 - rank, 0, 1, even_words, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < WORDS / 2; i++)
        wrong += got[i] != 7;
    printf("%d wrong\n", wrong);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    MPI_Type_free(&even_words);
    return MPI_Finalize();
}
