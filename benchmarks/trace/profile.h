/* Totals by call site, over any number of ranks. No MPI. */
#pragma once

#include "trace/reader.h"

/* Times are in microseconds. Those after PROFILE_GAP_US come from a replay. */
enum profile_value {
    PROFILE_CALLS,
    PROFILE_RECORDED_US, /* in the calls, when they were recorded */
    PROFILE_BEFORE_US,   /* computing before them, then */
    PROFILE_GAP_US,      /* the part of PROFILE_RECORDED_US that is not replayed */
    PROFILE_WINDOW_US,   /* computing between the last post and each wait that completes it */
    PROFILE_POLLS_US,    /* polling during the computation before them */
    PROFILE_TOTAL_US,    /* in the calls, in each version of the replay */
    PROFILE_IDEAL_US,
    PROFILE_COMM_US,
    PROFILE_FLOOR_US,
    PROFILE_VALUES
};

struct profile_row {
    struct trace_site site;
    double values[PROFILE_VALUES];
};

/* Starts zeroed. Free `rows`. */
struct profile {
    struct profile_row *rows;
    int64_t count;
};

name_fn profile_value_name;

/* Adds what the event recorded to `rows`, which has one row for each site of the trace. */
void profile_count(struct profile_row *rows, const struct trace *trace, int64_t event);

/* Adds the values to those of the same site. False if there is no memory for a new one. */
bool profile_add(struct profile *profile, const struct profile_row *row);

/* The largest recorded time first. */
void profile_sort(struct profile *profile);
