/* Any number of bytes, as the count and datatype that MPI 3.1 takes. */
#pragma once

#include <mpi.h>

#include "base/base.h"

struct bytes {
    int count;
    MPI_Datatype type;
};

/* MPI_BYTE where the count fits an int; otherwise as bytes_as_one. */
struct bytes bytes_describe(size_t size_bytes);

/* One element of a committed type whose extent is the size. */
struct bytes bytes_as_one(size_t size_bytes);

/* Operations that were started with the type are not affected. */
void bytes_free(struct bytes *bytes);
