/* The table on the terminal: the axes that vary, and the metrics that matter most. No MPI. */
#pragma once

#include "cli/input/plan.h"
#include "cli/output/columns.h"

struct table {
    const struct plan_summary *summary;
    unsigned details; /* what the options call for, beyond the usual metrics */
    bool has_heading;
    unsigned shown; /* the metrics under the current heading */
    unsigned flags; /* every flag so far */
    int64_t losses; /* rows that lose to the blocking call, which the table does not show */
    int64_t unjudged;
    int64_t counts[STATUS_FAILED + 1];
};

void table_begin(struct table *table, const struct identity *identity,
                 const struct plan_summary *summary, const struct settings *settings);
void table_add(struct table *table, const struct row *row);

/* Says what each flag seen means, and how many points were not ok. */
void table_end(const struct table *table);
