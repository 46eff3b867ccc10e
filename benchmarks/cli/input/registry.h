/* The benchmarks. */
#pragma once

#include "suite/benchmark.h"

/* NULL past the last. */
const struct benchmark *registry_get(int index);
name_fn registry_name;
