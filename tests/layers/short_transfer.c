/* Leaves out the last element of each replayed call of the kind that $SHORTEN names. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int missing(const char *name, int count)
{
    const char *chosen = getenv("SHORTEN");
    return count > 1 && chosen && strcmp(chosen, name) == 0;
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
    int less = missing("Put", count);
    return PMPI_Put(out, count - less, type, target, displacement, target_count - less, target_type,
                    window);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
