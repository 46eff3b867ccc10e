/* replay: makes a recorded program's calls, with a load in place of its computation. Four versions
 * of it take turns in the sampler's rounds. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "replay/player.h"
#include "replay/stretch.h"
#include "replay/watchdog.h"
#include "replay/work.h"
#include "runtime/clock.h"
#include "suite/run.h"

enum { TOTAL, IDEAL, COMM, FLOOR, VERSIONS };

/* Each communicator takes one of the library's few thousand contexts, and a window takes two. */
enum { GROUPS_MAX = 600 };

struct version {
    struct replay *replay;
    enum profile_value column;
    enum sizes sizes;
    bool works, is_assisted;
    int sections;
    double work_us; /* outside calls, in all of them */
};

struct replay {
    struct run *run;
    struct script script;
    int64_t site_count;
    struct player player;
    struct filler filler;
    struct watchdog watchdog;
    struct version versions[VERSIONS];
};

static void begin(struct version *version, uint32_t iteration, bool checks_all)
{
    struct replay *replay = version->replay;
    watchdog_move(&replay->watchdog, WATCHDOG_PREPARING);
    player_begin(&replay->player, version->sizes, iteration, checks_all);
    watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
}

static void prepare(void *state, uint32_t iteration)
{
    begin(state, iteration, false);
}

static double section(void *state)
{
    struct version *version = state;
    struct replay *replay = version->replay;
    const struct script *script = &replay->script;
    struct progress *progress = version->is_assisted ? replay->run->progress : NULL;
    const double scale = replay->run->point->work_scale, began_us = clock_relaxed_us();
    double calls_us = 0, now_us = began_us;
    for (int64_t index = script->untimed_count; index < script->step_count; index++) {
        const struct step *step = &script->steps[index];
        double *values = script->sites[step->site].values;
        if (version->works) {
            watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
            double polls_us = work_run(&replay->filler, scale * step->work_us + step->gap_us,
                                       progress, player_poll, &replay->player);
            values[PROFILE_POLLS_US] += polls_us;
            calls_us += polls_us;
            now_us = clock_relaxed_us();
        }
        watchdog_move(&replay->watchdog, step->event);
        player_step(&replay->player, step);
        double time_us = clock_relaxed_us() - now_us;
        values[version->column] += time_us;
        calls_us += time_us;
        now_us += time_us;
    }
    version->sections++;
    version->work_us += now_us - began_us - calls_us;

    /* The program went on calling MPI after the cut, and its peers may need it to. */
    watchdog_move(&replay->watchdog, WATCHDOG_FINISHED);
    player_drain(&replay->player);
    team_barrier(replay->run->team);
    watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
    return calls_us + clock_relaxed_us() - now_us;
}

static bool finish(void *state, uint32_t iteration)
{
    (void)iteration;
    struct replay *replay = ((struct version *)state)->replay;
    const struct run *run = replay->run;
    watchdog_move(&replay->watchdog, WATCHDOG_FINISHED);
    if (!player_end(&replay->player)) {
        const struct step *step = replay->player.wrong;
        char *name = step ? trace_name_event(replay->watchdog.trace, step->event) : NULL;
        error_fail(run->error, "wrong data on rank %d after %s", run->team->rank,
                   name ? name : "a one-sided call");
        free(name);
    }
    bool right = team_agree(run->team, run->error);
    watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
    return right;
}

/* Untimed. It also connects the ranks, and touches the buffers. */
static bool check_every_transfer(struct replay *replay, int index)
{
    struct version *version = &replay->versions[index];
    objects_reset_windows(replay->player.checker.objects, replay->run->team);
    begin(version, UINT32_MAX - index, true);
    team_barrier(replay->run->team);
    section(version);
    return finish(version, 0);
}

static bool measure_versions(struct replay *replay)
{
    struct subject subjects[VERSIONS];
    for (int index = 0; index < VERSIONS; index++) {
        replay->versions[index].sections = 0;
        replay->versions[index].work_us = 0;
        subjects[index] = (struct subject){.state = &replay->versions[index],
                                           .prepare = prepare,
                                           .section = section,
                                           .check = finish,
                                           .goal = GOAL_SECTION,
                                           .works = true,
                                           .timed = true};
    }
    for (int64_t site = 0; site < replay->site_count; site++)
        for (int value = PROFILE_POLLS_US; value < PROFILE_VALUES; value++)
            replay->script.sites[site].values[value] = 0;
    subjects[TOTAL].ideal = &subjects[IDEAL];
    subjects[TOTAL].comm = &subjects[COMM];
    subjects[TOTAL].floor = &subjects[FLOOR];
    return run_measure(replay->run, &subjects[TOTAL]);
}

/* The machine may change speed after the load is timed. The unaided version shows whether it did,
 * unless the rank shares its CPU, and then the load is corrected and the rounds start over. */
static bool measure(struct replay *replay)
{
    struct run *run = replay->run;
    const struct version *ideal = &replay->versions[IDEAL];
    const double asked_us =
        run->point->work_scale * replay->script.work_us + replay->script.gaps_us;
    const struct result unmeasured = *run->result;
    const bool can_tell = !run->team->any_crowded && run->instruments->background.count == 0;
    for (int retries = 1; measure_versions(replay); retries--) {
        double work_us = ideal->work_us / ideal->sections;
        double off = can_tell ? fabs(work_us - asked_us) / run->result->ideal_us : 0;
        if (retries == 0 && !team_all(run->team, off <= 0.05))
            result_flag(run->result, FLAG_WRONG_WORK);
        if (retries == 0 || team_all(run->team, off <= 0.02))
            return true;
        if (can_tell && asked_us > 0)
            replay->filler.unit_us *= fmin(fmax(work_us / asked_us, 0.5), 2);
        *run->result = unmeasured;
    }
    return false;
}

static void add_sites(struct profile *profile, const struct profile_row *rows, int64_t count)
{
    for (int64_t index = 0; index < count; index++)
        if (rows[index].values[PROFILE_CALLS] > 0 && !profile_add(profile, &rows[index]))
            fatal("out of memory");
}

/* Gives rank 0 the mean over ranks and rounds. Ranks send when asked, one at a time. */
static void gather_sites(struct replay *replay)
{
    const struct team *team = replay->run->team;
    struct profile_row *rows = replay->script.sites;
    for (int64_t site = 0; site < replay->site_count; site++) {
        double *values = rows[site].values;
        values[PROFILE_POLLS_US] /= replay->versions[TOTAL].sections;
        for (int index = 0; index < VERSIONS; index++)
            values[replay->versions[index].column] /= replay->versions[index].sections;
        for (int value = 0; value < PROFILE_VALUES; value++)
            values[value] /= team->size;
    }
    if (team->rank != 0) {
        team_send_when_asked(team, rows, (int)(replay->site_count * sizeof *rows));
        return;
    }
    struct profile *profile = &replay->run->instruments->sites;
    add_sites(profile, rows, replay->site_count);
    for (int rank = 1; rank < team->size; rank++) {
        int size_bytes;
        rows = team_ask(team, rank, &size_bytes);
        add_sites(profile, rows, size_bytes / (int)sizeof *rows);
        free(rows);
    }
    profile_sort(profile);
}

static bool reads_windows_to_synchronise(const struct script *script)
{
    for (int64_t index = 0; index < script->step_count; index++) {
        int64_t op = script->steps[index].call->op;
        if ((op > TRACE_ACCUMULATE && op <= TRACE_COMPARE_AND_SWAP) || op == TRACE_WIN_SYNC)
            return true;
    }
    return false;
}

static void play(struct replay *replay, const struct stretch *stretch)
{
    struct run *run = replay->run;
    replay->versions[TOTAL] = (struct version){replay, PROFILE_TOTAL_US, SIZES_RECORDED,
                                               .works = true, .is_assisted = true};
    replay->versions[IDEAL] =
        (struct version){replay, PROFILE_IDEAL_US, SIZES_MINIMAL, .works = true};
    replay->versions[COMM] = (struct version){replay, PROFILE_COMM_US, .sizes = SIZES_RECORDED};
    replay->versions[FLOOR] = (struct version){replay, PROFILE_FLOOR_US, .sizes = SIZES_MINIMAL};
    if (!check_every_transfer(replay, COMM) || !check_every_transfer(replay, FLOOR) ||
        !team_fits(run->team, load_needs_bytes(run->point->load), run->error))
        return;
    replay->filler = work_calibrate(run->point->load, run->team);
    if (!measure(replay))
        return;
    gather_sites(replay);
    run->result->recorded_us = stretch->length_us;
    run->result->recorded_from_us = stretch->from_us;
    run->result->recorded_share = stretch->length_us / stretch->run_us;
    if (!team_all(run->team, !reads_windows_to_synchronise(&replay->script)))
        result_flag(run->result, FLAG_FIXED_ORDER);
}

/* Long enough for the whole replay, over a link of 10 MB/s. */
static double stall_limit_us(const struct run *run, const struct stretch *stretch, double bytes)
{
    team_allreduce(run->team, &bytes, 1, MPI_DOUBLE, MPI_MAX);
    double limit_us = 10e6 + 4 * fmax(run->point->work_scale, 1) * stretch->length_us + bytes / 10;
    return run->settings->stall_limit_us > 0 ? run->settings->stall_limit_us : limit_us;
}

static void replay_stretch(struct run *run, const struct recorded_run *recorded)
{
    const struct team *team = run->team;
    struct stretch stretch = stretch_choose(recorded, team, run->point->stretch_us);
    struct replay replay = {.run = run,
                            .script = script_create(recorded->end, stretch.first, stretch.end),
                            .site_count = recorded->trace.site_count};
    struct objects objects = objects_create(recorded->end, team);
    struct transfers transfers;
    if (transfers_create(&transfers, &replay.script, &recorded->trace, &objects, team,
                         run->error)) {
        /* Room for every buffered send at once. Pages that no message reaches cost nothing. */
        int room_bytes = (int)fmin(transfers.buffered_bytes + MPI_BSEND_OVERHEAD, INT_MAX);
        void *room = memory_new(room_bytes, 1);
        MPI_Buffer_attach(room, room_bytes);
        replay.player = player_create(&replay.script, &objects, &transfers, recorded->end, team);
        watchdog_start(&replay.watchdog, &recorded->trace,
                       stall_limit_us(run, &stretch, transfers.moved_bytes));
        play(&replay, &stretch);
        watchdog_stop(&replay.watchdog);
        player_free(&replay.player);
        MPI_Buffer_detach(&room, &room_bytes);
        free(room);
    }
    transfers_destroy(&transfers);
    objects_free(&objects);
    script_free(&replay.script);
}

static void run(struct run *run)
{
    struct recorded_run recorded;
    char *message;
    if (!stretch_load(&recorded, run->point->trace, run->team, &message) && message)
        error_fail(run->error, "%s", message);
    else if (recorded.end && recorded.end->group_count > GROUPS_MAX)
        error_skip(run->error, "the trace has more than %d different communicators and windows",
                   GROUPS_MAX);
    if (team_agree(run->team, run->error))
        replay_stretch(run, &recorded);
    free(message);
    stretch_unload(&recorded);
}

static char *reject_together(const char *directory, const struct team *world)
{
    struct recorded_run recorded;
    char *message;
    stretch_load(&recorded, directory, world, &message);
    stretch_unload(&recorded);
    return message;
}

const struct benchmark replay_benchmark = {
    .name = "replay",
    .summary = "the MPI calls of your own program, as headway-exec recorded them",
    .min_ranks = 1,
    .budget = "2s",
    .has_sites = true,
    .axes = {[AXIS_TRACE] = {.defaults = "", .is_required = true},
             [AXIS_STRETCH] = {.defaults = "500ms"},
             [AXIS_WORK_SCALE] = {.defaults = "1"},
             [AXIS_PROGRESS] = {.defaults = "none", .only = "none,poll,thread"},
             [AXIS_POLL_INTERVAL] = {.defaults = "20us"},
             [AXIS_HELPER_CORE] = {.defaults = "auto"},
             [AXIS_HELPER_WAIT] = {.defaults = "auto"},
             [AXIS_LOAD] = {.defaults = "flops"}},
    .reject_together = reject_together,
    .run = run,
};
