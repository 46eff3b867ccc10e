/* Decides which combinations of values exist. No MPI. */
#pragma once

#include "cli/input/request.h"

/* The values that the axis takes, given the point's earlier axes. NULL if it has no meaning. */
const struct values *combination_values(const struct request *request, const struct point *point,
                                        enum axis axis);

/* False for an impossible combination that comes only from defaults: it gets no row. If the user
 * asked for it, returns true and sets `error` to skipped, with the reason. */
bool combination_exists(const struct request *request, const struct point *point,
                        struct error *error);

/* Skips a design that is too costly at this many ranks, unless the user named it. */
void combination_check_scale(const struct point *point, int ranks, struct error *error);
