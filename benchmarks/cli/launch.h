/* One launch: starts MPI, checks what only it can know, and runs the plan into the outputs. */
#pragma once

#include "cli/input/request.h"

enum { EXIT_BAD_INPUT = 2 };

/* Returns the exit status: 0, 1 if a point failed, or EXIT_BAD_INPUT. */
int launch_run(struct request *request, int argc, char **argv);

/* Prints the message, from one rank of those that a launcher started, and frees it. Call it where
 * MPI has not made the ranks known. Returns this process's exit status. */
int launch_refuse(char *message);

/* Whether this process speaks for those that a launcher started. */
bool launch_is_root(void);
