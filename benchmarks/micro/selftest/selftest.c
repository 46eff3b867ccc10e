/* Measures model operations through the ordinary sampler, and fails a row that misses the truth. */
#include <math.h>

#include "base/memory.h"
#include "micro/selftest/model.h"
#include "runtime/clock.h"
#include "suite/benchmark.h"

/* How far the truth may lie outside the interval. */
static const double TOLERANCE = 0.03;

/* A real allreduce runs with the model, so that a rank that starts early waits for the others. */
struct state {
    const struct team *team;
    uint32_t mine, sum;
    MPI_Request request;
};

static void prepare(void *state, uint32_t iteration)
{
    ((struct state *)state)->mine = iteration + 1;
}

static void post(void *state)
{
    struct state *s = state;
    MPI_Iallreduce(&s->mine, &s->sum, 1, MPI_UINT32_T, MPI_SUM, s->team->comm, &s->request);
    model_post();
}

static void finish(void *state)
{
    struct state *s = state;
    model_wait();
    team_wait(s->team, 1, &s->request);
}

static bool check(void *state, uint32_t iteration)
{
    const struct state *s = state;
    return s->sum == (iteration + 1) * s->team->size;
}

static char *reject(const char *text)
{
    if (model_parse(text, &(struct model_costs){0}))
        return NULL;
    return memory_format(
        "--model takes four costs of up to a second, in microseconds and not all 0, "
        "such as 800/3200/0/0; not '%s'",
        text);
}

static struct model_costs scaled(struct model_costs costs, double factor)
{
    return (struct model_costs){costs.post_us * factor, costs.hidden_us * factor,
                                costs.stolen_us * factor, costs.finish_us * factor};
}

static void compare_with_truth(struct run *run, struct model_costs costs)
{
    struct result *result = run->result;
    double truth = result->true_overlap = model_true_overlap(costs, result->work_us);
    /* The model's costs are wall time, so its answer is unknown where a rank waits for a core. */
    unsigned disturbed = 1U << FLAG_SHARED_CORE | 1U << FLAG_BACKGROUND_LOAD | 1U << FLAG_NOISY;
    result->unjudged = result->flags & disturbed;
    if (!result->unjudged &&
        (truth < result->overlap_lo - TOLERANCE || truth > result->overlap_hi + TOLERANCE))
        error_fail(run->error, "measured an overlap of %.3f (%.3f to %.3f); the truth is %.3f",
                   result->overlap, result->overlap_lo, result->overlap_hi, truth);
}

static void run(struct run *run)
{
    const struct point *point = run->point;
    const struct team *team = run->team;
    struct model_costs costs;
    model_parse(point->model, &costs);
    bool is_odd = team->rank % 2;

    model_open(scaled(costs, is_odd ? 1 - point->imbalance : 1));
    if (is_odd && point->clocks == CLOCKS_SKEWED)
        clock_skew(1e6, 50);
    struct state state = {.team = team};
    struct subject subject = {.state = &state,
                              .prepare = prepare,
                              .post = post,
                              .wait = finish,
                              .check = check,
                              .works = true,
                              .timed = true};
    if (run_measure(run, &subject))
        compare_with_truth(run, costs);
    clock_skew(0, 0);
    model_close();
}

const struct benchmark selftest_benchmark = {
    .name = "selftest",
    .summary = "checks Headway's method on simulated operations whose overlap is known",
    .min_ranks = 1,
    .budget = "500ms",
    .axes =
        {
            [AXIS_MODEL] = {.defaults =
                                "0/4000/0/0, 0/0/0/4000, 800/3200/0/0, 0/2000/0/2000, 0/0/4000/0, "
                                "0/2000/2000/0, 400/800/2000/800"},
            [AXIS_CLOCKS] = {.defaults = "real,skewed"},
            [AXIS_IMBALANCE] = {.defaults = "0,0.5"},
            [AXIS_LOAD] = {.defaults = "flops", .only = "flops,stream,dgemm"},
            [AXIS_WORK] = {.defaults = DEFAULT_WORK},
        },
    .reject = reject,
    .run = run,
};
