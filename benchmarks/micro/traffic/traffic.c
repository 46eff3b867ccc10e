/* Runs a traffic under the sampler: what each turn does, and which part of it is timed. */
#include <math.h>

#include "base/memory.h"
#include "measure/stats.h"
#include "micro/traffic/private.h"

typedef void traffic_step_fn(struct traffic *traffic);

/* Where a turn synchronises. `before` and `after` are outside the timed interval. */
struct traffic_timing {
    traffic_step_fn *first, *last; /* once for the whole measurement */
    traffic_step_fn *before, *post, *wait, *after;
};

static void epoch_open(struct traffic *traffic)
{
    rma_open(traffic->window, traffic->group);
}

static void epoch_close(struct traffic *traffic)
{
    rma_close(traffic->window);
}

static void epoch_next(struct traffic *traffic)
{
    rma_next(traffic->window);
}

/* As in a loop, where one call ends an epoch and begins the next. The untimed one keeps the checks
 * and the new contents out of the epoch whose operations touch the same bytes. */
static const struct traffic_timing chained = {
    .first = epoch_open, .before = epoch_next, .wait = epoch_next, .last = epoch_close};

/* MPI_Win_start may return before the target has posted. Were it last in the interval, the wait
 * for that post, which a loop pays, would fall outside. */
static const struct traffic_timing enclosed = {.post = epoch_open, .wait = epoch_close};

/* For one operation's completion, the next epoch's opening is no part of the answer. */
static const struct traffic_timing opened_early = {.before = epoch_open, .wait = epoch_close};

/* A passive target learns from a message, the notice, that its origin has flushed. Until then it
 * stays inside a wait, where it serves; so does a bystander whose help the origin may need. */
enum { TAG_NOTICE };

static bool releases_all(const struct traffic *traffic)
{
    return traffic->plan.goal == GOAL_COMPLETION;
}

static void join_release(struct traffic *traffic)
{
    static char token;
    MPI_Ibcast(&token, 1, MPI_CHAR, 0, traffic->team->comm, &traffic->release);
}

static void passive_before(struct traffic *traffic)
{
    rma_refresh(traffic->window);
    for (int i = traffic->origin_count; i < traffic->end_count; i++)
        MPI_Irecv(NULL, 0, MPI_BYTE, traffic->ends[i].peer, TAG_NOTICE, traffic->team->comm,
                  &traffic->notices[i]);
    if (releases_all(traffic) && traffic->team->rank != 0)
        join_release(traffic);
}

static void send_notices(struct traffic *traffic)
{
    for (int i = 0; i < traffic->origin_count; i++)
        MPI_Isend(NULL, 0, MPI_BYTE, traffic->ends[i].peer, TAG_NOTICE, traffic->team->comm,
                  &traffic->notices[i]);
}

static void passive_wait(struct traffic *traffic)
{
    int origins = traffic->origin_count;
    if (origins > 0)
        rma_flush(traffic->window, origins == 1 ? traffic->ends[0].peer : RMA_ALL);
    if (traffic->plan.targets_wait)
        send_notices(traffic);
    if (traffic->end_count > origins && (traffic->plan.targets_wait || origins == 0)) {
        team_wait(traffic->team, traffic->end_count - origins, traffic->notices + origins);
        rma_refresh(traffic->window);
    }
    if (releases_all(traffic) && traffic->team->rank != 0)
        team_wait(traffic->team, 1, &traffic->release);
}

static void passive_after(struct traffic *traffic)
{
    if (!traffic->plan.targets_wait)
        send_notices(traffic);
    if (releases_all(traffic) && traffic->team->rank == 0) {
        join_release(traffic);
        team_wait(traffic->team, 1, &traffic->release);
    }
    team_wait(traffic->team, traffic->end_count, traffic->notices);
    rma_refresh(traffic->window);
}

static const struct traffic_timing passive = {
    .before = passive_before, .wait = passive_wait, .after = passive_after};

static const struct traffic_timing *timing_for(const struct traffic *traffic)
{
    int sync = rma_design_of(traffic->rma).sync;
    if (sync == RMA_LOCK)
        return &passive;
    if (traffic->plan.goal == GOAL_COMPLETION)
        return &opened_early;
    return sync == RMA_PSCW ? &enclosed : &chained;
}

static void take(traffic_step_fn *step, struct traffic *traffic)
{
    if (step)
        step(traffic);
}

static bool moves(const struct traffic *traffic, const struct traffic_end *end)
{
    return (end->path & traffic->paths) && end->block.count > 0;
}

/* Each end counts its own turns, because the sampler's start again with each measurement. */
static void prepare(void *state, uint32_t turn)
{
    (void)turn;
    struct traffic *traffic = state;
    for (struct traffic_end *end = traffic->ends; end < traffic->ends + traffic->end_count; end++) {
        if (!moves(traffic, end))
            continue;
        end->data.turns++;
        if (end->is_source)
            traffic_data_stamp(&end->block, &end->data);
    }
    take(traffic->timing->before, traffic);
    traffic->served_before_us = rma_served_us(traffic->rma);
}

static void post(void *state)
{
    struct traffic *traffic = state;
    take(traffic->timing->post, traffic);
    for (int i = 0; i < traffic->origin_count; i++) {
        const struct traffic_end *end = &traffic->ends[i];
        if (!moves(traffic, end))
            continue;
        if (end->list)
            rma_list_move(end->list, traffic->plan.kind, end->block.start, end->peer, NULL);
        else
            rma_move_strided(traffic->window, traffic->plan.kind, end->block.start, &end->shape,
                             end->peer, end->offset_bytes, NULL);
    }
    rma_push(traffic->window);
}

static bool test(void *state)
{
    return rma_step(((struct traffic *)state)->rma);
}

static void finish(void *state)
{
    struct traffic *traffic = state;
    traffic->timing->wait(traffic);
}

static void settle(void *state)
{
    struct traffic *traffic = state;
    take(traffic->timing->after, traffic);
    traffic->served_us =
        memory_resize(traffic->served_us, (size_t)traffic->turns + 1, sizeof(double));
    traffic->served_us[traffic->turns++] = rma_served_us(traffic->rma) - traffic->served_before_us;
}

static bool check(void *state, uint32_t turn)
{
    (void)turn;
    const struct traffic *traffic = state;
    for (struct traffic_end *end = traffic->ends; end < traffic->ends + traffic->end_count; end++)
        if (!end->is_source && moves(traffic, end) && !traffic_data_check(&end->block, &end->data))
            return false;
    return true;
}

/* Sets the result's path, and returns the bytes that this rank moves as an origin. */
static double describe(const struct traffic *traffic, struct result *result)
{
    enum path paths = PATH_NONE;
    double payload_bytes = 0;
    for (int i = 0; i < traffic->origin_count; i++) {
        const struct traffic_end *end = &traffic->ends[i];
        paths |= end->path;
        if (moves(traffic, end))
            payload_bytes += (double)end->block.count * (double)end->block.item_bytes;
    }
    result->path |= team_paths(traffic->team, paths);
    return payload_bytes;
}

bool traffic_measure(struct traffic *traffic, struct run *run, enum path paths)
{
    traffic->timing = timing_for(traffic);
    traffic->paths = paths;
    traffic->turns = 0;
    struct subject subject = {
        .state = traffic,
        .prepare = prepare,
        .post = post,
        .test = test,
        .wait = finish,
        .settle = settle,
        .check = check,
        .goal = traffic->plan.goal,
        .works = traffic->plan.works,
        .timed = traffic->plan.timed,
        .delay_us = traffic->plan.delay_us,
        .payload_bytes = describe(traffic, run->result),
        .buffers = {{rma_window_base(traffic->window), traffic->window_bytes},
                    {rma_window_local(traffic->window), traffic->local_bytes}},
    };
    take(traffic->timing->first, traffic);
    bool ok = run_measure(run, &subject);
    take(traffic->timing->last, traffic);
    return ok;
}

double traffic_served_us(const struct traffic *traffic)
{
    if (isnan(rma_served_us(traffic->rma)))
        return NAN;
    bool is_target = traffic->end_count > traffic->origin_count;
    double served_us = is_target ? stats_centre(traffic->served_us, traffic->turns) : 0;
    team_allreduce(traffic->team, &served_us, 1, MPI_DOUBLE, MPI_MAX);
    return served_us;
}

void traffic_run(struct run *run, const struct traffic_plan *plan)
{
    struct traffic *traffic = traffic_create(run, plan);
    if (traffic)
        traffic_measure(traffic, run, PATH_MIXED);
    traffic_free(traffic);
}
