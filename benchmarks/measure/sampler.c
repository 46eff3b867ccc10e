#include "measure/sampler.h"

#include <math.h>

#include "base/random.h"
#include "measure/sizing.h"
#include "measure/stats.h"
#include "measure/stopping.h"
#include "measure/summary.h"
#include "runtime/clock.h"
#include "runtime/host.h"

/* Every choice made here rests on samples that all ranks hold alike, so they take the same path. */
struct sampler {
    const struct sampler_job *job;
    struct bracket_timer timer;
    struct result *result;
    struct error *error;
    struct rounds rounds;
    uint64_t order_seed;
    struct sizing sizing;
    double late_us; /* a bracket that starts later than this is retaken */
    double elapsed_us;
    double spent_us;      /* of the budget, before the first round */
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
        error_fail(sampler->error, "wrong data on rank %.0f after transfer %u%s",
                   sample.field[FIELD_BAD_RANK] - 1, sampler->timer.iteration,
                   bracket == BRACKET_BASELINE && !sampler->job->subject->section
                       ? ", by the blocking call; --blocking off leaves that out"
                       : "");
    return sample;
}

/* Retakes a bracket that some rank started late. Whether it was late is known before it runs, so
 * this favours neither fast nor slow samples. Ranks that share a core are always late. */
static struct sample take(struct sampler *sampler, enum bracket bracket, struct sample *mine)
{
    const int patience = 3;
    int tries = sampler->hopeless_retakes < patience ? patience : 1;
    for (;;) {
        struct sample sample = take_once(sampler, bracket, mine);
        bool late = sample.field[FIELD_LATE_US] > sampler->late_us;
        if (!late || --tries == 0 || !is_ok(sampler)) {
            sampler->hopeless_retakes = late ? sampler->hopeless_retakes + 1 : 0;
            return sample;
        }
    }
}

static double timing_cost_us(struct sampler *sampler)
{
    struct sample mine;
    double least_us = INFINITY;
    for (int repeat = 0; repeat < 3; repeat++)
        least_us = fmin(least_us, take_once(sampler, BRACKET_EMPTY, &mine).field[FIELD_TOTAL_US]);
    return least_us;
}

/* Repeats the operation, in batches, until a batch is no faster than those before it and touches
 * no new page: a library may go through hundreds of buffers before it uses one again, and is
 * steadily slow until then. Returns the time of the operation. */
static double warm_up(struct sampler *sampler, enum bracket bracket)
{
    enum { BATCH_MAX = 32 };
    const double batch_us = 200, limit_us = fmax(sampler->job->settings->budget_us / 2, 10e3);
    /* After so long, or in a transfer that fills batches by itself, the faults are the operation's
     * own: it maps and unmaps memory each time. */
    const double faults_limit_us = 10e3;
    struct sample mine;
    double best_us = INFINITY, times_us[BATCH_MAX];

    /* The first one connects peers and touches pages, and says nothing about the rest. */
    take_once(sampler, bracket, &mine);
    double began_us = sampler->elapsed_us;
    for (int batches = 1; is_ok(sampler); batches++) {
        int64_t faults = host_page_faults();
        int count = 0;
        for (double sum_us = 0; count < BATCH_MAX && sum_us < batch_us; sum_us += times_us[count++])
            times_us[count] = take_once(sampler, bracket, &mine).field[FIELD_TOTAL_US];
        bool faulted = !team_all(sampler->job->team, host_page_faults() == faults);
        double time_us = stats_centre(times_us, count), spent_us = sampler->elapsed_us - began_us;
        faulted &= time_us < 2 * batch_us;
        bool settled = time_us > 0.95 * best_us && (!faulted || spent_us > faults_limit_us);
        best_us = fmin(best_us, time_us);
        if (settled || (batches >= 2 && spent_us > limit_us))
            break;
    }
    return best_us - timing_cost_us(sampler);
}

/* The nonblocking form has warmed up all but the buffers that the blocking call allocates. Nobody
 * asked for this call, so its time comes out of the budget. A short one is cheap to repeat, and
 * MPICH changes its algorithm within a node after five collectives. */
static void warm_up_blocking(struct sampler *sampler)
{
    const int least_calls = sampler->sizing.comm_us < 50 ? 8 : 1, most_calls = least_calls + 1;
    const double began_us = sampler->elapsed_us;
    struct sample mine;
    for (int calls = 0; calls < most_calls && is_ok(sampler); calls++) {
        int64_t faults = host_page_faults();
        take_once(sampler, BRACKET_BASELINE, &mine);
        sampler->spent_us = sampler->elapsed_us - began_us;
        if (team_all(sampler->job->team, host_page_faults() == faults) && calls + 1 >= least_calls)
            return;
    }
}

static void discard_rounds(struct sampler *sampler)
{
    const struct sampler_job *job = sampler->job;
    rounds_clear(&sampler->rounds);
    if (job->observe)
        job->observe(job->observer, -1, BRACKET_EMPTY, NULL);
}

static void size_work(struct sampler *sampler)
{
    const struct sizing *sizing = &sampler->sizing;
    bracket_set_work(&sampler->timer, sizing_units(sizing), sizing_units_per_poll(sizing));
    sampler->late_us = fmax(0.25, 0.01 * sizing->comm_us);
    discard_rounds(sampler);
}

/* Makes the work so long that each message in flight makes several round trips. */
static void size_work_for_stream(struct sampler *sampler)
{
    const double wanted_trips = 5, shortest_us = 4096, longest_us = 20e6;
    struct sizing *sizing = &sampler->sizing;
    struct sample mine;
    sizing->amount = fmax(shortest_us, (wanted_trips + 1) * sizing->interval_us);
    for (size_work(sampler); is_ok(sampler) && sizing->amount < longest_us; size_work(sampler)) {
        double trips = take_once(sampler, BRACKET_BOTH, &mine).field[FIELD_ROUND_TRIPS];
        if (trips >= wanted_trips)
            break;
        sizing->amount *= (wanted_trips + 2) / (trips + 1);
    }
}

static void take_round(struct sampler *sampler)
{
    uint32_t order[BRACKETS];
    random_order(&sampler->order_seed, order, BRACKETS);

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

static void begin_operation(struct sampler *sampler, double unit_us)
{
    const struct sampler_job *job = sampler->job;
    sampler->sizing = (struct sizing){
        .amount = job->work,
        .relative = job->work_relative,
        .interval_us = job->poll_interval_us,
        /* Work after the last poll would be timed, and its messages not counted. */
        .ends_on_poll = job->subject->goal == GOAL_AVAILABILITY,
        .unit_us = unit_us,
        .comm_us = warm_up(sampler, BRACKET_COMM),
    };
    if (sampler->rounds.brief_baseline)
        warm_up_blocking(sampler);
    else if (sampler->rounds.has_baseline)
        warm_up(sampler, BRACKET_BASELINE);
    if (job->work < 0 && job->subject->goal == GOAL_AVAILABILITY)
        size_work_for_stream(sampler);
    else
        size_work(sampler);
}

/* A section's warm-up is its first round, which counts if it was long. */
static void begin_section(struct sampler *sampler)
{
    sampler->late_us = INFINITY;
    take_round(sampler);
    double time_us = rounds_mean(&sampler->rounds, BRACKET_BOTH, FIELD_TOTAL_US);
    sampler->late_us = 0.01 * time_us;
    if (time_us < LONG_BRACKET_US)
        discard_rounds(sampler);
}

/* A load runs at another speed beside other ranks than alone, and an operation at another between
 * stretches of work than back to back. So the work is checked against what was asked, after a few
 * rounds and after the last. If it is off, it is sized again and the rounds start over. Where
 * ranks take turns on a CPU, its time says nothing of its amount. */
static void take_rounds(struct sampler *sampler)
{
    const struct sampler_job *job = sampler->job;
    const bool checks = !job->subject->section && !job->team->any_crowded;
    int early_resizes = 2, late_resizes = 2;
    double began_us = sampler->elapsed_us - sampler->spent_us;
    while (is_ok(sampler)) {
        bool enough =
            stopping_enough(&sampler->rounds, job->settings, sampler->elapsed_us - began_us);
        int count = sampler->rounds.count;
        bool due = checks && (enough ? count > 1 : count == STATS_FEWEST_TO_TRIM);
        bool off = due && sizing_error(&sampler->sizing, &sampler->rounds) > (enough ? 1 : 0.7);
        if (off && (enough ? late_resizes-- : early_resizes--) > 0) {
            sizing_correct(&sampler->sizing, &sampler->rounds);
            size_work(sampler);
            began_us = enough ? sampler->elapsed_us : began_us;
        } else if (enough) {
            if (off)
                result_flag(sampler->result, FLAG_WRONG_WORK);
            return;
        }
        take_round(sampler);
    }
}

/* Work that is shorter than a time slice seldom meets the library's thread, so this looks at the
 * whole point: whether the rank lost a tenth of it, while such a thread ran for as long. */
struct cpu_times {
    double wall_us, own_us, library_us;
};

static struct cpu_times read_cpu_times(const struct sampler_job *job)
{
    return (struct cpu_times){clock_read_us(CLOCK_MONOTONIC), clock_thread_cpu_us(),
                              background_cpu_us(job->background)};
}

static bool lost_cpu_to_library(const struct sampler_job *job, struct cpu_times then)
{
    struct cpu_times now = read_cpu_times(job);
    double wall_us = now.wall_us - then.wall_us, lost_us = wall_us - (now.own_us - then.own_us);
    return load_get(job->load)->uses_cpu &&
           fmin(lost_us, now.library_us - then.library_us) > 0.1 * wall_us;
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

/* Collective. Fills in what some ranks lack, or have less of. Returns the slowest rank's guess at
 * the time of a unit of work. */
static double agree_on_rounds(struct sampler *sampler)
{
    const struct sampler_job *job = sampler->job;
    const struct subject *subject = job->subject;
    struct rounds *rounds = &sampler->rounds;
    enum { UNIT_US, PAYLOAD_BYTES, OPERATIONS, BUSY_THREADS, HAS_BLOCKING };
    double largest[] = {[UNIT_US] =
                            subject->works && !subject->section ? load_unit_us(job->load) : 0,
                        [PAYLOAD_BYTES] = subject->payload_bytes,
                        [OPERATIONS] = subject->operations,
                        [BUSY_THREADS] = job->background->count,
                        [HAS_BLOCKING] = subject->blocking != NULL};
    team_allreduce(job->team, largest, COUNT_OF(largest), MPI_DOUBLE, MPI_MAX);
    rounds->payload_bytes = largest[PAYLOAD_BYTES];
    rounds->operations = largest[OPERATIONS];
    rounds->has_background = sampler->timer.any_background = largest[BUSY_THREADS] > 0;

    /* A blocking call may spin, on a CPU that its partner is waiting for. */
    int blocking = job->settings->blocking;
    if (largest[HAS_BLOCKING] > 0 &&
        (blocking == BLOCKING_AUTO ? !job->team->any_crowded : blocking == BLOCKING_ON)) {
        rounds->has_baseline = true;
        rounds->brief_baseline = blocking == BLOCKING_AUTO;
    }
    return largest[UNIT_US];
}

void sampler_run(const struct sampler_job *job, struct result *result, struct error *error)
{
    const struct subject *subject = job->subject;
    struct computation computation = {
        .subject = subject, .progress = job->progress, .load = load_get(job->load)};
    struct sampler sampler = {
        .job = job,
        .timer = {.team = job->team,
                  .subject = job->subject,
                  .progress = job->progress,
                  .rma = job->rma,
                  .computation = &computation,
                  .background = job->background,
                  .cold = job->cold},
        .result = result,
        .error = error,
        .rounds = {.goal = job->subject->goal,
                   .has_baseline = job->subject->baseline,
                   .has_floor = job->subject->floor},
        .order_seed = job->settings->seed,
    };
    double unit_us = agree_on_rounds(&sampler);
    if (job->threads > 1) {
        computation.threads = subject->works ? threads_create(job->progress, job->threads) : NULL;
        if (!team_all(job->team, !computation_shares_core(&computation)))
            result_flag(result, FLAG_SHARED_CORE);
    }

    struct cpu_times began = read_cpu_times(job);
    bracket_timer_open(&sampler.timer, job->clock_per_rank);
    if (subject->section)
        begin_section(&sampler);
    else
        begin_operation(&sampler, unit_us);
    take_rounds(&sampler);
    if (is_ok(&sampler) && job->counters)
        count_events(&sampler);
    if (is_ok(&sampler)) {
        if (sampler.timer.any_background && !team_all(job->team, !lost_cpu_to_library(job, began)))
            result_flag(result, FLAG_BACKGROUND_LOAD);
        result->skew_us = start_error_us(sampler.timer.start);
        summary_fill(&sampler.rounds, job->settings, result);
        result->verified = true;
    }
    bracket_timer_close(&sampler.timer);
    threads_free(computation.threads);
    rounds_clear(&sampler.rounds);
}
