/* The threads among which a rank shares its work, as in a parallel region of a hybrid program. */
#pragma once

#include "progress/progress.h"

/* `count` includes the caller, which is thread 0. Each other thread gets a spare core of the rank
 * that no helper has, and spins there between regions. If there are too few, all sleep instead. */
struct threads *threads_create(const struct progress *progress, int count);
void threads_free(struct threads *threads); /* or NULL */

bool threads_have_cores(const struct threads *threads);

/* Calls the function on every thread at once, and returns when all have. */
typedef void threads_share_fn(void *context, int thread, int count);
void threads_run(struct threads *threads, threads_share_fn *share, void *context);
