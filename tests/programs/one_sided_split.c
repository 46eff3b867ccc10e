/* The property test, with the `mpi` back end's limit on one call lowered from a gibibyte, so that
 * ordinary sizes take the paths of huge ones. This copy of the file replaces the library's. */
#define RMA_MPI_CALL_MAX_BYTES ((size_t)4000)

#include "rma/mpi/move.c" // NOLINT(bugprone-suspicious-include)

#include "one_sided_property.c" // NOLINT(bugprone-suspicious-include)
