#include "measure/bracket.h"

#include <math.h>
#include <string.h>

#include "runtime/clock.h"
#include "runtime/host.h"

static bool communicates(enum bracket bracket)
{
    return bracket != BRACKET_WORK && bracket != BRACKET_EMPTY;
}

static bool includes_work(enum bracket bracket)
{
    return bracket == BRACKET_WORK || bracket == BRACKET_BOTH || bracket == BRACKET_CONTROL;
}

static const struct subject *subject_of(const struct bracket_timer *timer, enum bracket bracket)
{
    const struct subject *subject = timer->subject;
    const struct subject *versions[BRACKETS] = {[BRACKET_BASELINE] = subject->baseline,
                                                [BRACKET_IDEAL] = subject->ideal,
                                                [BRACKET_COMM] = subject->comm,
                                                [BRACKET_FLOOR] = subject->floor};
    return versions[bracket] ? versions[bracket] : subject;
}

static void combine(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int index = 0; index < *count; index++) {
        const double *a = ((struct sample *)from)[index].field;
        double *b = ((struct sample *)into)[index].field;
        if (a[FIELD_TOTAL_US] > b[FIELD_TOTAL_US])
            memcpy(b, a, FIELD_FIRST_LARGEST * sizeof *b);
        for (int field = FIELD_FIRST_LARGEST; field < FIELDS; field++)
            b[field] = field < FIELD_FIRST_SUMMED ? fmax(a[field], b[field]) : a[field] + b[field];
    }
}

void bracket_set_work(struct bracket_timer *timer, int64_t units, int64_t units_per_poll)
{
    timer->computation->units = units;
    timer->computation->units_per_poll = units_per_poll;
    for (int bracket = 0; bracket < BRACKETS; bracket++)
        timer->shortest_span_us[bracket] = INFINITY;
}

void bracket_timer_open(struct bracket_timer *timer, bool clock_per_rank)
{
    timer->start = start_create(timer->team, clock_per_rank);
    MPI_Type_contiguous(FIELDS, MPI_DOUBLE, &timer->sample_type);
    MPI_Type_commit(&timer->sample_type);
    MPI_Op_create(combine, true, &timer->sample_op);
    bracket_set_work(timer, 0, 0);
    timer->began_us = clock_now_us();
}

void bracket_timer_close(struct bracket_timer *timer)
{
    MPI_Op_free(&timer->sample_op);
    MPI_Type_free(&timer->sample_type);
    start_free(timer->start);
}

ALWAYS_INLINE void call(void (*hook)(void *), void *state)
{
    if (hook)
        hook(state);
}

static void count_events(struct bracket_timer *timer, enum phase phase, double sign)
{
    if (!timer->counters)
        return;
    long long totals[RESULT_EVENTS_MAX];
    counters_read(timer->counters, totals);
    for (int event = 0; event < timer->counters->count; event++)
        timer->counts[event][phase] += sign * (double)totals[event];
}

static void prepare(const struct bracket_timer *timer, const struct subject *subject)
{
    if (subject->prepare)
        subject->prepare(subject->state, timer->iteration);
    for (int index = 0; timer->cold && index < COUNT_OF(subject->buffers); index++)
        host_evict(subject->buffers[index].address, subject->buffers[index].size_bytes);
}

ALWAYS_INLINE void post(struct bracket_timer *timer)
{
    count_events(timer, PHASE_POST, -1);
    call(timer->subject->post, timer->subject->state);
    count_events(timer, PHASE_POST, 1);
}

ALWAYS_INLINE void complete(struct bracket_timer *timer, bool advanced)
{
    const struct subject *subject = timer->subject;
    count_events(timer, PHASE_WAIT, -1);
    for (int part = 0; !advanced && part < subject->parts; part++)
        subject->advance(subject->state, part);
    call(subject->wait, subject->state);
    count_events(timer, PHASE_WAIT, 1);
}

/* The timed part. Every bracket reads the clock equally often, so that the cost cancels. Returns
 * when it ended. */
ALWAYS_INLINE double perform(struct bracket_timer *timer, enum bracket bracket, double deadline_us,
                             double *field)
{
    const struct subject *subject = timer->subject;
    const bool works = includes_work(bracket) && subject->works, both = bracket == BRACKET_BOTH;
    const enum phase work_phase = both ? PHASE_WORK : PHASE_WORK_ALONE;

    if (subject->posts_early) {
        double early_us = start_await(timer->start, deadline_us - timer->lead_us);
        if (communicates(bracket))
            post(timer);
        field[FIELD_EARLY_US] = clock_now_us() - early_us;
    }

    double due_us = deadline_us + subject->delay_us, began_us = start_await(timer->start, due_us);
    if (bracket == BRACKET_BASELINE) {
        call(subject->blocking, subject->state);
    } else if (communicates(bracket)) {
        if (!subject->posts_early)
            post(timer);
        /* With no work, wait at once: clock readings in between would hide behind the message. */
        if (!(both && works))
            complete(timer, false);
    }

    double posted_us = clock_now_us();
    if (works) {
        count_events(timer, work_phase, -1);
        field[FIELD_TEST_US] = computation_run(timer->computation, both);
        count_events(timer, work_phase, 1);
    }

    double worked_us = clock_now_us();
    if (both && subject->flow) {
        struct flow flow = subject->flow(subject->state);
        field[FIELD_BANDWIDTH_MB_S] = flow.bandwidth_mb_s;
        field[FIELD_ROUND_TRIPS] = (double)flow.round_trips;
    }
    if (both && works)
        complete(timer, true);
    double ended_us = clock_now_us();

    field[FIELD_LATE_US] = began_us - due_us;
    field[FIELD_POST_US] = field[FIELD_EARLY_US] + posted_us - began_us;
    field[FIELD_WORK_US] = works ? worked_us - posted_us - field[FIELD_TEST_US] : 0;
    field[FIELD_WAIT_US] = ended_us - worked_us;
    field[FIELD_TOTAL_US] = field[FIELD_EARLY_US] + ended_us - began_us;
    if (both && works && subject->timed && subject->test_completes) {
        field[FIELD_DONE_US] = field[FIELD_EARLY_US] + timer->computation->done_us - began_us;
        field[FIELD_POLLS] = (double)timer->computation->tests;
    }
    /* An endless stream is measured in flow, without its filling and draining. */
    if (subject->goal == GOAL_AVAILABILITY && bracket != BRACKET_COMM)
        field[FIELD_TOTAL_US] = worked_us - posted_us;
    return ended_us;
}

/* Each bracket runs its own copy of the timed part. Brackets come in a random order, so a branch on
 * the bracket would be mispredicted in some more often than in others. Ten nanoseconds of that are
 * over 0.01 of a small message's overlap. */
static double perform_operation(struct bracket_timer *timer, enum bracket bracket,
                                double deadline_us, double *field)
{
    switch (bracket) {
    case BRACKET_COMM:
        return perform(timer, BRACKET_COMM, deadline_us, field);
    case BRACKET_WORK:
        return perform(timer, BRACKET_WORK, deadline_us, field);
    case BRACKET_BOTH:
        return perform(timer, BRACKET_BOTH, deadline_us, field);
    case BRACKET_CONTROL:
        return perform(timer, BRACKET_CONTROL, deadline_us, field);
    case BRACKET_BASELINE:
        return perform(timer, BRACKET_BASELINE, deadline_us, field);
    default:
        return perform(timer, BRACKET_EMPTY, deadline_us, field);
    }
}

static double perform_section(struct bracket_timer *timer, const struct subject *subject,
                              double deadline_us, double *field)
{
    double began_us = start_await(timer->start, deadline_us);
    count_events(timer, PHASE_WORK, -1);
    double calls_us = subject->section(subject->state);
    count_events(timer, PHASE_WORK, 1);
    double ended_us = clock_now_us();

    field[FIELD_LATE_US] = began_us - deadline_us;
    field[FIELD_TOTAL_US] = ended_us - began_us;
    field[FIELD_WORK_US] = field[FIELD_TOTAL_US] - calls_us;
    field[FIELD_POST_US] = field[FIELD_TEST_US] = field[FIELD_WAIT_US] = NAN;
    return ended_us;
}

static bool has_passed(void *time_us)
{
    return clock_relaxed_us() >= *(double *)time_us;
}

/* A rank that has finished sends nothing until the others should have too, or they would receive
 * the instrument's messages inside their timed part. Going by the shortest span so far bounds the
 * delay to a rank that needs this one to call MPI again. */
static void keep_quiet(const struct bracket_timer *timer, enum bracket bracket, double deadline_us)
{
    double span_us = timer->shortest_span_us[bracket];
    if (isinf(span_us))
        return;
    double until_us = deadline_us + span_us + fmin(0.25 * span_us + 0.5, 10);
    team_wait_until(timer->team, has_passed, &until_us);
}

/* Running totals of the help that this rank has given and received. */
struct tally {
    struct rma_tally rma;
    double helper_cpu_us;
    int64_t steps;
};

static struct tally read_tally(const struct bracket_timer *timer)
{
    struct tally tally = {.steps = progress_steps(timer->progress)};
    if (timer->rma)
        tally.rma = rma_read_tally(timer->rma);
    tally.helper_cpu_us = tally.rma.ghost_cpu_us + progress_helper_cpu_us(timer->progress);
    if (!timer->progress->strategy->threaded)
        tally.steps += timer->computation->polls;
    return tally;
}

static bool expects_steps(const struct bracket_timer *timer)
{
    const struct progress_strategy *strategy = timer->progress->strategy;
    const struct subject *subject = timer->subject;
    return (strategy->polls || strategy->threaded) && subject->works &&
           (subject->test || subject->section);
}

static bool watches_cpu(const struct bracket_timer *timer, enum bracket bracket)
{
    const struct subject *subject = timer->subject;
    return subject->section ||
           (bracket == BRACKET_WORK && subject->works && timer->computation->load->uses_cpu);
}

/* From the agreement on a start until the ranks may talk again. */
static void time_mine(struct bracket_timer *timer, enum bracket bracket, double *field)
{
    const double pausing_us = 200;
    const bool pauses = bracket == BRACKET_WORK && timer->any_background;
    double deadline_us = start_agree(timer->start, timer->lead_us + (pauses ? pausing_us : 0));
    if (pauses)
        background_pause(timer->background);
    struct tally before = read_tally(timer);
    double read_us = clock_relaxed_us();
    double cpu_us = watches_cpu(timer, bracket) ? clock_thread_cpu_us() : NAN;

    double ended_us = timer->subject->section
                          ? perform_section(timer, subject_of(timer, bracket), deadline_us, field)
                          : perform_operation(timer, bracket, deadline_us, field);
    double helper_us = read_tally(timer).helper_cpu_us - before.helper_cpu_us;
    if (!isnan(cpu_us)) {
        cpu_us = clock_thread_cpu_us() - cpu_us +
                 (timer->progress->helper_place == HELPER_OWN ? helper_us : 0);
        field[FIELD_OFF_CPU] = 1 - cpu_us / (ended_us - read_us);
    }
    if (pauses)
        background_resume(timer->background);
    /* A ghost, or a thread that spins, also ran while this rank waited for the deadline. */
    if (!timer->progress->strategy->threaded || timer->progress->helper_spins)
        helper_us *= field[FIELD_TOTAL_US] / (clock_relaxed_us() - read_us);
    field[FIELD_HELPER_US] = helper_us;
    if (timer->subject->timed || timer->subject->works)
        field[FIELD_SPAN_US] = ended_us - deadline_us;
    else
        field[FIELD_HELPER_US] = 0;

    keep_quiet(timer, bracket, deadline_us);
    struct tally after = read_tally(timer);
    field[FIELD_STEALS_TRIED] = after.rma.steals_tried - before.rma.steals_tried;
    field[FIELD_STEALS_WON] = after.rma.steals_won - before.rma.steals_won;
    field[FIELD_UNASSISTED] = expects_steps(timer) && after.steps == before.steps;
}

static struct sample combine_ranks(struct bracket_timer *timer, enum bracket bracket,
                                   struct sample sample)
{
    double *field = sample.field;
    if (timer->subject->timed) {
        field[FIELD_TIMED_SUM_US] = field[FIELD_TOTAL_US];
        field[FIELD_TIMED_RANKS] = 1;
    } else {
        field[FIELD_TOTAL_US] = -INFINITY;
    }
    field[FIELD_ELAPSED_US] = clock_relaxed_us() - timer->began_us;
    team_allreduce(timer->team, &sample, 1, timer->sample_type, timer->sample_op);

    timer->shortest_span_us[bracket] = fmin(timer->shortest_span_us[bracket], field[FIELD_SPAN_US]);
    if (communicates(bracket) && field[FIELD_EARLY_US] > 0)
        timer->lead_us = 2 * field[FIELD_EARLY_US] + 20;
    return sample;
}

struct sample bracket_time(struct bracket_timer *timer, enum bracket bracket, struct sample *mine)
{
    const struct subject *subject = subject_of(timer, bracket);
    *mine = (struct sample){0};

    if (communicates(bracket))
        prepare(timer, subject);
    progress_engage(timer->progress, bracket == BRACKET_BOTH);
    time_mine(timer, bracket, mine->field);
    progress_engage(timer->progress, false);

    if (communicates(bracket)) {
        call(subject->settle, subject->state);
        if (subject->check && !subject->check(subject->state, timer->iteration))
            mine->field[FIELD_BAD_RANK] = timer->team->rank + 1;
        timer->iteration++;
    }
    return combine_ranks(timer, bracket, *mine);
}
