/* The record beside a CSV: what it takes to understand and repeat its numbers. */
#pragma once

#include "cli/output/columns.h"

/* Collective. `file` matters on rank 0 only. */
void context_write(FILE *file, const struct team *world, const struct identity *identity,
                   const struct launch *launch, char **command);
