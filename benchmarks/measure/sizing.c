#include "measure/sizing.h"

#include <math.h>

#include "measure/stats.h"

/* What the readings of the clock leave in doubt. */
static const double SLACK_US = 0.1;

static int64_t units_in(double time_us, double unit_us)
{
    return llround(fmin(fmax(time_us / unit_us, 1), 0x1p62));
}

int64_t sizing_units_per_poll(const struct sizing *sizing)
{
    return sizing->interval_us > 0 ? units_in(sizing->interval_us, sizing->unit_us) : 0;
}

int64_t sizing_units(const struct sizing *sizing)
{
    int64_t per_poll = sizing_units_per_poll(sizing);
    double work_us = sizing->amount * (sizing->relative ? sizing->comm_us : 1);
    if (per_poll && sizing->ends_on_poll)
        return per_poll * units_in(work_us, (double)per_poll * sizing->unit_us);
    return units_in(work_us, sizing->unit_us);
}

typedef double statistic_fn(const double *values, int count);

/* With too few rounds to trim, one stall would move the centre a long way. */
static double without_stalls(const double *values, int count)
{
    return count < STATS_FEWEST_TO_TRIM ? stats_quantile(values, count, 0)
                                        : stats_centre(values, count);
}

/* Less that of the empty bracket. */
static double net_us(const struct rounds *rounds, statistic_fn *typical, enum bracket bracket,
                     enum field field)
{
    return typical(rounds->series[bracket][field], rounds->count) -
           typical(rounds->series[BRACKET_EMPTY][field], rounds->count);
}

static struct sizing measured(struct sizing sizing, const struct rounds *rounds,
                              statistic_fn *typical)
{
    /* The work is judged by the field that the row will print. Each stop for a poll reads the clock
     * twice, and FIELD_WORK_US still holds one reading. Work that is little more than such readings
     * only sets limits to the load's speed. */
    double readings_us = net_us(rounds, without_stalls, BRACKET_WORK, FIELD_TEST_US);
    double load_us = rounds->goal == GOAL_COMPLETION
                         ? net_us(rounds, typical, BRACKET_WORK, FIELD_WORK_US) - readings_us
                         : net_us(rounds, typical, BRACKET_WORK, FIELD_TOTAL_US) - 2 * readings_us;
    double doubt_us = fmax(readings_us, SLACK_US), units = (double)sizing_units(&sizing);
    if (load_us > 8 * doubt_us)
        doubt_us = 0;
    sizing.unit_us = fmin(fmax(sizing.unit_us, (load_us - doubt_us) / units),
                          (fmax(load_us, 0) + doubt_us) / units);
    sizing.comm_us = fmax(net_us(rounds, typical, BRACKET_COMM, FIELD_TOTAL_US), 0);
    return sizing;
}

double sizing_error(const struct sizing *sizing, const struct rounds *rounds)
{
    struct sizing right = measured(*sizing, rounds, stats_centre);
    double had = (double)sizing_units(sizing), needs = (double)sizing_units(&right);
    double slack = fmax(SLACK_US / right.unit_us, 1);
    double tolerance = !sizing->relative ? 0.05 : had < needs ? 0.15 : 0.3;
    return fmax(fabs(had - needs) - slack, 0) / needs / tolerance;
}

void sizing_correct(struct sizing *sizing, const struct rounds *rounds)
{
    *sizing = measured(*sizing, rounds, without_stalls);
}
