#include "measure/summary.h"

#include <math.h>

#include "measure/estimates.h"
#include "measure/stopping.h"

static const double CONTROL_TOLERANCE = 0.03;

#define STORE(name, unit)                                                                          \
    (result->name##unit = estimates->name##unit.value,                                             \
     result->name##_lo##unit = estimates->name##unit.lo,                                           \
     result->name##_hi##unit = estimates->name##unit.hi)

static double phase_us(const struct rounds *rounds, enum field field, enum bracket without)
{
    return fmax(rounds_centre(rounds, BRACKET_BOTH, field) - rounds_centre(rounds, without, field),
                0);
}

static void fill_common(const struct rounds *rounds, const struct estimates *estimates,
                        struct result *result)
{
    const double *totals_us = rounds->series[BRACKET_BOTH][FIELD_TOTAL_US];
    STORE(comm, _us);
    STORE(total, _us);
    STORE(exposed, _us);
    STORE(overlap, );
    STORE(availability, );
    STORE(speedup, );
    result->samples = rounds->count;
    result->work_us = estimates->work_us.value;
    result->control_overlap = estimates->control.value;
    result->total_mean_us = stats_mean(totals_us, rounds->count) - estimates->empty_us;
    result->total_p95_us = stats_quantile(totals_us, rounds->count, 0.95) - estimates->empty_us;
    result->helper_cpu_us = rounds_centre(rounds, BRACKET_BOTH, FIELD_HELPER_US);
    result->steals_tried = rounds_mean(rounds, BRACKET_BOTH, FIELD_STEALS_TRIED);
    result->steals_won = rounds_mean(rounds, BRACKET_BOTH, FIELD_STEALS_WON);
    result->skew_us = fmax(result->skew_us, 0) + rounds_centre(rounds, BRACKET_BOTH, FIELD_LATE_US);
}

/* What only an operation has, whose communication and work are also timed apart. */
static void fill_operation(const struct rounds *rounds, const struct estimates *estimates,
                           struct result *result)
{
    result->slowdown = rounds_centre(rounds, BRACKET_BOTH, FIELD_WORK_US) /
                       (estimates->charged ? rounds->quiet_work_us
                                           : rounds_centre(rounds, BRACKET_WORK, FIELD_WORK_US));
    result->comm_mean_us = rounds_mean(rounds, BRACKET_COMM, FIELD_TIMED_SUM_US) /
                               rounds_mean(rounds, BRACKET_COMM, FIELD_TIMED_RANKS) -
                           estimates->empty_us;
    if (rounds->goal != GOAL_COMPLETION)
        result->test_us = phase_us(rounds, FIELD_TEST_US, BRACKET_WORK);
    if (rounds->goal == GOAL_AVAILABILITY)
        result->bandwidth_mb_s =
            rounds_centre(rounds, BRACKET_BOTH, FIELD_MOVED_BYTES) / result->total_us;
    if (rounds->goal != GOAL_OVERLAP)
        return;
    result->post_us = phase_us(rounds, FIELD_POST_US, BRACKET_EMPTY);
    result->wait_us = phase_us(rounds, FIELD_WAIT_US, BRACKET_EMPTY);
    double comm_us = rounds_mean(rounds, BRACKET_COMM, FIELD_TOTAL_US) - estimates->empty_us;
    double work_us = rounds->quiet_work_us > 0
                         ? result->work_us
                         : rounds_mean(rounds, BRACKET_WORK, FIELD_TOTAL_US) - estimates->empty_us;
    result->overlap_mean = estimates_overlap(comm_us, work_us, result->total_mean_us);
}

/* Among many rounds one stall is an accident of the machine, and is left out. */
static bool has_heavy_tail(const struct rounds *rounds, enum bracket bracket)
{
    const double *times_us = rounds->series[bracket][FIELD_TOTAL_US];
    int count = rounds->count;
    double mean_us = stats_mean(times_us, count);
    if (count >= SAFE_ROUNDS)
        mean_us = (mean_us * count - stats_quantile(times_us, count, 1)) / (count - 1);
    return mean_us > 1.2 * stats_centre(times_us, count);
}

static void raise_flags(const struct rounds *rounds, const struct estimates *estimates,
                        const struct settings *settings, struct result *result)
{
    const bool is_section = rounds->goal == GOAL_SECTION,
               is_stream = rounds->goal == GOAL_AVAILABILITY;
    const double transfer_us = is_section ? result->total_us : result->comm_us;
    const bool raised[FLAG_COUNT] = {
        [FLAG_NOISY] = !(estimates->uncertainty <= settings->precision),
        [FLAG_TOO_SHORT] = !is_stream && fmin(transfer_us, result->work_us) < 1,
        [FLAG_HEAVY_TAIL] =
            has_heavy_tail(rounds, BRACKET_COMM) || has_heavy_tail(rounds, BRACKET_BOTH),
        [FLAG_BIASED] = fabs(estimates->control.value) >
                        fmax(CONTROL_TOLERANCE, stats_margin(estimates->control)),
        [FLAG_SKEWED] = !is_stream && result->skew_us > fmax(transfer_us, 1) / 2,
        [FLAG_SHARED_CORE] =
            rounds_centre(rounds, is_section ? BRACKET_BOTH : BRACKET_WORK, FIELD_OFF_CPU) > 0.1,
        [FLAG_BACKGROUND_LOAD] = estimates->charged,
    };
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (raised[flag])
            result_flag(result, flag);
}

void summary_fill(const struct rounds *rounds, const struct settings *settings,
                  struct result *result)
{
    struct estimates estimates = estimates_of(rounds);
    fill_common(rounds, &estimates, result);
    if (rounds->goal != GOAL_SECTION)
        fill_operation(rounds, &estimates, result);
    raise_flags(rounds, &estimates, settings, result);
}

static double relative_margin(const struct result *result)
{
    return result->total_hi_us / result->total_us - 1;
}

void summary_add_speedup(const struct result *before, const struct result *after,
                         const struct settings *settings, struct result *result)
{
    /* In between, the baseline may have run at either of its two speeds. */
    double drift = fabs(log(before->mops / after->mops)) / 2;
    double factor = exp(drift + hypot(relative_margin(result),
                                      fmax(relative_margin(before), relative_margin(after))));
    result->speedup = result->mops / sqrt(before->mops * after->mops);
    result->speedup_lo = result->speedup / factor;
    result->speedup_hi = result->speedup * factor;
    if (!(factor - 1 <= settings->precision))
        result_flag(result, FLAG_NOISY);
}
