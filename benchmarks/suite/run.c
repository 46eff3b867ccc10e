#include "suite/run.h"

#include <math.h>

static void run_as_worker(struct run *run)
{
    if (run->team->size < run->benchmark->min_ranks)
        error_skip(run->error, "needs %d ranks besides the ghosts", run->benchmark->min_ranks);
    else
        run->benchmark->run(run);
}

static void run_with_design(struct run *run)
{
    const struct point *point = run->point;
    struct rma_design design = {
        .backend = point->rma,
        .sync = point->sync,
        .window = point->window,
        .aggregate = point->aggregate,
        .strided = point->strided,
        .schedule = point->schedule,
    };
    run->rma = rma_start(run->progress, design, run->error);
    if (!run->rma)
        return;
    if (run->team)
        run_as_worker(run);
    else
        rma_serve(run->rma);
    rma_stop(run->rma);
}

static void run_with_strategy(const struct run *outer)
{
    struct run copy = *outer, *run = &copy;
    const struct point *point = run->point;
    struct progress_plan plan = {
        .kind = point->progress,
        .helper_core = point->helper_core,
        .helper_wait = point->helper_wait,
        .ghosts = point->ghosts,
        .poll_interval_us = point->poll_interval_us,
    };
    run->progress = progress_create(run->team, plan, run->error);
    if (!run->progress)
        return;
    run->team = run->progress->workers;
    run->result->helper_on = progress_helper_core_name(run->progress->helper_place);
    run->result->cores_aside = run->progress->cores_aside;
    if (point->rma >= 0)
        run_with_design(run);
    else
        run_as_worker(run);
    progress_free(run->progress);
}

/* A cell with no meaning under this strategy is empty, not zero. */
static void clear_idle_cells(const struct progress_strategy *strategy, struct result *result)
{
    if (!strategy->threaded && !strategy->ghosts)
        result->helper_cpu_us = NAN;
    if (!strategy->steals)
        result->steals_tried = result->steals_won = NAN;
}

int run_thread_level(const struct point *point)
{
    if (point->threads <= 1)
        return MPI_THREAD_SINGLE;
    /* Beside --threads, only a partitioned send has a count. Its threads all call MPI_Pready. */
    return point->count >= 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
}

static bool has_thread_level(const struct run *run)
{
    int needed = run_thread_level(run->point);
    return needed == MPI_THREAD_SINGLE || team_has_thread_level(run->team, needed, run->error);
}

void run_first(struct run run)
{
    struct team unconnected = {.comm = MPI_COMM_WORLD};
    MPI_Comm_rank(unconnected.comm, &unconnected.rank);
    MPI_Comm_size(unconnected.comm, &unconnected.size);
    struct result unused = result_empty();
    run.team = &unconnected;
    run.result = &unused;
    run.error = &(struct error){0};
    run.is_first = true;
    run_with_strategy(&run);
}

void run_point(struct run run)
{
    const struct team *world = run.team;
    if (!has_thread_level(&run) ||
        (run.settings->first && !first_fill(&run.instruments->first, world, run.result, run.error)))
        return;
    cores_evict_threads(&world->cores);
    background_find(&run.instruments->background);
    run.instruments->raw_count = 0;
    run.instruments->sites.count = 0;
    if (world->any_shared_core)
        result_flag(run.result, FLAG_SHARED_CORE);

    if (run.benchmark->surround)
        run.benchmark->surround(&run, run_with_strategy);
    else
        run_with_strategy(&run);

    team_agree(world, run.error);
    clear_idle_cells(progress_strategy(run.point->progress), run.result);
}
