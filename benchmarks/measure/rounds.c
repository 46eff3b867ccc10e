#include "measure/rounds.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "measure/stats.h"

const char *rounds_bracket_name(int index)
{
    static const char *const names[] = {"comm",    "work",     "both",  "empty",
                                        "control", "baseline", "ideal", "floor"};
    return NAME_AT(names, index);
}

bool rounds_wants(const struct rounds *rounds, enum bracket bracket)
{
    if (bracket == BRACKET_BASELINE)
        return rounds->has_baseline && !rounds->compared;
    if (bracket == BRACKET_IDEAL || bracket == BRACKET_FLOOR)
        return rounds->has_floor;
    if (bracket == BRACKET_COMM && rounds->has_floor)
        return true;
    if (bracket == BRACKET_CONTROL)
        return rounds->goal == GOAL_OVERLAP && !rounds->controlled;
    return bracket == BRACKET_BOTH || rounds->goal != GOAL_SECTION;
}

void rounds_add(struct rounds *rounds, const struct sample samples[BRACKETS])
{
    bool full = rounds->count == rounds->capacity;
    if (full)
        rounds->capacity = MAX(2 * rounds->capacity, 256);
    for (int bracket = 0; bracket < BRACKETS; bracket++) {
        for (int field = 0; field < FIELDS; field++) {
            double **series = &rounds->series[bracket][field];
            if (full)
                *series = memory_resize(*series, rounds->capacity, sizeof **series);
            (*series)[rounds->count] = samples[bracket].field[field];
        }
    }
    /* A section's computation cannot run alone. It is the time outside communication calls. */
    if (rounds->goal == GOAL_SECTION)
        rounds->series[BRACKET_WORK][FIELD_TOTAL_US][rounds->count] =
            samples[BRACKET_BOTH].field[FIELD_WORK_US];
    rounds->count++;
}

void rounds_clear(struct rounds *rounds)
{
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        for (int field = 0; field < FIELDS; field++)
            free(rounds->series[bracket][field]);
    memset(rounds->series, 0, sizeof rounds->series);
    rounds->count = rounds->capacity = rounds->next_look = rounds->controlled = rounds->compared =
        0;
}

double rounds_centre(const struct rounds *rounds, enum bracket bracket, enum field field)
{
    return stats_centre(rounds->series[bracket][field], rounds->count);
}

double rounds_mean(const struct rounds *rounds, enum bracket bracket, enum field field)
{
    return stats_mean(rounds->series[bracket][field], rounds->count);
}
