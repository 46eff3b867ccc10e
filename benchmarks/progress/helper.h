/* The helper thread of --progress thread, in headway-bench and in headway-exec.
 *
 * The thread calls its step only while nobody holds it off, and a hold waits for the step that is
 * under way. So a rank that holds it off around its own MPI calls needs only MPI_THREAD_SERIALIZED.
 * Holds do not exclude each other. */
#pragma once

#include "base/base.h"

/* Drives communication a little, without blocking. Returns true when more calls cannot help. */
typedef bool progress_step_fn(void *context);

struct helper;

/* Starts the thread on this CPU, or on the caller's own CPUs if it is negative. It is disengaged,
 * and the caller has one hold. NULL, with errno set, if the thread cannot start. */
struct helper *helper_create(int cpu, bool backs_off);
void helper_free(struct helper *helper);

/* The thread uses CPU only while it is engaged. Returns once it has noticed. */
void helper_engage(struct helper *helper, bool engaged);

void helper_hold(struct helper *helper);
void helper_release(struct helper *helper);

/* Call it with a hold, from one thread at a time. With a NULL step there is nothing to drive. */
void helper_assign(struct helper *helper, progress_step_fn *step, void *context);

/* Running totals. Read the steps with a hold. */
double helper_cpu_us(const struct helper *helper);
int64_t helper_steps(const struct helper *helper);
