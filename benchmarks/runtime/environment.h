/* What the environment says about the launch. No MPI. */
#pragma once

#include "base/base.h"

struct launcher {
    const char *name; /* NULL if none is recognised */
    int rank, ranks;  /* ranks is 0 if it does not say */
};

struct launcher environment_launcher(void);

/* Whether NAME=VALUE tunes MPI or describes the job, and is nothing like a secret. */
bool environment_is_recorded(const char *assignment);
