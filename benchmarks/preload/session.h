/* The start and the end of a program's use of MPI. Both are collective over MPI_COMM_WORLD. */
#pragma once

#include "base/base.h"

/* Before the library starts. Ends the process if the program has another MPI library. False if
 * this is an inner layer's call, or if headway-exec asked for nothing. */
bool session_prepare(void);

/* Whether a helper thread was asked for. */
bool session_assists(void);

/* Takes the library's thread level. Ends the job if the directory holds a trace that is not to be
 * replaced. */
void session_start(int level);

/* Before the library ends. Does nothing the second time. */
void session_finish(const void *caller);
