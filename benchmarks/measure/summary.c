#include "measure/summary.h"

#include <math.h>

#include "measure/estimates.h"
#include "measure/stopping.h"

static const double CONTROL_TOLERANCE = 0.03;

#define STORE(name, unit)                                                                          \
    (result->name##unit = estimates->name##unit.value,                                             \
     result->name##_lo##unit = estimates->name##unit.lo,                                           \
     result->name##_hi##unit = estimates->name##unit.hi)

static double net_us(const struct estimates *estimates, double time_us)
{
    return fmax(time_us - estimates->empty_us, 0);
}

/* Whether every round that counts towards the centre gave a bandwidth. */
static bool has_flowed(const struct rounds *rounds)
{
    return stats_quantile(rounds->series[BRACKET_BOTH][FIELD_ROUND_TRIPS], rounds->count, 0.2) >= 2;
}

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
    STORE(blocking, _us);
    result->samples = rounds->count;
    result->work_us = estimates->work_us.value;
    result->control_overlap = estimates->control.value;
    result->total_mean_us = net_us(estimates, stats_mean(totals_us, rounds->count));
    result->total_p95_us = net_us(estimates, stats_quantile(totals_us, rounds->count, 0.95));
    result->helper_cpu_us = rounds_centre(rounds, BRACKET_BOTH, FIELD_HELPER_US);
    result->steals_tried = rounds_mean(rounds, BRACKET_BOTH, FIELD_STEALS_TRIED);
    result->steals_won = rounds_mean(rounds, BRACKET_BOTH, FIELD_STEALS_WON);
    result->skew_us = fmax(result->skew_us, 0) + rounds_centre(rounds, BRACKET_BOTH, FIELD_LATE_US);
}

/* Only if a test saw the end in every round that counts towards the centre. */
static void fill_completion(const struct rounds *rounds, struct result *result)
{
    double done_us = rounds_centre(rounds, BRACKET_BOTH, FIELD_DONE_US);
    if (done_us == 0 || isinf(done_us))
        return;
    result->done_us = done_us;
    result->polls = rounds_centre(rounds, BRACKET_BOTH, FIELD_POLLS);
}

/* What only an operation has, whose communication and work are also timed apart. */
static void fill_operation(const struct rounds *rounds, const struct estimates *estimates,
                           struct result *result)
{
    result->slowdown = rounds_centre(rounds, BRACKET_BOTH, FIELD_WORK_US) /
                       rounds_centre(rounds, BRACKET_WORK, FIELD_WORK_US);
    result->comm_mean_us =
        net_us(estimates, rounds_mean(rounds, BRACKET_COMM, FIELD_TIMED_SUM_US) /
                              rounds_mean(rounds, BRACKET_COMM, FIELD_TIMED_RANKS));
    result->bandwidth_mb_s = estimates->bandwidth_mb_s;
    result->operations_per_s = estimates->operations_per_s;
    if (rounds->goal != GOAL_COMPLETION)
        result->test_us = phase_us(rounds, FIELD_TEST_US, BRACKET_WORK);
    if (rounds->goal == GOAL_AVAILABILITY && has_flowed(rounds))
        result->bandwidth_mb_s = rounds_centre(rounds, BRACKET_BOTH, FIELD_BANDWIDTH_MB_S);
    if (rounds->goal != GOAL_OVERLAP)
        return;
    fill_completion(rounds, result);
    result->post_us = phase_us(rounds, FIELD_POST_US, BRACKET_EMPTY);
    result->wait_us = phase_us(rounds, FIELD_WAIT_US, BRACKET_EMPTY);
    if (!isnan(result->overlap))
        result->overlap_mean =
            estimates_overlap(net_us(estimates, rounds_mean(rounds, BRACKET_COMM, FIELD_TOTAL_US)),
                              net_us(estimates, rounds_mean(rounds, BRACKET_WORK, FIELD_TOTAL_US)),
                              result->total_mean_us);
}

/* The share of the baseline's time that would remain if the shorter of its communication and its
 * computation were hidden entirely. A section without a baseline is its own. */
static double ideal_share(const struct rounds *rounds)
{
    enum bracket bracket = rounds->has_baseline ? BRACKET_BASELINE : BRACKET_BOTH;
    double work_share = rounds_centre(rounds, bracket, FIELD_WORK_US) /
                        rounds_centre(rounds, bracket, FIELD_TOTAL_US);
    return fmax(work_share, 1 - work_share);
}

static void fill_section(const struct rounds *rounds, struct result *result)
{
    double baseline_us = result->total_us * (rounds->has_baseline ? result->speedup : 1);
    result->ideal_us = baseline_us * ideal_share(rounds);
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

/* The control's work runs beside the library's threads, with nothing in flight. */
static bool is_slowed_by_library(const struct rounds *rounds)
{
    if (!rounds->has_background || rounds->goal != GOAL_OVERLAP)
        return false;
    int count = rounds->controlled ? rounds->controlled : rounds->count;
    return stats_centre(rounds->series[BRACKET_CONTROL][FIELD_WORK_US], count) >
           1.05 * stats_centre(rounds->series[BRACKET_WORK][FIELD_WORK_US], count);
}

static bool is_biased(const struct rounds *rounds, const struct estimates *estimates)
{
    bool misreads =
        fabs(estimates->control.value) > fmax(CONTROL_TOLERANCE, stats_margin(estimates->control));
    return (misreads && !is_slowed_by_library(rounds)) ||
           estimates->overlap.lo > 1 + CONTROL_TOLERANCE;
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
        [FLAG_BIASED] = is_biased(rounds, estimates),
        [FLAG_SKEWED] = !is_stream && result->skew_us > fmax(transfer_us, 1) / 2,
        [FLAG_SHARED_CORE] =
            rounds_centre(rounds, is_section ? BRACKET_BOTH : BRACKET_WORK, FIELD_OFF_CPU) > 0.1,
        [FLAG_BACKGROUND_LOAD] = is_slowed_by_library(rounds),
        [FLAG_UNASSISTED] = rounds_mean(rounds, BRACKET_BOTH, FIELD_UNASSISTED) > 0.5,
        [FLAG_FEW_MESSAGES] = is_stream && !has_flowed(rounds),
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
    result->ideal_us = rounds->has_floor ? estimates.ideal_us.value : result->ideal_us;
    result->floor_us = estimates.floor_us.value;
    if (rounds->goal == GOAL_SECTION && !rounds->has_floor)
        fill_section(rounds, result);
    else if (rounds->goal != GOAL_SECTION)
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
    result->ideal_us =
        result->speedup * result->total_us *
        sqrt(before->ideal_us / before->total_us * after->ideal_us / after->total_us);
    if (!(factor - 1 <= settings->precision))
        result_flag(result, FLAG_NOISY);
}
