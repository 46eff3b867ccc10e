/* Statistics on plain arrays. No function reorders its input. Intervals are 95%.
 *
 * The centre of a sample is the mean of its middle half. Like the median it ignores stalls. Unlike
 * the median it is not confined to the clock's ticks, and it needs a quarter fewer rounds. */
#pragma once

#include "base/base.h"

/* The centre of fewer values is their mean. */
enum { STATS_FEWEST_TO_TRIM = 5 };

struct estimate {
    double value, lo, hi;
};

double stats_mean(const double *values, int count);
double stats_quantile(const double *values, int count, double fraction);
double stats_centre(const double *values, int count);

/* A series with its middle half found, which takes a sort. It does not own the values. */
struct stats_series {
    const double *values;
    double centre, low, high;
};

struct stats_series stats_series_of(const double *values, int count);

/* Half the width of the interval of sum(weights[k] * series[k].centre), where element i of every
 * series was taken in the same round. NAN for one round. */
double stats_half_width(const struct stats_series *series, const double *weights, int series_count,
                        int count);

/* The centre and its interval. With one value, lo and hi are NAN. */
struct estimate stats_estimate(const double *values, int count);

/* How far the interval reaches above the value. */
static inline double stats_margin(struct estimate estimate)
{
    return estimate.hi - estimate.value;
}
