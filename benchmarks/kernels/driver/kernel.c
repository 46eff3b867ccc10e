/* The driver: times a kernel, repeats it, and fills the row. */
#include "kernels/driver/kernel.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/driver/baseline.h"
#include "measure/start.h"
#include "measure/stats.h"
#include "runtime/clock.h"

/* A run this long amortises what only the first run pays for, so it needs no warm-up. */
#define LONG_RUN_US 0.5e6
#define VERY_LONG_RUN_US 10e6
enum { ROUNDS_MAX = 1000 };

/* What a repeat yields. The ranks combine the first group by maximum, the second by sum. */
enum series {
    TOTAL_US,
    WORK_US,
    HELPER_CPU_US,
    LATE_US,
    OFF_CORE_SHARE,
    SPENT_US, /* since the first repeat began */
    STEALS_TRIED,
    STEALS_WON,
    EXPOSED_US, /* derived */
    SERIES
};

struct session {
    struct run *run;
    const struct kernel *kernel;
    void *state;
    struct exchange *exchange;
    struct progress *progress; /* NULL for the blocking version */
    struct start *start;
    double began_us;
    double *series[SERIES];
    int rounds;
};

static void time_section(const struct session *session, double *sample)
{
    struct progress *progress = session->progress;
    struct rma_tally before = {0}, after = {0};
    if (progress) {
        progress_engage(progress, true);
        if (session->run->rma)
            before = rma_read_tally(session->run->rma);
        before.ghost_cpu_us += progress_helper_cpu_us(progress);
    }
    const double lead_us = 100;
    double deadline_us = start_agree(session->start, lead_us);
    double cpu_us = clock_thread_cpu_us(), cpu_read_us = clock_now_us();
    start_await(session->start, deadline_us);
    run_count_begin(session->run);
    double started_us = clock_now_us();
    exchange_begin(session->exchange);
    session->kernel->run(session->state);
    double calls_us = exchange_end(session->exchange);
    double ended_us = clock_now_us();
    run_count_end(session->run);
    cpu_us = clock_thread_cpu_us() - cpu_us;
    if (progress) {
        if (session->run->rma)
            after = rma_read_tally(session->run->rma);
        after.ghost_cpu_us += progress_helper_cpu_us(progress);
        progress_engage(progress, false);
    }

    sample[TOTAL_US] = ended_us - started_us;
    sample[WORK_US] = sample[TOTAL_US] - calls_us;
    sample[HELPER_CPU_US] = after.ghost_cpu_us - before.ghost_cpu_us;
    sample[LATE_US] = MAX(started_us - deadline_us, 0);
    sample[OFF_CORE_SHARE] = 1 - cpu_us / (ended_us - cpu_read_us);
    sample[SPENT_US] = ended_us - session->began_us;
    sample[STEALS_TRIED] = after.steals_tried - before.steals_tried;
    sample[STEALS_WON] = after.steals_won - before.steals_won;
}

/* Returns whether the answer was right on every rank. */
static bool repeat(const struct session *session, double *sample, double *own_us)
{
    const struct team *team = session->run->team;
    session->kernel->reset(session->state);
    time_section(session, sample);
    *own_us = sample[TOTAL_US];
    team_allreduce(team, sample, STEALS_TRIED, MPI_DOUBLE, MPI_MAX);
    team_allreduce(team, &sample[STEALS_TRIED], EXPOSED_US - STEALS_TRIED, MPI_DOUBLE, MPI_SUM);
    sample[EXPOSED_US] = sample[TOTAL_US] - sample[WORK_US];

    if (!session->kernel->verify(session->state))
        error_fail(session->run->error, "the result did not verify on rank %d", team->rank);
    return team_agree(team, session->run->error);
}

static bool is_precise(const struct session *session)
{
    struct estimate total = stats_estimate(session->series[TOTAL_US], session->rounds);
    return (total.hi - total.lo) / 2 <= session->run->settings->precision * total.value;
}

/* Long runs vary little and cost much. Two are the fewest that give an interval. */
static int fewest_rounds(double run_us)
{
    if (run_us < LONG_RUN_US)
        return 5;
    return run_us < VERY_LONG_RUN_US ? 3 : 2;
}

/* Every rank holds the same samples, so all decide alike. */
static bool has_enough(const struct session *session)
{
    const struct settings *settings = session->run->settings;
    int last = session->rounds - 1;
    int least = fewest_rounds(session->series[TOTAL_US][0]);
    if (session->rounds < (settings->min_rounds > 0 ? settings->min_rounds : least))
        return false;
    return session->rounds >= ROUNDS_MAX ||
           session->series[SPENT_US][last] >= settings->budget_us || is_precise(session);
}

static bool take_samples(struct session *session)
{
    session->began_us = clock_now_us();
    for (bool warm = false; session->rounds == 0 || !has_enough(session); warm = true) {
        double sample[SERIES], own_us;
        if (!repeat(session, sample, &own_us))
            return false;
        if (!warm && sample[TOTAL_US] < LONG_RUN_US)
            continue;
        for (int series = 0; series < SERIES; series++)
            session->series[series][session->rounds] = sample[series];
        /* A baseline from kernel_prepare has no row for its times to belong to. */
        if (session->run->progress)
            run_record(session->run, session->rounds, "both", own_us);
        session->rounds++;
    }
    return true;
}

static double centre_of(const struct session *session, enum series series)
{
    return stats_centre(session->series[series], session->rounds);
}

static void report_times(const struct session *session, double operations)
{
    struct result *result = session->run->result;
    const double *total_us = session->series[TOTAL_US];
    struct estimate total = stats_estimate(total_us, session->rounds);
    struct estimate exposed = stats_estimate(session->series[EXPOSED_US], session->rounds);
    result->verified = true;
    result->samples = session->rounds;
    result->total_us = total.value;
    result->total_lo_us = total.lo;
    result->total_hi_us = total.hi;
    result->total_mean_us = stats_mean(total_us, session->rounds);
    result->total_p95_us = stats_quantile(total_us, session->rounds, 0.95);
    result->exposed_us = exposed.value;
    result->exposed_lo_us = exposed.lo;
    result->exposed_hi_us = exposed.hi;
    result->work_us = total.value - exposed.value;
    result->mops = operations / total.value;
    result->skew_us = start_error_us(session->start) + centre_of(session, LATE_US);
    result->helper_cpu_us = centre_of(session, HELPER_CPU_US);
    result->steals_tried = stats_mean(session->series[STEALS_TRIED], session->rounds);
    result->steals_won = stats_mean(session->series[STEALS_WON], session->rounds);
    result->path = exchange_path(session->exchange);
}

static void report_doubts(const struct session *session)
{
    struct result *result = session->run->result;
    double precision = session->run->settings->precision;
    const double noticeable_share = 0.1;
    if (!is_precise(session))
        result_flag(result, FLAG_NOISY);
    if (result->total_mean_us > (1 + noticeable_share) * result->total_us)
        result_flag(result, FLAG_HEAVY_TAIL);
    if (result->skew_us > precision * result->total_us)
        result_flag(result, FLAG_SKEWED);
    if (centre_of(session, OFF_CORE_SHARE) > noticeable_share)
        result_flag(result, FLAG_SHARED_CORE);
}

static void report_speedup(const struct session *session, double operations)
{
    struct result *result = session->run->result;
    const struct baseline *baseline = baseline_find(session->run);
    if (!baseline || baseline->count == 0)
        return;
    struct estimate ratio = stats_ratio_estimate(baseline->total_us, baseline->count,
                                                 session->series[TOTAL_US], session->rounds);
    /* A problem that grows with the ranks is smaller when ghosts take some of them. */
    double share = operations == baseline->operations ? 1 : operations / baseline->operations;
    result->speedup = share * ratio.value;
    result->speedup_lo = share * ratio.lo;
    result->speedup_hi = share * ratio.hi;
}

static void measure(struct session *session)
{
    struct run *run = session->run;
    session->start = start_create(run->team, false);
    for (int series = 0; series < SERIES; series++)
        session->series[series] =
            memory_new(MAX(run->settings->min_rounds, ROUNDS_MAX), sizeof(double));

    if (take_samples(session)) {
        double operations = session->kernel->operations(session->state);
        report_times(session, operations);
        report_doubts(session);
        if (exchange_overlaps(session->exchange)) {
            report_speedup(session, operations);
        } else {
            baseline_keep(run, session->series[TOTAL_US], session->rounds, operations);
            run->result->speedup = run->result->speedup_lo = run->result->speedup_hi = 1;
        }
    }

    for (int series = 0; series < SERIES; series++)
        free(session->series[series]);
    start_free(session->start);
}

void kernel_measure(struct run *run, const struct kernel *kernel)
{
    const struct point *point = run->point;
    struct session session = {
        .run = run,
        .kernel = kernel,
        .progress = point->exchange == EXCHANGE_BLOCKING ? NULL : run->progress,
    };
    session.exchange = exchange_create((struct exchange_setup){
        .kind = point->exchange,
        .sync = point->sync,
        .team = run->team,
        .progress = session.progress,
        .rma = run->rma,
        .error = run->error,
    });
    if (point->exchange == EXCHANGE_BLOCKING)
        baseline_keep(run, NULL, 0, 0);

    const struct kernel_context context = {
        .point = point,
        .team = run->team,
        .exchange = session.exchange,
        .error = run->error,
        .seed = (uint64_t)run->settings->seed,
    };
    session.state = kernel->create(&context);
    if (session.state) {
        measure(&session);
        kernel->destroy(session.state);
    }
    exchange_free(session.exchange);
}

void kernel_prepare(struct run *run)
{
    if (run->point->exchange == EXCHANGE_BLOCKING || baseline_find(run))
        return;
    struct point point = baseline_point(run->point);
    struct result unreported = result_empty();
    struct run blocking = *run;
    blocking.point = &point;
    blocking.result = &unreported;
    blocking.error = &(struct error){0};
    blocking.aside = true;
    run->benchmark->run(&blocking);
}

bool kernel_means(const struct point *point, enum axis axis)
{
    if (axis == AXIS_RMA)
        return point->exchange == EXCHANGE_ONE_SIDED;
    if (axis == AXIS_CHUNKS || axis == AXIS_PROGRESS)
        return point->exchange != EXCHANGE_BLOCKING;
    return true;
}

bool kernel_close(double value, double expected, double tolerance)
{
    return fabs(value - expected) <= tolerance * fabs(expected);
}
