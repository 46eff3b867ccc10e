/* Leaves out the last element of each replayed call of the kind that $SHORTEN names, or only of
 * the one numbered $ONLY_CALL. Each put first sleeps for $DELAY_PUT_MS. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static int missing(const char *name, int count)
{
    static long calls;
    const char *chosen = getenv("SHORTEN");
    long only = number_in("ONLY_CALL");
    return count > 1 && chosen && strcmp(chosen, name) == 0 && (!only || ++calls == only);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int MPI_Allreduce(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    count -= op == MPI_BXOR && missing("Allreduce", count);
    return PMPI_Allreduce(out, in, count, type, op, comm);
}

int MPI_Put(const void *out, int count, MPI_Datatype type, int target, MPI_Aint displacement,
            int target_count, MPI_Datatype target_type, MPI_Win window)
{
    usleep(1000 * number_in("DELAY_PUT_MS"));
    int less = missing("Put", count);
    return PMPI_Put(out, count - less, type, target, displacement, target_count - less, target_type,
                    window);
}

int MPI_Rget(void *in, int count, MPI_Datatype type, int target, MPI_Aint displacement,
             int target_count, MPI_Datatype target_type, MPI_Win window, MPI_Request *request)
{
    int less = missing("Rget", count);
    return PMPI_Rget(in, count - less, type, target, displacement, target_count - less, target_type,
                     window, request);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
