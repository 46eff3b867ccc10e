/* The --raw file: every rank's times in every bracket. */
#pragma once

#include "cli/output/files.h"
#include "suite/run.h"

void raw_write_header(FILE *file);

/* Collective. Rank 0 writes the samples that each rank holds of this point. */
void raw_write(const struct output *output, const struct team *world, int64_t point,
               const struct instruments *instruments);
