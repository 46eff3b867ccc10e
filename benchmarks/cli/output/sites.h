/* NAME.sites.csv: a replay's time at each call site. No MPI. */
#pragma once

#include <stdio.h>

#include "trace/profile.h"

void sites_write_header(FILE *file);
void sites_write(FILE *file, int64_t point, const struct profile *profile);
