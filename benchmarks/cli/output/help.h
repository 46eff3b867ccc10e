/* What the program says about itself, on standard output. No MPI. */
#pragma once

#include "suite/benchmark.h"

void help_usage(void);
void help_benchmark(const struct benchmark *benchmark);

/* `list`: benchmarks, operations, designs, and what this build lacks. */
void help_list(void);

/* `list --json`: the options, benchmarks, columns and flags, for programs. */
void help_list_json(void);
