#include "runtime/bytes.h"

#include <limits.h>

struct bytes bytes_describe(size_t size_bytes)
{
    return size_bytes <= INT_MAX ? (struct bytes){(int)size_bytes, MPI_BYTE}
                                 : bytes_as_one(size_bytes);
}

struct bytes bytes_as_one(size_t size_bytes)
{
    MPI_Datatype gibibyte, whole;
    MPI_Type_contiguous(GIB, MPI_BYTE, &gibibyte);
    int counts[] = {(int)(size_bytes / GIB), (int)(size_bytes % GIB)};
    MPI_Aint offsets[] = {0, (MPI_Aint)size_bytes - counts[1]};
    MPI_Type_create_struct(2, counts, offsets, (MPI_Datatype[]){gibibyte, MPI_BYTE}, &whole);
    MPI_Type_commit(&whole);
    MPI_Type_free(&gibibyte);
    return (struct bytes){1, whole};
}

void bytes_free(struct bytes *bytes)
{
    if (bytes->type != MPI_BYTE)
        MPI_Type_free(&bytes->type);
}
