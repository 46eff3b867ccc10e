/* The files that rank 0 writes. No MPI. */
#pragma once

#include <stdio.h>

#include "cli/input/options.h"

enum { OUTPUT_CSV, OUTPUT_CONTEXT, OUTPUT_RAW, OUTPUTS };

struct output {
    char *path;
    FILE *file; /* NULL if it was not asked for */
    bool created;
};

/* Opens all or none. Without --force no file is replaced. Returns NULL, or a message to be freed.
 * outputs_close is due in either case. */
char *outputs_open(struct output outputs[OUTPUTS], const struct launch *launch);
void outputs_close(struct output outputs[OUTPUTS]);

/* Hands what was written to the system. Ends the job if it cannot be stored. */
void output_flush(const struct output *output);
