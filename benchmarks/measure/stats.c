#include "measure/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double *sorted_copy(const double *values, int count)
{
    double *copy = memcpy(memory_new(count, sizeof *copy), values, count * sizeof *copy);
    qsort(copy, count, sizeof *copy, ascending);
    return copy;
}

/* How many values are set aside at each end. */
static int trimmed(int count)
{
    return count < STATS_FEWEST_TO_TRIM ? 0 : count / 4;
}

static int kept(int count)
{
    return count - 2 * trimmed(count);
}

/* The 97.5% point of Student's t: tabulated, then by its expansion about the normal. */
static double student_t(int freedom)
{
    static const double table[] = {NAN, 12.706, 4.303, 3.182, 2.776, 2.571};
    if (freedom < COUNT_OF(table))
        return table[freedom];
    return 1.960 + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
}

double stats_mean(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

double stats_quantile(const double *values, int count, double fraction)
{
    double *sorted = sorted_copy(values, count), position = fraction * (count - 1);
    int below = (int)position, above = MIN(below + 1, count - 1);
    double quantile = sorted[below] + (position - below) * (sorted[above] - sorted[below]);
    free(sorted);
    return quantile;
}

struct stats_series stats_series_of(const double *values, int count)
{
    double *sorted = sorted_copy(values, count);
    const double *middle = sorted + trimmed(count);
    struct stats_series series = {values, stats_mean(middle, kept(count)), middle[0],
                                  middle[MAX(kept(count) - 1, 0)]};
    free(sorted);
    return series;
}

double stats_centre(const double *values, int count)
{
    return stats_series_of(values, count).centre;
}

/* Yuen's variance of a sum of trimmed means: that of the same sum of the winsorised series. Summing
 * round by round lets drift that the series share cancel. */
static double variance(const struct stats_series *series, const double *weights, int series_count,
                       int count)
{
    double *sum = memory_new(count, sizeof *sum);
    for (int k = 0; k < series_count; k++)
        for (int i = 0; weights[k] != 0 && i < count; i++)
            sum[i] += weights[k] * MIN(MAX(series[k].values[i], series[k].low), series[k].high);
    double mean = stats_mean(sum, count), squares = 0;
    for (int i = 0; i < count; i++)
        squares += (sum[i] - mean) * (sum[i] - mean);
    free(sum);
    return count > 1 ? squares / kept(count) / (kept(count) - 1) : NAN;
}

double stats_half_width(const struct stats_series *series, const double *weights, int series_count,
                        int count)
{
    return student_t(kept(count) - 1) * sqrt(variance(series, weights, series_count, count));
}

struct estimate stats_estimate(const double *values, int count)
{
    struct stats_series series = stats_series_of(values, count);
    double half_width = stats_half_width(&series, &(double){1}, 1, count);
    return (struct estimate){series.centre, series.centre - half_width, series.centre + half_width};
}
