/* MPI's assertions on epochs have other values in each library, so a trace has its own. */
#pragma once

#include <mpi.h>

#include "trace/format.h"

#define ASSERTIONS(X) X(NOCHECK) X(NOSTORE) X(NOPUT) X(NOPRECEDE) X(NOSUCCEED)

static inline int64_t assertions_to_flags(int assertions)
{
    int64_t flags = 0;
#define X(name) flags |= assertions & MPI_MODE_##name ? TRACE_##name : 0;
    ASSERTIONS(X)
#undef X
    return flags;
}

static inline int assertions_of_flags(int64_t flags)
{
    int assertions = 0;
#define X(name) assertions |= flags & TRACE_##name ? MPI_MODE_##name : 0;
    ASSERTIONS(X)
#undef X
    return assertions;
}
