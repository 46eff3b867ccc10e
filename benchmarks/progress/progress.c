#include "progress/progress.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "progress/helper.h"
#include "runtime/clock.h"

struct progress_state {
    struct helper *helper;
    progress_step_fn *step; /* what progress_tick polls; NULL outside a stretch, or once done */
    void *context;
    double next_poll_us;
};

static const struct progress_strategy strategies[] = {
    [PROGRESS_NONE] = {.name = "none", .summary = "nobody but the library and the hardware"},
    [PROGRESS_POLL] = {"poll", "the rank itself, between slices of work", .polls = true},
    [PROGRESS_THREAD] = {"thread", "a helper thread", .threaded = true, .queues_copies = true},
    [PROGRESS_GHOST] = {"ghost", "ranks set aside on each node", .ghosts = true,
                        .queues_copies = true},
    [PROGRESS_STEAL] = {"steal", "any rank of the node that is itself waiting", .steals = true,
                        .queues_copies = true},
};

static double ended_threads_cpu_us;

const struct progress_strategy *progress_strategy(int kind)
{
    return &strategies[kind < 0 ? PROGRESS_NONE : kind];
}

const char *progress_name(int index)
{
    return index < COUNT_OF(strategies) ? strategies[index].name : NULL;
}

const char *progress_helper_core_name(int index)
{
    static const char *const names[] = {"auto", "spare", "sibling", "own"};
    return NAME_AT(names, index);
}

const char *progress_helper_wait_name(int index)
{
    static const char *const names[] = {"spin", "backoff"};
    return NAME_AT(names, index);
}

/* The place is the same on every rank, so that one word describes the row. */
static bool start_helper(struct progress *progress, struct result *result)
{
    const struct team *world = progress->world;
    int level;
    MPI_Query_thread(&level);
    if (!team_all(world, level >= MPI_THREAD_SERIALIZED))
        return result_skip(result, "the library does not grant MPI_THREAD_SERIALIZED");

    const struct cores *cores = &world->cores;
    if (!team_all(world, cores->bound || cores->crowded || CPU_COUNT(&cores->given) == 1))
        return result_skip(result, "a helper thread's place is unknown while its rank is unbound");

    bool has_spare = team_all(world, world->cores.spare >= 0);
    bool has_sibling = team_all(world, world->cores.sibling >= 0);
    int place = progress->plan.helper_core;
    if (place <= HELPER_AUTO)
        place = has_spare ? HELPER_SPARE : has_sibling ? HELPER_SIBLING : HELPER_OWN;
    if (place == HELPER_SPARE && !has_spare)
        return result_skip(result, "a rank has no spare core: launch with two cores per rank");
    if (place == HELPER_SIBLING && !has_sibling)
        return result_skip(result, "a rank's core has no free hardware thread");

    int cpu = place == HELPER_SPARE     ? world->cores.spare
              : place == HELPER_SIBLING ? world->cores.sibling
                                        : -1;
    progress->state->helper = helper_create(cpu, progress->plan.helper_wait == HELPER_BACKOFF);
    result->helper_on = progress_helper_core_name(place);
    result->cores_aside = place == HELPER_SPARE ? world->node_size : 0;
    return true;
}

static bool set_ghosts_aside(struct progress *progress, struct result *result)
{
    const struct team *world = progress->world;
    int ghosts = (int)progress->plan.ghosts;
    if (!team_all(world, world->node_size > ghosts))
        return result_skip(result, "every node needs more ranks than its %d ghost%s", ghosts,
                           ghosts > 1 ? "s" : "");
    progress->workers = team_subset(world, world->node_rank < world->node_size - ghosts);
    result->cores_aside = ghosts;
    return true;
}

struct progress *progress_create(struct team *world, struct progress_plan plan,
                                 struct result *result)
{
    struct progress *progress = memory_new(1, sizeof *progress);
    *progress = (struct progress){
        .strategy = progress_strategy(plan.kind),
        .plan = plan,
        .world = world,
        .workers = world,
        .state = memory_new(1, sizeof *progress->state),
    };
    result->cores_aside = 0;
    if ((progress->strategy->threaded && !start_helper(progress, result)) ||
        (progress->strategy->ghosts && !set_ghosts_aside(progress, result))) {
        progress_free(progress);
        return NULL;
    }
    return progress;
}

void progress_free(struct progress *progress)
{
    if (progress->state->helper) {
        ended_threads_cpu_us += helper_cpu_us(progress->state->helper);
        helper_free(progress->state->helper);
    }
    if (progress->workers != progress->world)
        team_free(progress->workers);
    free(progress->state);
    free(progress);
}

void progress_engage(struct progress *progress, bool engaged)
{
    if (progress->state->helper)
        helper_engage(progress->state->helper, engaged);
}

void progress_begin(struct progress *progress, progress_step_fn *step, void *context)
{
    struct progress_state *state = progress->state;
    if (state->helper) {
        helper_lend(state->helper, step, context);
    } else if (progress->strategy->polls) {
        state->step = step;
        state->context = context;
        state->next_poll_us = clock_glance_us() + progress->plan.poll_interval_us;
    }
}

void progress_end(struct progress *progress)
{
    progress->state->step = NULL;
    if (progress->state->helper)
        helper_reclaim(progress->state->helper);
}

double progress_tick(struct progress *progress)
{
    struct progress_state *state = progress->state;
    if (!state->step)
        return 0;
    double before_us = clock_glance_us();
    if (before_us < state->next_poll_us)
        return 0;
    if (state->step(state->context))
        state->step = NULL;
    double after_us = clock_glance_us();
    state->next_poll_us = after_us + progress->plan.poll_interval_us;
    return after_us - before_us;
}

struct progress_tally progress_read(struct progress *progress)
{
    struct progress_tally tally = progress->tally;
    if (progress->state->helper)
        tally.helper_cpu_us += helper_cpu_us(progress->state->helper);
    if (progress->ghost_cpu_us)
        tally.helper_cpu_us += atomic_load_explicit(progress->ghost_cpu_us, memory_order_relaxed);
    return tally;
}

double progress_threads_cpu_us(void)
{
    return ended_threads_cpu_us;
}
