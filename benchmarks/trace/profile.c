#include "trace/profile.h"

#include <stdlib.h>
#include <string.h>

const char *profile_value_name(int index)
{
    static const char *const names[PROFILE_VALUES] = {
        "calls",    "recorded_us", "work_before_us", "gap_us",  "window_us",
        "polls_us", "total_us",    "ideal_us",       "comm_us", "floor_us"};
    return NAME_AT(names, index);
}

void profile_count(struct profile_row *rows, const struct trace *trace, int64_t event)
{
    const struct trace_call *call = trace_call_at(trace, event);
    double *values = rows[call->site].values;
    values[PROFILE_CALLS]++;
    values[PROFILE_RECORDED_US] += trace->events[event].time_us;
    values[PROFILE_BEFORE_US] += trace->events[event].gap_us;
    values[PROFILE_GAP_US] += call->op == TRACE_GAP ? trace->events[event].time_us : 0;
}

static bool is_same(const struct trace_site *a, const struct trace_site *b)
{
    return a->offset == b->offset && strcmp(a->function, b->function) == 0 &&
           strcmp(a->module, b->module) == 0;
}

bool profile_add(struct profile *profile, const struct profile_row *row)
{
    for (int64_t index = 0; index < profile->count; index++) {
        if (!is_same(&profile->rows[index].site, &row->site))
            continue;
        for (int value = 0; value < PROFILE_VALUES; value++)
            profile->rows[index].values[value] += row->values[value];
        return true;
    }
    /* Not memory_resize: inside a user's program, a lack of memory must not end the job. */
    struct profile_row *rows = realloc(profile->rows, (profile->count + 1) * sizeof *rows);
    if (!rows)
        return false;
    profile->rows = rows;
    rows[profile->count++] = *row;
    return true;
}

static int by_time(const void *left, const void *right)
{
    double a = ((const struct profile_row *)left)->values[PROFILE_RECORDED_US];
    double b = ((const struct profile_row *)right)->values[PROFILE_RECORDED_US];
    return (a < b) - (a > b);
}

void profile_sort(struct profile *profile)
{
    if (profile->count > 0)
        qsort(profile->rows, profile->count, sizeof *profile->rows, by_time);
}
