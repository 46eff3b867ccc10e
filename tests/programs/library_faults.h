/* Faults of a library under test that a model must steer around. */
#pragma once

#include <mpi.h>

#include "rma/design.h"

/* MPI_Win_complete can return before a get has arrived: see docs/library-faults.md. */
static inline bool library_loses_gets(int sync)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40000000 && MPICH_NUMVERSION < 40100000
    return sync == RMA_PSCW;
#else
    (void)sync;
    return false;
#endif
}

/* Between nodes, a compare-and-swap amid other operations can hang its target: see the same page.
 */
static inline bool library_hangs_in_swaps(int backend, int nodes)
{
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION == 4
    return backend == RMA_MPI && nodes > 1;
#else
    (void)backend;
    (void)nodes;
    return false;
#endif
}
