/* The calls of MPI 4 that the suite uses, where the library has them.
 *
 * Each is a weak symbol, tested at run time, since a library may be older than the header that a
 * program was compiled with. Open MPI has them while MPI_VERSION is still 3: version 5 under their
 * own names, and version 4 the persistent collectives as an extension. */
#pragma once

#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define MPI4_HAS_PARTITIONED
#define MPI4_PERSISTENT(Name) MPI_##Name##_init
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define MPI4_PERSISTENT(Name) MPIX_##Name##_init
#endif

#define MPI4_PRAGMA(text) _Pragma(#text)
#define MPI4_WEAK(function) MPI4_PRAGMA(weak function)
