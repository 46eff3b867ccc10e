/* The blocking times of this launch, by problem, that speed-ups are taken against. */
#pragma once

#include "suite/benchmark.h"

struct baseline {
    double *total_us; /* by repeat */
    int count;        /* 0 if the blocking version was tried and gave no time */
    double operations;
};

/* The blocking point of the same problem. */
struct point baseline_point(const struct point *point);

/* NULL if the blocking version of the run's problem has not been tried. */
const struct baseline *baseline_find(const struct run *run);

/* Copies the times. They replace any that the problem had. */
void baseline_keep(const struct run *run, const double *total_us, int count, double operations);
