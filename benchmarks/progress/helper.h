/* The helper thread of --progress thread. */
#pragma once

#include "progress/progress.h"

struct helper;

/* Starts the thread, asleep, on this CPU, or on the caller's own CPUs if it is negative. */
struct helper *helper_create(int cpu, bool backs_off);
void helper_free(struct helper *helper);

/* Returns once the thread is awake, or asleep. */
void helper_engage(struct helper *helper, bool engaged);

/* The thread calls the step from helper_lend until helper_reclaim, or until the step is done. */
void helper_lend(struct helper *helper, progress_step_fn *step, void *context);
void helper_reclaim(struct helper *helper);

double helper_cpu_us(const struct helper *helper);
int64_t helper_steps(const struct helper *helper);
