/* The computation that communication hides behind: a fixed amount of work, never a fixed time. */
#pragma once

#include "base/base.h"

enum load_kind { LOAD_FLOPS, LOAD_STREAM, LOAD_DGEMM, LOAD_SLEEP, LOAD_KINDS };

struct load {
    const char *name;
    const char *summary;
    const char *lacks;  /* what this build lacks to run it, or NULL */
    bool uses_cpu;      /* false for the load that stands in for another core */
    bool cools_buffers; /* it evicts message buffers, so they must be cold in every bracket */
    int64_t (*memory_bytes)(void); /* optional: what `create` allocates */
    void (*create)(void);
    void (*run)(int64_t units);
};

const struct load *load_get(int kind);
name_fn load_name;

/* Makes the calling thread one of so many that run a load at once, each on data of its own. */
void load_set_thread(int thread, int threads);

/* The memory that load_unit_us has still to allocate. */
double load_needs_bytes(int kind);

/* A first guess at the microseconds per unit. The first call creates the load, so make it once the
 * rank is bound. */
double load_unit_us(int kind);
