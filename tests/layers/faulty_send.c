/* Spoils every third send or allreduce of 1004 B, and of 100004 B.
 * FAULT=flip changes one byte in the middle; FAULT=stale delivers the contents of the one before.
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_BYTES = 1004, LARGE_BYTES = 100004 };

static const void *spoiled(const void *data, int count, MPI_Datatype type)
{
    /* One set per size. It outlives the call, as a send buffer must. */
    static struct {
        int calls;
        char copy[2 * LARGE_BYTES];
    } sets[2];

    int type_bytes;
    MPI_Aint lower, extent;
    PMPI_Type_size(type, &type_bytes);
    PMPI_Type_get_extent(type, &lower, &extent);
    long size_bytes = (long)count * type_bytes;
    if (size_bytes != SMALL_BYTES && size_bytes != LARGE_BYTES)
        return data;

    int set = size_bytes == LARGE_BYTES, call = ++sets[set].calls;
    const char *fault = getenv("FAULT");
    int flips = fault && strcmp(fault, "flip") == 0;
    if (call == (flips ? 3 : 2))
        memcpy(sets[set].copy, data, count * extent);
    if (call != 3)
        return data;
    sets[set].calls = 0;
    /* An increment, since two ranks that toggled a bit could cancel in a sum. */
    if (flips)
        sets[set].copy[size_bytes / 16 * 8 + 1]++;
    return sets[set].copy;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    return PMPI_Isend(spoiled(buf, count, type), count, type, dest, tag, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    return PMPI_Iallreduce(spoiled(sendbuf, count, type), recvbuf, count, type, op, comm, request);
}
