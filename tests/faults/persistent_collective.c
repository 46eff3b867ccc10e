/* Starts a persistent gather, scatter or allgather twice, with new data each time. The argument
 * names the collective. Run it on 4 ranks. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Gather_init MPIX_Gather_init
#define MPI_Scatter_init MPIX_Scatter_init
#define MPI_Allgather_init MPIX_Allgather_init
#endif

enum { RANKS = 4 };

int main(int argc, char **argv)
{
    int rank, wrong = 0, sent[RANKS] = {0}, received[RANKS] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    const char *name = argc > 1 ? argv[1] : "gather";
    int scatters = strcmp(name, "scatter") == 0, count = RANKS;
    MPI_Request request;
    if (scatters) {
        MPI_Scatter_init(sent, 1, MPI_INT, received, 1, MPI_INT, 0, world, MPI_INFO_NULL, &request);
        count = 1;
    } else if (strcmp(name, "allgather") == 0) {
        MPI_Allgather_init(sent, 1, MPI_INT, received, 1, MPI_INT, world, MPI_INFO_NULL, &request);
    } else {
        MPI_Gather_init(sent, 1, MPI_INT, received, 1, MPI_INT, 0, world, MPI_INFO_NULL, &request);
        count = rank == 0 ? RANKS : 0;
    }
    for (int base = 100; base <= 200; base += 100) {
        for (int i = 0; i < RANKS; i++)
            sent[i] = base + rank + i;
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            wrong += received[i] != base + (scatters ? rank : i);
    }
    printf("%d wrong\n", wrong);
    MPI_Request_free(&request);
    return MPI_Finalize();
}
