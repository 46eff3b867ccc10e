/* The few lines that end a recording. */
#pragma once

#include "preload/recorder.h"

/* Collective over MPI_COMM_WORLD. Rank 0 prints, on the standard error. */
void closing_print(const char *directory, const struct recording *recording);
