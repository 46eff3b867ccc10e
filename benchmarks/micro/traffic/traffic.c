/* Runs the transfers under the sampler: what each iteration does, and which part is timed. */
#include <math.h>

#include "base/memory.h"
#include "measure/stats.h"
#include "micro/traffic/private.h"

typedef void traffic_step_fn(struct traffic *traffic);

/* Where an iteration synchronises. `before` and `after` are outside the timed interval. */
struct traffic_sync {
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

/* One call ends an epoch and begins the next, as in an application's loop. A second, untimed call
 * keeps checking and refilling the buffers out of the epoch whose operations touch them. */
static const struct traffic_sync chained = {
    .first = epoch_open, .before = epoch_next, .wait = epoch_next, .last = epoch_close};

/* MPI_Win_start may return before the target has posted. If it came last in the timed interval,
 * the wait for that post, which an application pays, would not be timed. */
static const struct traffic_sync enclosed = {.post = epoch_open, .wait = epoch_close};

/* The completion time of one operation does not include opening the epoch. */
static const struct traffic_sync opened_early = {.before = epoch_open, .wait = epoch_close};

/* A passive target learns from an empty message that its origin has flushed. Until then it waits
 * inside MPI, making progress. For a completion time, all ranks wait until rank 0 releases them. */
enum { TAG_FLUSHED };

static bool waits_for_origin(const struct traffic *traffic)
{
    return traffic->plan.goal == GOAL_COMPLETION;
}

static void start_release(struct traffic *traffic)
{
    static char token;
    MPI_Ibcast(&token, 1, MPI_CHAR, 0, traffic->team->comm, &traffic->release);
}

static void passive_before(struct traffic *traffic)
{
    rma_refresh(traffic->window);
    for (int i = traffic->origin_count; i < traffic->end_count; i++)
        MPI_Irecv(NULL, 0, MPI_BYTE, traffic->ends[i].peer, TAG_FLUSHED, traffic->team->comm,
                  &traffic->notifications[i]);
    if (waits_for_origin(traffic) && traffic->team->rank != 0)
        start_release(traffic);
}

static void send_notifications(struct traffic *traffic)
{
    for (int i = 0; i < traffic->origin_count; i++)
        MPI_Isend(NULL, 0, MPI_BYTE, traffic->ends[i].peer, TAG_FLUSHED, traffic->team->comm,
                  &traffic->notifications[i]);
}

static void unlock_if_held(struct traffic *traffic)
{
    if (traffic->holds_lock)
        rma_unlock(traffic->window);
    traffic->holds_lock = false;
}

static void passive_wait(struct traffic *traffic)
{
    int origins = traffic->origin_count;
    if (traffic->lock != RMA_UNLOCKED)
        unlock_if_held(traffic);
    else if (origins > 0)
        rma_flush(traffic->window, origins == 1 ? traffic->ends[0].peer : RMA_ALL);
    if (traffic->plan.targets_wait)
        send_notifications(traffic);
    if (traffic->end_count > origins && (traffic->plan.targets_wait || origins == 0)) {
        team_wait(traffic->team, traffic->end_count - origins, traffic->notifications + origins);
        rma_refresh(traffic->window);
    }
    if (waits_for_origin(traffic) && traffic->team->rank != 0)
        team_wait(traffic->team, 1, &traffic->release);
}

static void passive_after(struct traffic *traffic)
{
    if (!traffic->plan.targets_wait)
        send_notifications(traffic);
    if (waits_for_origin(traffic) && traffic->team->rank == 0) {
        start_release(traffic);
        team_wait(traffic->team, 1, &traffic->release);
    }
    team_wait(traffic->team, traffic->end_count, traffic->notifications);
    rma_refresh(traffic->window);
}

static const struct traffic_sync passive = {
    .before = passive_before, .wait = passive_wait, .after = passive_after};

static const struct traffic_sync *sync_for(const struct traffic *traffic)
{
    int mode = rma_design_of(traffic->rma).sync;
    if (rma_sync_is_passive(mode))
        return &passive;
    if (traffic->plan.goal == GOAL_COMPLETION)
        return &opened_early;
    return mode == RMA_PSCW ? &enclosed : &chained;
}

static enum rma_lock lock_for(const struct traffic *traffic)
{
    int mode = rma_design_of(traffic->rma).sync;
    if (!rma_sync_locks_targets(mode))
        return RMA_UNLOCKED;
    return mode == RMA_LOCK_SHARED ? RMA_SHARED : RMA_EXCLUSIVE;
}

static void call_if_set(traffic_step_fn *step, struct traffic *traffic)
{
    if (step)
        step(traffic);
}

static bool is_measured(const struct traffic *traffic, const struct traffic_end *end)
{
    return (end->path & traffic->paths) && end->block.count > 0;
}

/* Each end counts its own iterations, since the sampler's count restarts with each measurement. */
static void prepare(void *state, uint32_t iteration)
{
    (void)iteration;
    struct traffic *traffic = state;
    for (struct traffic_end *end = traffic->ends; end < traffic->ends + traffic->end_count; end++) {
        if (!is_measured(traffic, end))
            continue;
        end->data.iterations++;
        if (end->is_source && rma_kind_is_atomic(traffic->plan.kind))
            traffic_data_stamp_atomics(&end->block, &end->data, traffic->plan.kind);
        else if (end->is_source)
            traffic_data_stamp(&end->block, &end->data);
    }
    call_if_set(traffic->sync->before, traffic);
    traffic->served_before_us = rma_served_us(traffic->rma);
}

static void start_transfer(const struct traffic *traffic, const struct traffic_end *end)
{
    enum rma_kind kind = traffic->plan.kind;
    if (rma_kind_is_atomic(kind))
        for (size_t item = 0; item < end->block.count; item++)
            rma_atomic(traffic->window, kind, (struct rma_atomic *)end->block.start + item,
                       end->peer, traffic_target_offset(traffic, end, item));
    else if (end->list)
        rma_list_move(end->list, kind, end->block.start, end->peer, NULL);
    else
        rma_move_strided(traffic->window, kind, end->block.start, &end->shape, end->peer,
                         end->offset_bytes, NULL);
}

/* A rank holds one lock at a time, so only its last target stays locked during the work. */
static void post(void *state)
{
    struct traffic *traffic = state;
    call_if_set(traffic->sync->post, traffic);
    for (int i = 0; i < traffic->origin_count; i++) {
        const struct traffic_end *end = &traffic->ends[i];
        if (traffic->lock != RMA_UNLOCKED && (end->path & traffic->paths)) {
            unlock_if_held(traffic);
            rma_lock(traffic->window, end->peer, traffic->lock);
            traffic->holds_lock = true;
        }
        if (is_measured(traffic, end))
            start_transfer(traffic, end);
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
    traffic->sync->wait(traffic);
}

static void settle(void *state)
{
    struct traffic *traffic = state;
    call_if_set(traffic->sync->after, traffic);
    double served_us = rma_served_us(traffic->rma) - traffic->served_before_us;
    MEMORY_APPEND(traffic->served_us, traffic->iterations, served_us);
}

static bool is_right(const struct traffic *traffic, const struct traffic_end *end)
{
    if (!rma_kind_is_atomic(traffic->plan.kind))
        return end->is_source || traffic_data_check(&end->block, &end->data);
    return end->is_source ? traffic_data_check_fetched(&end->block, &end->data)
                          : traffic_data_check_words(&end->block, &end->data);
}

static bool check(void *state, uint32_t iteration)
{
    (void)iteration;
    const struct traffic *traffic = state;
    for (struct traffic_end *end = traffic->ends; end < traffic->ends + traffic->end_count; end++)
        if (is_measured(traffic, end) && !is_right(traffic, end))
            return false;
    return true;
}

/* Sets the result's path, and returns the bytes that this rank moves as an origin. */
static double record_path(const struct traffic *traffic, struct result *result)
{
    enum path paths = PATH_NONE;
    double payload_bytes = 0;
    for (int i = 0; i < traffic->origin_count; i++) {
        const struct traffic_end *end = &traffic->ends[i];
        paths |= end->path;
        if (is_measured(traffic, end))
            payload_bytes += (double)end->block.count * (double)end->moved_bytes;
    }
    result->path |= team_paths(traffic->team, paths);
    return payload_bytes;
}

bool traffic_measure(struct traffic *traffic, struct run *run, enum path paths)
{
    traffic->sync = sync_for(traffic);
    traffic->lock = lock_for(traffic);
    traffic->paths = paths;
    traffic->iterations = 0;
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
        .payload_bytes = record_path(traffic, run->result),
        .buffers = {{rma_window_base(traffic->window), traffic->window_bytes},
                    {rma_window_local(traffic->window), traffic->local_bytes}},
    };
    call_if_set(traffic->sync->first, traffic);
    bool ok = run_measure(run, &subject);
    call_if_set(traffic->sync->last, traffic);
    return ok;
}

double traffic_served_us(const struct traffic *traffic)
{
    if (isnan(rma_served_us(traffic->rma)))
        return NAN;
    bool is_target = traffic->end_count > traffic->origin_count;
    double served_us = is_target ? stats_centre(traffic->served_us, traffic->iterations) : 0;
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
