/* The driver: makes a kernel and its blocking baseline into subjects of the sampler. */
#include "kernels/driver/kernel.h"

#include <math.h>

#include "measure/summary.h"

/* A kernel under one way of communicating. */
struct version {
    const struct kernel *kernel;
    struct kernel_context context;
    void *state;
    struct error *row_error; /* a baseline has an error of its own in its context */
};

static struct point baseline_point(const struct point *point)
{
    struct point blocking = *point;
    blocking.exchange = EXCHANGE_BLOCKING;
    blocking.rma = blocking.sync = blocking.window = blocking.aggregate = -1;
    blocking.strided = blocking.schedule = -1;
    blocking.progress = blocking.helper_core = blocking.helper_wait = -1;
    blocking.chunks = blocking.ghosts = -1;
    blocking.poll_interval_us = -1;
    return blocking;
}

static void blame_baseline(const struct error *own, struct error *row)
{
    if (own->status == STATUS_FAILED)
        error_fail(row, "in the blocking baseline, %s", own->reason);
}

static void reset(void *state, uint32_t iteration)
{
    (void)iteration;
    const struct version *version = state;
    version->kernel->reset(version->state);
}

static double section(void *state)
{
    const struct version *version = state;
    exchange_begin(version->context.exchange);
    version->kernel->run(version->state);
    return exchange_end(version->context.exchange);
}

static bool verify(void *state, uint32_t iteration)
{
    (void)iteration;
    const struct version *version = state;
    const struct kernel_context *context = &version->context;
    if (!version->kernel->verify(version->state))
        error_fail(context->error, "the result did not verify on rank %d", context->team->rank);
    bool right = team_agree(context->team, context->error);
    if (context->error != version->row_error)
        blame_baseline(context->error, version->row_error);
    return right;
}

/* Collective. Whether the version can run; version_free is due in either case. */
static bool version_create(struct version *version, const struct run *run)
{
    const struct point *point = run->point;
    version->context = (struct kernel_context){
        .point = point,
        .team = run->team,
        .exchange = exchange_create((struct exchange_setup){
            .kind = point->exchange,
            .sync = point->sync,
            .team = run->team,
            .progress = point->exchange == EXCHANGE_BLOCKING ? NULL : run->progress,
            .rma = run->rma,
            .error = run->error,
        }),
        .error = run->error,
        .seed = (uint64_t)run->settings->seed,
    };
    version->state = version->kernel->create(&version->context);
    return version->state;
}

static void version_free(struct version *version)
{
    if (version->state)
        version->kernel->destroy(version->state);
    exchange_free(version->context.exchange);
}

static struct subject subject_of(struct version *version)
{
    return (struct subject){.state = version,
                            .prepare = reset,
                            .section = section,
                            .check = verify,
                            .goal = GOAL_SECTION,
                            .works = true,
                            .timed = true};
}

static void measure_version(struct run *run, struct version *version,
                            const struct subject *baseline)
{
    struct result *result = run->result;
    struct subject subject = subject_of(version);
    subject.baseline = baseline;
    if (!run_measure(run, &subject))
        return;
    result->mops = version->kernel->operations(version->state) / result->total_us;
    result->path = exchange_path(version->context.exchange);
    if (run->point->exchange == EXCHANGE_BLOCKING)
        result->speedup = result->speedup_lo = result->speedup_hi = 1;
}

/* Measures nothing if there is no room for the baseline beside the version. */
static void measure_pair(struct run *run, struct version *version)
{
    /* The baseline blocks in MPI, as it would in a program that has no windows to serve. */
    struct team team = *run->team;
    team_set_server(&team, NULL, NULL);
    struct point point = baseline_point(run->point);
    struct error error = {0};
    struct version baseline = {.kernel = version->kernel, .row_error = run->error};
    if (version_create(&baseline, &(struct run){.point = &point,
                                                .settings = run->settings,
                                                .team = &team,
                                                .error = &error})) {
        struct subject subject = subject_of(&baseline);
        measure_version(run, version, &subject);
    }
    version_free(&baseline);
}

void kernel_run(struct run *run)
{
    struct version version = {.kernel = run->benchmark->hooks, .row_error = run->error};
    if (version_create(&version, run)) {
        if (run->point->exchange == EXCHANGE_BLOCKING || run->unpaired)
            measure_version(run, &version, NULL);
        else
            measure_pair(run, &version);
    }
    version_free(&version);
}

static struct result measure_baseline(const struct run *run, void (*measure)(const struct run *run))
{
    struct point point = baseline_point(run->point);
    struct result result = result_empty();
    struct error error = {0};
    struct run blocking = *run;
    blocking.point = &point;
    blocking.result = &result;
    blocking.error = &error;
    blocking.aside = true;
    measure(&blocking);
    blame_baseline(&error, run->error);
    return result;
}

void kernel_surround(struct run *run, void (*measure)(const struct run *run))
{
    /* The baseline has every rank, and ghosts cannot join it while they serve. */
    if (!progress_strategy(run->point->progress)->ghosts) {
        measure(run);
        if (run->error->status != STATUS_OK || run->result->verified)
            return;
    }
    run->unpaired = true;
    struct result before = measure_baseline(run, measure);
    if (run->error->status == STATUS_OK)
        measure(run);
    run->result->ideal_us = NAN; /* it follows from the baseline */
    if (!team_agree(run->team, run->error) || !before.verified)
        return;
    struct result after = measure_baseline(run, measure);
    summary_add_speedup(&before, &after, run->settings, run->result);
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
