/* The files that rank 0 writes. No MPI. */
#pragma once

#include <stdio.h>

#include "cli/input/options.h"

enum { OUTPUT_CSV, OUTPUT_CONTEXT, OUTPUT_SITES, OUTPUT_RAW, OUTPUTS };

struct output {
    char *path;
    FILE *file; /* NULL if it was not asked for */
    bool created;
};

/* Opens all or none. Without --force no file is replaced. Returns NULL, or a message to be freed.
 * Call outputs_close in either case. */
char *outputs_open(struct output outputs[OUTPUTS], const struct launch *launch, bool has_sites);
void outputs_close(struct output outputs[OUTPUTS]);

/* Flushes the file, so that other hosts can read it too. Ends the job if the data cannot be
 * written. */
void output_flush(const struct output *output);
