/* Expands a request into its points, one at a time and always in the same order. No MPI. */
#pragma once

#include "cli/input/request.h"

enum { PLAN_POINTS_MAX = 1000000 };

/* `skip` has the status ok, or says why the point cannot run. Return false to stop. */
typedef bool plan_visit_fn(void *context, int64_t index, const struct point *point,
                           const struct error *skip);

/* Visits the points that --only selects. */
void plan_walk(const struct request *request, plan_visit_fn *visit, void *context);

/* What a launch must know beforehand about its selected points. */
struct plan_summary {
    int64_t points;
    int thread_level;           /* to ask of MPI_Init_thread */
    uint64_t varying, constant; /* bit (1 << axis); neither if always empty, or quiet */
    uint64_t unused;            /* named by the user, but empty in every point, selected or not */
    struct point first;
    int widths[AXES]; /* of the longest value, as the table prints it */
};

/* Returns NULL, or a message to be freed if the plan is empty or too large. */
char *plan_summarize(const struct request *request, struct plan_summary *summary);
