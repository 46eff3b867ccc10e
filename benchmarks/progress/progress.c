#include "progress/progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/clock.h"

struct progress_state {
    struct helper *helper;
    progress_step_fn *step; /* what progress_tick polls; NULL outside a stretch, or once done */
    void *context;
    double next_poll_us;
    int64_t polls;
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
    static const char *const names[] = {"auto", "spin", "backoff"};
    return NAME_AT(names, index);
}

/* The place is the same on every rank, so that one word describes the row. */
static bool start_helper(struct progress *progress, struct error *error)
{
    const struct team *world = progress->world;
    if (!team_has_thread_level(world, MPI_THREAD_SERIALIZED, error))
        return false;

    const struct cores *cores = &world->cores;
    if (!team_all(world, cores->bound || cores->crowded || CPU_COUNT(&cores->given) == 1))
        return error_skip(error, "a helper thread's place is unknown while its rank is unbound");

    bool has_spare = team_all(world, world->cores.spare >= 0);
    bool has_sibling = team_all(world, world->cores.sibling >= 0);
    int place = progress->plan.helper_core;
    if (place <= HELPER_AUTO)
        place = has_spare ? HELPER_SPARE : has_sibling ? HELPER_SIBLING : HELPER_OWN;
    if (place == HELPER_SPARE && !has_spare)
        return error_skip(error, "a rank has no spare core: launch with two cores per rank");
    if (place == HELPER_SIBLING && !has_sibling)
        return error_skip(error, "a rank's core has no free hardware thread");

    int cpu = place == HELPER_SPARE     ? world->cores.spare
              : place == HELPER_SIBLING ? world->cores.sibling
                                        : -1;
    /* A thread that spins on its rank's CPU runs only when the rank's time slice ends. */
    int wait = progress->plan.helper_wait;
    bool backs_off = wait <= HELPER_WAIT_AUTO ? place != HELPER_SPARE : wait == HELPER_BACKOFF;
    progress->state->helper = helper_create(cpu, backs_off);
    if (!progress->state->helper)
        fatal("cannot start the helper thread: %s", strerror(errno));
    progress->helper_place = place;
    progress->helper_spins = !backs_off;
    progress->cores_aside = place == HELPER_SPARE ? world->node_size : 0;
    return true;
}

static bool set_ghosts_aside(struct progress *progress, struct error *error)
{
    const struct team *world = progress->world;
    int ghosts = (int)progress->plan.ghosts;
    if (!team_all(world, world->node_size > ghosts))
        return error_skip(error, "every node needs more ranks than its %d ghost%s", ghosts,
                          ghosts > 1 ? "s" : "");
    progress->workers = team_subset(world, world->node_rank < world->node_size - ghosts);
    progress->cores_aside = ghosts;
    return true;
}

struct progress *progress_create(struct team *world, struct progress_plan plan, struct error *error)
{
    struct progress *progress = memory_new(1, sizeof *progress);
    *progress = (struct progress){
        .strategy = progress_strategy(plan.kind),
        .plan = plan,
        .world = world,
        .workers = world,
        .helper_place = -1,
        .state = memory_new(1, sizeof *progress->state),
    };
    if ((progress->strategy->threaded && !start_helper(progress, error)) ||
        (progress->strategy->ghosts && !set_ghosts_aside(progress, error))) {
        progress_free(progress);
        return NULL;
    }
    return progress;
}

void progress_free(struct progress *progress)
{
    if (progress->state->helper)
        helper_free(progress->state->helper);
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
        helper_assign(state->helper, step, context);
        helper_release(state->helper);
    } else if (progress->strategy->polls) {
        state->step = step;
        state->context = context;
        state->next_poll_us = clock_relaxed_us() + progress->plan.poll_interval_us;
    }
}

void progress_end(struct progress *progress)
{
    progress->state->step = NULL;
    if (progress->state->helper)
        helper_hold(progress->state->helper);
}

double progress_tick(struct progress *progress)
{
    struct progress_state *state = progress->state;
    if (!state->step)
        return 0;
    double before_us = clock_relaxed_us();
    if (before_us < state->next_poll_us)
        return 0;
    state->polls++;
    if (state->step(state->context))
        state->step = NULL;
    double after_us = clock_relaxed_us();
    state->next_poll_us = after_us + progress->plan.poll_interval_us;
    return after_us - before_us;
}

double progress_helper_cpu_us(const struct progress *progress)
{
    return progress->state->helper ? helper_cpu_us(progress->state->helper) : 0;
}

int64_t progress_steps(const struct progress *progress)
{
    const struct progress_state *state = progress->state;
    return state->helper ? helper_steps(state->helper) : state->polls;
}
