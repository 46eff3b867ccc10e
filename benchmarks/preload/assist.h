/* headway-exec --progress thread: the helper thread beside a user's program. */
#pragma once

#include "progress/helper.h"

/* Held off around each of the program's MPI calls. NULL while the program runs unaided. */
extern struct helper *assist_helper;

/* Takes a hold, and returns the helper to release. NULL if there is none, or if this thread is in
 * MPI: it then has a hold already, or is the helper and would wait for itself. */
struct helper *assist_hold(void);

/* Before the library starts, returns the thread level to ask for. `wanted` is the program's, or
 * negative if it called MPI_Init. */
int assist_prepare(int wanted);

/* Replaces the library's thread level by the one that the program would have had. */
void assist_correct_level(int *level);

/* Both are collective over MPI_COMM_WORLD. The first takes the library's thread level, and says
 * why if the program must run unaided. */
void assist_start(int level);
void assist_finish(void);

/* What the program has under way. The recorder keeps it, under its lock and with a hold. */
extern struct pending {
    int64_t requests, windows;
    int64_t user_reductions; /* among the requests: those whose operator is the program's own */
} assist_pending;

/* After a change of assist_pending. */
void assist_update(void);
