/* Which targets of a window have calls that no flush has completed yet. No MPI. */
#pragma once

#include "trace/format.h"

struct flushes {
    uint8_t *needs; /* by target */
    int targets, needy;
};

/* Free `needs`. */
struct flushes flushes_create(int targets);

/* A one-sided call under MPI_Win_lock_all; a flush, or MPI_Win_unlock_all. */
void flushes_note_access(struct flushes *flushes, const struct trace_call *call);
void flushes_note_flush(struct flushes *flushes, const struct trace_call *call);
