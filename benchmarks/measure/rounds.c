#include "measure/rounds.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/stats.h"

enum { CONTROL_ROUNDS = 4, MIN_ROUNDS = 7, SAFE_ROUNDS = 24, MAX_ROUNDS = 200000 };

/* Times are never divided by less than this. */
static const double RESOLUTION_US = 0.001;
static const double CONTROL_TOLERANCE = 0.03;

const char *rounds_bracket_name(int index)
{
    static const char *const names[] = {"comm", "work", "both", "empty", "control"};
    return NAME_AT(names, index);
}

bool rounds_wants(const struct rounds *rounds, enum bracket bracket)
{
    return bracket != BRACKET_CONTROL || (rounds->goal == GOAL_OVERLAP && !rounds->controlled);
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
    rounds->count++;
}

void rounds_clear(struct rounds *rounds)
{
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        for (int field = 0; field < FIELDS; field++)
            free(rounds->series[bracket][field]);
    *rounds = (struct rounds){.goal = rounds->goal};
}

static double centre(const struct rounds *rounds, enum bracket bracket, enum field field)
{
    return stats_centre(rounds->series[bracket][field], rounds->count);
}

static double mean(const struct rounds *rounds, enum bracket bracket, enum field field)
{
    return stats_mean(rounds->series[bracket][field], rounds->count);
}

/* Each bracket's time, less the cost of timing. */
struct times {
    double us[BRACKETS];
    double empty_us;
    bool charged; /* the work's time is that from before MPI_Init */
};

static struct times times_of(const struct rounds *rounds)
{
    struct times times = {.empty_us = centre(rounds, BRACKET_EMPTY, FIELD_TOTAL_US)};
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        if (bracket != BRACKET_EMPTY)
            times.us[bracket] =
                fmax(centre(rounds, bracket, FIELD_TOTAL_US) - times.empty_us, RESOLUTION_US);
    if (rounds->goal == GOAL_COMPLETION) /* the ranks that work are not the timed ones */
        times.us[BRACKET_WORK] = centre(rounds, BRACKET_WORK, FIELD_WORK_US);

    /* Each stop for a poll reads the clock twice, and times one of the readings. */
    double quiet_us = rounds->quiet_work_us + 2 * centre(rounds, BRACKET_WORK, FIELD_TEST_US);
    times.charged = rounds->quiet_work_us > 0 && times.us[BRACKET_WORK] > 1.05 * quiet_us;
    if (times.charged)
        times.us[BRACKET_WORK] = quiet_us;
    return times;
}

/* The interval of a function of the net times, from its value and its derivative by each. */
static struct estimate estimate(const struct rounds *rounds, const struct times *times,
                                double value, double slopes[BRACKETS])
{
    const double *series[BRACKETS];
    if (times->charged)
        slopes[BRACKET_WORK] = 0;
    for (int bracket = 0; bracket < BRACKETS; bracket++) {
        series[bracket] = rounds->series[bracket][FIELD_TOTAL_US];
        if (bracket != BRACKET_EMPTY)
            slopes[BRACKET_EMPTY] -= slopes[bracket];
    }
    double half_width = stats_half_width(series, slopes, BRACKETS, rounds->count);
    return (struct estimate){value, value - half_width, value + half_width};
}

static struct estimate time_of(const struct rounds *rounds, const struct times *times,
                               enum bracket bracket)
{
    double slopes[BRACKETS] = {0};
    slopes[bracket] = 1;
    return estimate(rounds, times, times->us[bracket], slopes);
}

static double overlap_formula(double comm_us, double work_us, double total_us)
{
    return (comm_us + work_us - total_us) / fmax(fmin(comm_us, work_us), RESOLUTION_US);
}

static struct estimate overlap_of(const struct rounds *rounds, const struct times *times,
                                  enum bracket together)
{
    const double *us = times->us;
    enum bracket shorter = us[BRACKET_COMM] < us[BRACKET_WORK] ? BRACKET_COMM : BRACKET_WORK;
    double overlap = overlap_formula(us[BRACKET_COMM], us[BRACKET_WORK], us[together]);
    double slopes[BRACKETS] = {[BRACKET_COMM] = 1 / us[shorter], [BRACKET_WORK] = 1 / us[shorter]};
    slopes[together] = -1 / us[shorter];
    slopes[shorter] -= overlap / us[shorter];
    return estimate(rounds, times, overlap, slopes);
}

/* From the rounds that have it. A library thread slows the control's work as it slows work alone,
 * so here it is not charged. */
static struct estimate control_of(const struct rounds *rounds)
{
    struct rounds leading = *rounds;
    leading.count = rounds->controlled ? rounds->controlled : rounds->count;
    leading.quiet_work_us = 0;
    struct times times = times_of(&leading);
    return overlap_of(&leading, &times, BRACKET_CONTROL);
}

static struct estimate availability_of(const struct rounds *rounds, const struct times *times)
{
    double total_us = times->us[BRACKET_BOTH], availability = times->us[BRACKET_WORK] / total_us;
    double slopes[BRACKETS] = {
        [BRACKET_WORK] = 1 / total_us, [BRACKET_BOTH] = -availability / total_us};
    return estimate(rounds, times, availability, slopes);
}

static double half_width(struct estimate estimate)
{
    return estimate.hi - estimate.value;
}

/* The half-width that --precision bounds. NAN after one round. */
static double uncertainty(const struct rounds *rounds, const struct times *times)
{
    if (rounds->goal == GOAL_OVERLAP)
        return half_width(overlap_of(rounds, times, BRACKET_BOTH));
    if (rounds->goal == GOAL_AVAILABILITY)
        return half_width(availability_of(rounds, times));
    return half_width(time_of(rounds, times, BRACKET_BOTH)) / times->us[BRACKET_BOTH];
}

bool rounds_enough(struct rounds *rounds, const struct settings *settings, double elapsed_us)
{
    /* The control takes a third of each round, which a slow operation needs for its own interval.
     */
    if (!rounds->controlled && rounds->count >= CONTROL_ROUNDS &&
        elapsed_us > settings->budget_us / 4)
        rounds->controlled = rounds->count;

    if (rounds->count < (settings->min_rounds ? settings->min_rounds : MIN_ROUNDS))
        return false;
    if (elapsed_us >= settings->budget_us || rounds->count >= MAX_ROUNDS)
        return true;

    /* Rounds that all fall in one instant share its disturbances, which no interval shows. */
    if (elapsed_us < settings->budget_us / 16)
        return false;

    /* Stopping at the first narrow interval favours samples whose spread is small by luck. So look
     * seldom, and ask more of an interval that rests on few rounds. */
    if (rounds->count < rounds->next_look)
        return false;
    rounds->next_look = rounds->count + MAX(rounds->count / 4, 2);
    double wanted = settings->precision * (rounds->count < SAFE_ROUNDS ? 0.6 : 1);

    struct times times = times_of(rounds);
    return uncertainty(rounds, &times) <= wanted &&
           (!rounds_wants(rounds, BRACKET_CONTROL) ||
            half_width(control_of(rounds)) <= 1.25 * wanted);
}

#define STORE(result, name, unit, from)                                                            \
    do {                                                                                           \
        struct estimate stored = (from);                                                           \
        (result)->name##unit = stored.value;                                                       \
        (result)->name##_lo##unit = stored.lo;                                                     \
        (result)->name##_hi##unit = stored.hi;                                                     \
    } while (0)

static double phase_us(const struct rounds *rounds, enum field field, enum bracket without)
{
    return fmax(centre(rounds, BRACKET_BOTH, field) - centre(rounds, without, field), 0);
}

static void summarise_times(const struct rounds *rounds, const struct times *times,
                            struct result *result)
{
    const double *totals_us = rounds->series[BRACKET_BOTH][FIELD_TOTAL_US];
    STORE(result, comm, _us, time_of(rounds, times, BRACKET_COMM));
    STORE(result, total, _us, time_of(rounds, times, BRACKET_BOTH));
    result->work_us = times->us[BRACKET_WORK];
    result->slowdown =
        centre(rounds, BRACKET_BOTH, FIELD_WORK_US) /
        (times->charged ? rounds->quiet_work_us : centre(rounds, BRACKET_WORK, FIELD_WORK_US));
    result->total_mean_us = stats_mean(totals_us, rounds->count) - times->empty_us;
    result->total_p95_us = stats_quantile(totals_us, rounds->count, 0.95) - times->empty_us;
    result->comm_mean_us = mean(rounds, BRACKET_COMM, FIELD_TIMED_SUM_US) /
                               mean(rounds, BRACKET_COMM, FIELD_TIMED_RANKS) -
                           times->empty_us;
    if (rounds->goal == GOAL_OVERLAP) {
        result->post_us = phase_us(rounds, FIELD_POST_US, BRACKET_EMPTY);
        result->wait_us = phase_us(rounds, FIELD_WAIT_US, BRACKET_EMPTY);
    }
    result->helper_cpu_us = centre(rounds, BRACKET_BOTH, FIELD_HELPER_US);
    result->steals_tried = mean(rounds, BRACKET_BOTH, FIELD_STEALS_TRIED);
    result->steals_won = mean(rounds, BRACKET_BOTH, FIELD_STEALS_WON);
}

/* For goals whose timed ranks are those that work. */
static void summarise_cost(const struct rounds *rounds, const struct times *times,
                           struct result *result)
{
    result->test_us = phase_us(rounds, FIELD_TEST_US, BRACKET_WORK);
    double slopes[BRACKETS] = {[BRACKET_WORK] = -1, [BRACKET_BOTH] = 1};
    STORE(result, exposed, _us,
          estimate(rounds, times, result->total_us - result->work_us, slopes));
    STORE(result, availability, , availability_of(rounds, times));
}

static void summarise_overlap(const struct rounds *rounds, const struct times *times,
                              struct result *result)
{
    STORE(result, overlap, , overlap_of(rounds, times, BRACKET_BOTH));
    double comm_us = mean(rounds, BRACKET_COMM, FIELD_TOTAL_US) - times->empty_us;
    double work_us = rounds->quiet_work_us > 0
                         ? result->work_us
                         : mean(rounds, BRACKET_WORK, FIELD_TOTAL_US) - times->empty_us;
    result->overlap_mean = overlap_formula(comm_us, work_us, result->total_mean_us);

    struct estimate control = control_of(rounds);
    result->control_overlap = control.value;
    if (fabs(control.value) > fmax(CONTROL_TOLERANCE, half_width(control)))
        result_flag(result, FLAG_BIASED);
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

void rounds_summarise(const struct rounds *rounds, const struct settings *settings,
                      struct result *result)
{
    struct times times = times_of(rounds);
    result->samples = rounds->count;
    summarise_times(rounds, &times, result);
    if (rounds->goal != GOAL_COMPLETION)
        summarise_cost(rounds, &times, result);
    if (rounds->goal == GOAL_OVERLAP)
        summarise_overlap(rounds, &times, result);
    if (rounds->goal == GOAL_AVAILABILITY)
        result->bandwidth_mb_s = centre(rounds, BRACKET_BOTH, FIELD_MOVED_BYTES) / result->total_us;

    /* The caller has put the clocks' error here. */
    result->skew_us = (isnan(result->skew_us) ? 0 : result->skew_us) +
                      centre(rounds, BRACKET_COMM, FIELD_LATE_US);

    if (!(uncertainty(rounds, &times) <= settings->precision))
        result_flag(result, FLAG_NOISY);
    if (fmin(result->comm_us, result->work_us) < 1 && rounds->goal != GOAL_AVAILABILITY)
        result_flag(result, FLAG_TOO_SHORT);
    if (has_heavy_tail(rounds, BRACKET_COMM) || has_heavy_tail(rounds, BRACKET_BOTH))
        result_flag(result, FLAG_HEAVY_TAIL);
    if (result->skew_us > fmax(result->comm_us, 1) / 2 && rounds->goal != GOAL_AVAILABILITY)
        result_flag(result, FLAG_SKEWED);
    if (centre(rounds, BRACKET_WORK, FIELD_OFF_CPU) > 0.1)
        result_flag(result, FLAG_SHARED_CORE);
    if (times.charged)
        result_flag(result, FLAG_BACKGROUND_LOAD);
}
