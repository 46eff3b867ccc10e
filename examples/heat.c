/* A small program to record: heat spreads over a plate, of which each rank holds a band of rows.
 *
 *     heat [COLUMNS [ROWS [STEPS]]]
 *
 * It is written for overlap: each step trades the edge rows while it updates the inner ones.
 * Whether the library hides the transfer is what a replay shows. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long argument(int argc, char **argv, int index, long otherwise)
{
    return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

/* Returns the heat in the row. */
static double update_row(const double *old, double *new, long row, long columns)
{
    double heat = 0;
    for (long at = row * columns + 1; at < (row + 1) * columns - 1; at++) {
        new[at] = (old[at - 1] + old[at + 1] + old[at - columns] + old[at + columns]) / 4;
        heat += new[at];
    }
    return heat;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int columns = (int)argument(argc, argv, 1, 65536);
    long rows = argument(argc, argv, 2, 16), steps = argument(argc, argv, 3, 300);
    long cells = (rows + 2) * columns;
    double *plates = columns > 2 && rows > 1 ? calloc(2 * cells, sizeof *plates) : NULL;
    if (!plates) {
        fputs("heat: needs at least 3 columns and 2 rows, and memory for them\n", stderr);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (long at = 0; at < cells; at++)
        plates[at] = rank + 1;

    int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
    double total = 0;
    for (long step = 0; step < steps; step++) {
        double *old = plates + step % 2 * cells, *new = plates + (step + 1) % 2 * cells, heat = 0;
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(old, columns, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(old + cells - columns, columns, MPI_DOUBLE, below, 1, MPI_COMM_WORLD,
                  &requests[1]);
        MPI_Isend(old + rows * columns, columns, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
                  &requests[2]);
        MPI_Isend(old + columns, columns, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[3]);
        for (long row = 2; row < rows; row++)
            heat += update_row(old, new, row, columns);
        MPI_Waitall(4, requests, statuses);
        heat += update_row(old, new, 1, columns) + update_row(old, new, rows, columns);
        MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("heat after %ld steps: %.10g\n", steps, total);
    free(plates);
    return MPI_Finalize();
}
