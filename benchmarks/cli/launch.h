/* One launch: starts MPI, checks the input that depends on it, and runs and writes every point. */
#pragma once

#include "cli/input/plan.h"

enum { EXIT_BAD_INPUT = 2 };

/* Returns the exit status: 0, 1 if a point failed, or EXIT_BAD_INPUT. */
int launch_run(struct request *request, int argc, char **argv);

/* Prints the message on the launcher's rank 0 only, and frees it. It needs no MPI. Returns this
 * process's exit status. */
int launch_report_bad_input(char *message);

/* Whether the launcher's environment makes this process rank 0. It needs no MPI. */
bool launch_is_root(void);

/* Names each option that no point uses. */
void launch_warn_of_unused(const struct request *request, const struct plan_summary *summary);
