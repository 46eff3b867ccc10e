/* Spoils one message early in a stream: rank 0's third send of 1004 B since its last empty one.
 * FAULT=flip changes a byte in the middle; FAULT=stale repeats the message before. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE_BYTES = 1004 };

int MPI_Isend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    static char copy[SIZE_BYTES];
    static int sends;
    const char *fault = getenv("FAULT");
    int rank, flips = fault && strcmp(fault, "flip") == 0;
    PMPI_Comm_rank(comm, &rank);
    sends = count == 0 ? 0 : sends + (rank == 0 && count == SIZE_BYTES);
    if (count == SIZE_BYTES && sends == (flips ? 3 : 2)) {
        memcpy(copy, buf, SIZE_BYTES);
        copy[SIZE_BYTES / 2] ^= (char)flips;
    }
    return PMPI_Isend(count == SIZE_BYTES && sends == 3 ? copy : buf, count, type, dest, tag, comm,
                      request);
}
