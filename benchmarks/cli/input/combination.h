/* Decides which combinations of values exist. No MPI. */
#pragma once

#include "cli/input/request.h"

/* The values that the axis takes, given the point's earlier axes. NULL if it has no meaning. */
const struct values *combination_values(const struct request *request, const struct point *point,
                                        enum axis axis);

/* False for a combination that does not exist and that only defaults led to: it gets no row.
 * One that was asked for and cannot run skips the error. */
bool combination_exists(const struct request *request, const struct point *point,
                        struct error *error);

/* Skips a design that is opt-in at this many ranks. */
void combination_check_scale(const struct point *point, int ranks, struct error *error);
