/* Rank 0 puts into rank 1 in one epoch, and into rank 2 in the next, so MPI_Win_start must tell
 * their posts apart. With the argument `late`, rank 1 posts late; otherwise both posts arrive
 * early. Run it on 3 ranks. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static MPI_Group group_of(int rank)
{
    MPI_Group all, one;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 1, &rank, &one);
    MPI_Group_free(&all);
    return one;
}

int main(int argc, char **argv)
{
    int rank, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win win;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed, &win);
    int one_is_late = argc > 1;
    if (one_is_late && rank == 1)
        usleep(100000);
    *exposed = 0;
    if (rank > 0)
        MPI_Win_post(group_of(0), 0, win);
    if (!one_is_late)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int target = 1; rank == 0 && target <= 2; target++) {
        MPI_Win_start(group_of(target), 0, win);
        MPI_Put(&target, 1, MPI_INT, target, 0, 1, MPI_INT, win);
        MPI_Win_complete(win);
    }
    if (rank > 0)
        MPI_Win_wait(win);
    printf("%d wrong\n", *exposed != rank);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
