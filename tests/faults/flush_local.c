/* Gets from two targets, and then flushes them locally one by one. Run it on 3 ranks, over two
 * hosts. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, got[3] = {0}, *exposed;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win win;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&exposed, &win);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    *exposed = 7;
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int target = 1; rank == 0 && target <= 2; target++)
        MPI_Get(&got[target], 1, MPI_INT, target, 0, 1, MPI_INT, win);
    for (int target = 1; rank == 0 && target <= 2; target++)
        MPI_Win_flush_local(target, win);
    printf("%d wrong\n", rank == 0 ? (got[1] != 7) + (got[2] != 7) : 0);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
