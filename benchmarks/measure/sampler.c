#include "measure/sampler.h"

#include <math.h>

#include "base/random.h"
#include "measure/stats.h"
#include "measure/stopping.h"
#include "measure/summary.h"

/* Every choice made here rests on samples that all ranks hold alike, so they take the same path. */
struct sampler {
    const struct sampler_job *job;
    struct bracket_timer timer;
    struct result *result;
    struct error *error;
    struct rounds rounds;
    uint64_t order_seed;
    double unit_us;      /* of the load before MPI_Init, on the slowest working rank */
    double sized_for_us; /* the communication time that the work was sized for */
    double elapsed_us;
    int hopeless_retakes; /* brackets in a row that started late however often they were retaken */
};

static bool is_ok(const struct sampler *sampler)
{
    return sampler->error->status == STATUS_OK;
}

static struct sample take_once(struct sampler *sampler, enum bracket bracket, struct sample *mine)
{
    struct sample sample = bracket_time(&sampler->timer, bracket, mine);
    sampler->elapsed_us = sample.field[FIELD_ELAPSED_US];
    if (sample.field[FIELD_BAD_RANK] > 0)
        error_fail(sampler->error, "wrong data on rank %.0f after transfer %u",
                   sample.field[FIELD_BAD_RANK] - 1, sampler->timer.turn);
    return sample;
}

/* Retakes a bracket that some rank started late. Whether it was late is known before it runs, so
 * this favours neither fast nor slow samples. Ranks that share a core are always late. */
static struct sample take(struct sampler *sampler, enum bracket bracket, struct sample *mine)
{
    const int patience = 3;
    double tolerance_us = fmax(0.25, 0.01 * sampler->sized_for_us);
    int tries = sampler->hopeless_retakes < patience ? patience : 1;
    for (;;) {
        struct sample sample = take_once(sampler, bracket, mine);
        bool late = sample.field[FIELD_LATE_US] > tolerance_us;
        if (!late || --tries == 0 || !is_ok(sampler)) {
            sampler->hopeless_retakes = late ? sampler->hopeless_retakes + 1 : 0;
            return sample;
        }
    }
}

/* Repeats the operation, in batches, until a batch is no faster than those before it. Returns the
 * time of the operation. */
static double warm_up(struct sampler *sampler)
{
    enum { BATCH_MAX = 32 };
    const double batch_us = 200, limit_us = fmax(sampler->job->settings->budget_us / 2, 5e3);
    struct sample mine;
    double best_us = INFINITY, times_us[BATCH_MAX];

    /* The first one connects peers and touches pages, and says nothing about the rest. */
    take_once(sampler, BRACKET_COMM, &mine);
    double began_us = sampler->elapsed_us;
    for (int batches = 1; is_ok(sampler); batches++) {
        int count = 0;
        for (double sum_us = 0; count < BATCH_MAX && sum_us < batch_us; sum_us += times_us[count++])
            times_us[count] = take_once(sampler, BRACKET_COMM, &mine).field[FIELD_TOTAL_US];
        double time_us = stats_centre(times_us, count);
        bool settled = time_us > 0.95 * best_us;
        best_us = fmin(best_us, time_us);
        if (settled || (batches >= 2 && sampler->elapsed_us - began_us > limit_us))
            break;
    }

    double empty_us = INFINITY;
    for (int repeat = 0; repeat < 3; repeat++)
        empty_us = fmin(empty_us, take_once(sampler, BRACKET_EMPTY, &mine).field[FIELD_TOTAL_US]);
    return best_us - empty_us;
}

static int64_t units_in(double time_us, double unit_us)
{
    return llround(fmin(fmax(time_us / unit_us, 1), 0x1p62));
}

static void discard_rounds(struct sampler *sampler)
{
    const struct sampler_job *job = sampler->job;
    rounds_clear(&sampler->rounds);
    if (job->observe)
        job->observe(job->observer, -1, BRACKET_EMPTY, NULL);
}

/* Every working rank gets the same amount. */
static void size_work(struct sampler *sampler, double comm_us)
{
    const struct sampler_job *job = sampler->job;
    double interval_us = job->poll_interval_us;
    int64_t units = units_in(job->work * (job->work_relative ? comm_us : 1), sampler->unit_us);
    int64_t per_poll = interval_us > 0 ? units_in(interval_us, sampler->unit_us) : 0;
    /* In an endless stream, work after the last poll would be timed and its messages not counted.
     */
    if (per_poll && job->subject->goal == GOAL_AVAILABILITY)
        units = per_poll * units_in((double)units, (double)per_poll);
    bracket_set_work(&sampler->timer, units, per_poll);
    sampler->sized_for_us = comm_us;
    discard_rounds(sampler);
}

static void take_round(struct sampler *sampler)
{
    enum bracket order[BRACKETS] = {0};
    for (int index = 0; index < BRACKETS; index++) {
        int place = (int)random_below(&sampler->order_seed, index + 1);
        order[index] = order[place];
        order[place] = index;
    }

    const struct sampler_job *job = sampler->job;
    struct sample samples[BRACKETS] = {0}, mine;
    for (int index = 0; index < BRACKETS && is_ok(sampler); index++) {
        if (!rounds_wants(&sampler->rounds, order[index]))
            continue;
        samples[order[index]] = take(sampler, order[index], &mine);
        if (job->observe)
            job->observe(job->observer, sampler->rounds.count, order[index], &mine);
    }
    rounds_add(&sampler->rounds, samples);
}

/* A section's warm-up is its first round, which counts if it was long. */
static void warm_up_section(struct sampler *sampler)
{
    sampler->sized_for_us = INFINITY;
    take_round(sampler);
    sampler->sized_for_us = rounds_mean(&sampler->rounds, BRACKET_BOTH, FIELD_TOTAL_US);
    if (sampler->sized_for_us < LONG_BRACKET_US)
        discard_rounds(sampler);
}

static void take_rounds(struct sampler *sampler)
{
    const struct sampler_job *job = sampler->job;
    const int review_after = 3;
    int resizes_left = job->work_relative ? 2 : 0;
    double began_us = sampler->elapsed_us;
    while (is_ok(sampler) &&
           !stopping_enough(&sampler->rounds, job->settings, sampler->elapsed_us - began_us)) {
        take_round(sampler);
        if (sampler->rounds.count != review_after || resizes_left == 0)
            continue;
        /* Between stretches of work the operation may run at another speed than back to back. */
        double comm_us = stats_quantile(sampler->rounds.series[BRACKET_COMM][FIELD_TOTAL_US],
                                        review_after, 0.5) -
                         stats_quantile(sampler->rounds.series[BRACKET_EMPTY][FIELD_TOTAL_US],
                                        review_after, 0.5);
        if (comm_us > 0 && fabs(log(comm_us / fmax(sampler->sized_for_us, 1e-3))) > log(1.25)) {
            size_work(sampler, comm_us);
            resizes_left--;
        }
    }
}

/* In brackets of their own, since reading a counter takes as long as a small message. The result
 * is the mean over those brackets and over the ranks that are timed. */
static void count_events(struct sampler *sampler)
{
    struct bracket_timer *timer = &sampler->timer;
    const struct subject *subject = timer->subject;
    int repeats = subject->section ? 1 : MIN(sampler->rounds.count, 16);
    struct sample mine;
    timer->counters = sampler->job->counters;
    for (int repeat = 0; repeat < repeats; repeat++) {
        take_once(sampler, BRACKET_BOTH, &mine);
        if (!subject->section)
            take_once(sampler, BRACKET_WORK, &mine);
    }

    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        if (subject->section && phase != PHASE_WORK)
            continue;
        bool is_work = phase == PHASE_WORK || phase == PHASE_WORK_ALONE;
        bool counts = is_work ? subject->works : subject->timed;
        double sums[1 + RESULT_EVENTS_MAX] = {counts ? repeats : 0};
        for (int event = 0; counts && event < timer->counters->count; event++)
            sums[1 + event] = timer->counts[event][phase];
        team_allreduce(timer->team, sums, COUNT_OF(sums), MPI_DOUBLE, MPI_SUM);
        for (int event = 0; event < timer->counters->count; event++)
            sampler->result->events[event][phase] = sums[1 + event] / sums[0];
    }
}

void sampler_run(const struct sampler_job *job, struct result *result, struct error *error)
{
    struct sampler sampler = {
        .job = job,
        .timer = {.team = job->team,
                  .subject = job->subject,
                  .progress = job->progress,
                  .rma = job->rma,
                  .load = load_get(job->load),
                  .cold = job->cold},
        .result = result,
        .error = error,
        .rounds = {.goal = job->subject->goal, .has_baseline = job->subject->baseline},
        .order_seed = job->settings->seed,
    };
    double largest[] = {job->subject->works && !job->subject->section ? load_unit_us(job->load) : 0,
                        job->subject->payload_bytes};
    team_allreduce(job->team, largest, COUNT_OF(largest), MPI_DOUBLE, MPI_MAX);
    sampler.unit_us = largest[0];

    bracket_timer_open(&sampler.timer, job->clock_per_rank);
    if (job->subject->section)
        warm_up_section(&sampler);
    else
        size_work(&sampler, warm_up(&sampler));
    take_rounds(&sampler);
    if (is_ok(&sampler) && job->counters)
        count_events(&sampler);
    if (is_ok(&sampler)) {
        /* Asked last: a thread that shares a core may not have had a turn when the point began. */
        bool library_busy = !team_all(job->team, !job->library_is_busy(job->observer));
        if (library_busy && sampler.timer.load->uses_cpu)
            sampler.rounds.quiet_work_us = (double)sampler.timer.units * sampler.unit_us;
        result->skew_us = start_error_us(sampler.timer.start);
        summary_fill(&sampler.rounds, job->settings, result);
        result->verified = true;
        if (largest[1] > 0 && job->subject->goal != GOAL_AVAILABILITY)
            result->bandwidth_mb_s = largest[1] / result->comm_us;
    }
    bracket_timer_close(&sampler.timer);
    rounds_clear(&sampler.rounds);
}
