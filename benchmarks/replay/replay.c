/* replay: makes a recorded program's calls, with a load in place of its computation. Four versions
 * of it take turns in the sampler's rounds. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "replay/caveats.h"
#include "replay/packing.h"
#include "replay/player.h"
#include "replay/site_times.h"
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
    bool has_run; /* since the load was last calibrated */
    struct site_times calls, polls;
    struct site_times work; /* outside calls, as one site */
};

struct replay {
    struct run *run;
    struct script script;
    int64_t site_count;
    struct player player;
    struct packings packings;
    struct filler filler;
    bool can_time_work; /* no rank shares its CPU, so the time of work tells its amount */
    struct watchdog watchdog;
    struct version versions[VERSIONS];
};

static void begin(struct version *version, uint32_t iteration, bool checks_all)
{
    struct replay *replay = version->replay;
    replay->filler.owed_units = 0;
    site_times_begin(&version->calls);
    site_times_begin(&version->polls);
    site_times_begin(&version->work);
    watchdog_move(&replay->watchdog, WATCHDOG_PREPARING);
    player_begin(&replay->player, version->sizes, iteration, checks_all);
    watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
}

/* The machine changes speed, which the unaided version shows. The load follows it between rounds,
 * so that the two versions of one round do the same work. */
static void prepare(void *state, uint32_t iteration)
{
    struct replay *replay = ((struct version *)state)->replay;
    struct version *total = &replay->versions[TOTAL], *ideal = &replay->versions[IDEAL];
    if (total->has_run && ideal->has_run && replay->can_time_work) {
        work_recalibrate(&replay->filler);
        total->has_run = ideal->has_run = false;
    }
    ((struct version *)state)->has_run = true;
    begin(state, iteration, false);
}

/* Fills a gap as the program would: assisted, and with the packing, if any, at its end. Returns the
 * time spent in polls. */
static double work_and_pack(struct replay *replay, double work_us, struct packing *packing)
{
    struct progress *progress = replay->run->progress;
    /* A packing counts for no more than its gap, however long a stall has made it. */
    double expected_us = packing ? fmin(packing->time_us, work_us) : 0;
    double polls_us =
        work_run(&replay->filler, work_us - expected_us, progress, player_poll, &replay->player);
    if (packing) {
        polls_us += packing_run(&replay->packings, packing, progress, player_poll, &replay->player);
        /* What is left must not move to the next gap, where the program may have had no work. */
        polls_us += work_run(&replay->filler, expected_us - fmin(packing->time_us, work_us),
                             progress, player_poll, &replay->player);
    }
    return polls_us;
}

static double section(void *state)
{
    struct version *version = state;
    struct replay *replay = version->replay;
    const struct script *script = &replay->script;
    struct packing *packing = replay->packings.all;
    const double scale = replay->run->point->work_scale, began_us = clock_relaxed_us();
    double calls_us = 0, now_us = began_us;
    for (int64_t index = script->untimed_count; index < script->step_count; index++) {
        const struct step *step = &script->steps[index];
        const double work_us = scale * step->work_us + step->gap_us;
        watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
        if (version->is_assisted) {
            double polls_us =
                work_and_pack(replay, work_us, packing->step == index ? packing++ : NULL);
            version->polls.now_us[step->site] += polls_us;
            calls_us += polls_us;
            now_us = clock_relaxed_us();
        } else if (version->works) {
            now_us = work_run_timed(&replay->filler, work_us, now_us);
        }
        watchdog_move(&replay->watchdog, step->event);
        player_step(&replay->player, step);
        double time_us = clock_relaxed_us() - now_us;
        version->calls.now_us[step->site] += time_us;
        calls_us += time_us;
        now_us += time_us;
    }
    *version->work.now_us = now_us - began_us - calls_us;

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
        char *name = trace_name_event(replay->watchdog.trace, replay->player.wrong->event);
        error_fail(run->error, "wrong data on rank %d after %s", run->team->rank, name);
        free(name);
    }
    bool right = team_agree(run->team, run->error);
    watchdog_move(&replay->watchdog, WATCHDOG_ELSEWHERE);
    return right;
}

static bool play_untimed(struct replay *replay, int index, bool checks_all)
{
    struct version *version = &replay->versions[index];
    objects_reset_windows(replay->player.checker.objects, replay->run->team);
    begin(version, UINT32_MAX - index, checks_all);
    team_barrier(replay->run->team);
    section(version);
    return finish(version, 0);
}

/* This also connects the ranks, and touches the buffers. Checked writes go to places of their own,
 * so the pages that the rounds write take another pass. */
static bool check_every_transfer(struct replay *replay)
{
    bool has_windows = !team_all(replay->run->team, !replay->player.checker.objects->has_windows);
    return play_untimed(replay, COMM, true) && play_untimed(replay, FLOOR, true) &&
           (!has_windows || play_untimed(replay, COMM, false));
}

/* Beside the recorded messages, work may take longer: that is a cost of communication. But it must
 * not take less, which would read as overlap. */
static bool did_right_work(const struct replay *replay)
{
    const struct script *script = &replay->script;
    const double tolerance_us = 0.05 * replay->run->result->ideal_us;
    double asked_us = replay->run->point->work_scale * script->work_us + script->gaps_us -
                      (double)script->step_count * replay->filler.timing_us;
    return fabs(site_times_centre(&replay->versions[IDEAL].work, 0) - asked_us) <= tolerance_us &&
           site_times_centre(&replay->versions[TOTAL].work, 0) >= asked_us - tolerance_us;
}

static bool measure(struct replay *replay)
{
    struct run *run = replay->run;
    struct subject subjects[VERSIONS];
    for (int index = 0; index < VERSIONS; index++) {
        struct version *version = &replay->versions[index];
        version->calls.runs = version->polls.runs = version->work.runs = 0;
        subjects[index] = (struct subject){.state = version,
                                           .prepare = prepare,
                                           .section = section,
                                           .check = finish,
                                           .goal = GOAL_SECTION,
                                           .works = true,
                                           .timed = true};
    }
    subjects[TOTAL].ideal = &subjects[IDEAL];
    subjects[TOTAL].comm = &subjects[COMM];
    subjects[TOTAL].floor = &subjects[FLOOR];
    replay->can_time_work = !run->team->any_crowded && run->instruments->background.count == 0;
    if (!run_measure(run, &subjects[TOTAL]))
        return false;

    if (!team_all(run->team, !replay->can_time_work || did_right_work(replay)))
        result_flag(run->result, FLAG_WRONG_WORK);
    return true;
}

static void add_sites(void *profile, int rank, const void *data, int size_bytes)
{
    (void)rank;
    const struct profile_row *rows = data;
    for (size_t site = 0; site < size_bytes / sizeof *rows; site++)
        if (rows[site].values[PROFILE_CALLS] > 0 && !profile_add(profile, &rows[site]))
            fatal("out of memory");
}

/* Gives rank 0 the mean over ranks. Ranks send when asked, one at a time. */
static void gather_sites(struct replay *replay)
{
    const struct team *team = replay->run->team;
    struct profile_row *rows = replay->script.sites;
    for (int64_t site = 0; site < replay->site_count; site++) {
        double *values = rows[site].values;
        values[PROFILE_POLLS_US] = site_times_centre(&replay->versions[TOTAL].polls, site);
        for (int index = 0; index < VERSIONS; index++)
            values[replay->versions[index].column] =
                site_times_centre(&replay->versions[index].calls, site);
        for (int value = 0; value < PROFILE_VALUES; value++)
            values[value] /= team->size;
    }
    struct profile *profile = &replay->run->instruments->sites;
    team_gather_each(team, rows, (int)(replay->site_count * sizeof *rows), add_sites, profile);
    profile_sort(profile);
}

static void create_versions(struct replay *replay)
{
    struct version *versions = replay->versions;
    versions[TOTAL] = (struct version){replay, PROFILE_TOTAL_US, SIZES_RECORDED, .works = true,
                                       .is_assisted = true};
    versions[IDEAL] = (struct version){replay, PROFILE_IDEAL_US, SIZES_MINIMAL, .works = true};
    versions[COMM] = (struct version){replay, PROFILE_COMM_US, .sizes = SIZES_RECORDED};
    versions[FLOOR] = (struct version){replay, PROFILE_FLOOR_US, .sizes = SIZES_MINIMAL};
    for (struct version *version = versions; version < versions + VERSIONS; version++) {
        version->calls = site_times_create(replay->site_count);
        version->polls = site_times_create(replay->site_count);
        version->work = site_times_create(1);
    }
}

static void free_versions(struct version *versions)
{
    for (struct version *version = versions; version < versions + VERSIONS; version++) {
        free(version->calls.all_us);
        free(version->polls.all_us);
        free(version->work.all_us);
    }
}

static void play(struct replay *replay, const struct trace *trace, const struct stretch *stretch)
{
    struct run *run = replay->run;
    if (!check_every_transfer(replay) ||
        !team_fits(run->team, load_needs_bytes(run->point->load), run->error))
        return;
    replay->filler = work_calibrate(run->point->load, run->team);
    if (!measure(replay))
        return;
    gather_sites(replay);
    run->result->recorded_us = stretch->length_us;
    run->result->recorded_from_us = stretch->from_us;
    run->result->recorded_share = stretch->length_us / stretch->run_us;
    caveats_flag(run, trace, &replay->script);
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
    objects_charge_making(&objects, &replay.script, &recorded->trace);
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
        replay.packings = packing_plan(&replay.script, run->point->work_scale);
        create_versions(&replay);
        play(&replay, &recorded->trace, &stretch);
        free_versions(replay.versions);
        packing_free(&replay.packings);
        watchdog_stop(&replay.watchdog);
        player_free(&replay.player);
        MPI_Buffer_detach(&room, &room_bytes);
        free(room);
    }
    transfers_destroy(&transfers);
    objects_free(&objects);
    script_free(&replay.script);
}

/* The trace that was loaded last. A large one takes seconds, so it serves the next points too. */
static struct {
    char *directory; /* NULL unless it can be replayed */
    struct recorded_run recorded;
} latest;

/* Collective. If the trace cannot be replayed, some ranks get a message, to be freed. */
static char *load(const char *directory, const struct team *team)
{
    if (team_all(team, latest.directory && strcmp(latest.directory, directory) == 0 &&
                           latest.recorded.trace.header.ranks == team->size))
        return NULL;
    free(latest.directory);
    stretch_unload(&latest.recorded);
    char *message;
    bool is_loaded = stretch_load(&latest.recorded, directory, team, &message);
    latest.directory = is_loaded ? memory_format("%s", directory) : NULL;
    return message;
}

static void run(struct run *run)
{
    char *message = load(run->point->trace, run->team);
    if (message)
        error_fail(run->error, "%s", message);
    else if (latest.directory && latest.recorded.end->group_count > GROUPS_MAX)
        error_skip(run->error, "the trace has more than %d different communicators and windows",
                   GROUPS_MAX);
    if (team_agree(run->team, run->error))
        replay_stretch(run, &latest.recorded);
    free(message);
}

const struct benchmark replay_benchmark = {
    .name = "replay",
    .summary = "the MPI calls of your own program, as headway-exec recorded them",
    .min_ranks = 1,
    .budget = "3s",
    .has_sites = true,
    .axes = {[AXIS_TRACE] = {.defaults = "", .is_required = true},
             [AXIS_STRETCH] = {.defaults = "200ms"},
             [AXIS_WORK_SCALE] = {.defaults = "1"},
             [AXIS_PROGRESS] = {.defaults = "none", .only = "none,poll,thread"},
             [AXIS_POLL_INTERVAL] = {.defaults = "20us"},
             [AXIS_HELPER_CORE] = {.defaults = "auto"},
             [AXIS_HELPER_WAIT] = {.defaults = "backoff"}, /* as headway-exec's does */
             [AXIS_LOAD] = {.defaults = "flops"}},
    .reject_together = load,
    .run = run,
};
