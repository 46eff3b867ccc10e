/* Runs seeded random epochs under every one-sided design and progress strategy, and compares each
 * rank's memory with a sequential model. Then all ranks contend for atomics and locks. Prints a
 * line for each case, with the options that run it alone.
 *
 *     --rma, --sync, --progress        only this one; otherwise each in turn
 *     --window, --aggregate, --strided,
 *     --schedule, --ghosts             this one; otherwise it varies from case to case
 *     --seed N, --seeds N              the first seed, and how many
 *     --steps N                        openings and closings in each case
 *     --area N                         KiB in each area of memory; transfers reach half of it
 *     --timeout N                      seconds after which a step counts as hung */
#include <getopt.h>
#include <signal.h>

#include "library_faults.h"
#include "one_sided_contention.h"

enum { RMA, SYNC, PROGRESS, WINDOW, AGGREGATE, STRIDED_DESIGN, SCHEDULE, CHOICES };
enum { GHOSTS = CHOICES, SEED, SEEDS, STEPS, AREA_KIB, TIMEOUT, OPTIONS };

/* A value of -1 leaves the choice to the test. */
static struct {
    const char *name;
    name_fn *names;
    int value;
} options[OPTIONS] = {
    [RMA] = {"rma", rma_backend_name, -1},
    [SYNC] = {"sync", rma_sync_name, -1},
    [PROGRESS] = {"progress", progress_name, -1},
    [WINDOW] = {"window", rma_window_name, -1},
    [AGGREGATE] = {"aggregate", rma_aggregate_name, -1},
    [STRIDED_DESIGN] = {"strided", rma_strided_name, -1},
    [SCHEDULE] = {"schedule", rma_schedule_name, -1},
    [GHOSTS] = {"ghosts", NULL, -1},
    [SEED] = {"seed", NULL, 1},
    [SEEDS] = {"seeds", NULL, 1},
    [STEPS] = {"steps", NULL, 24},
    [AREA_KIB] = {"area", NULL, -1},
    [TIMEOUT] = {"timeout", NULL, 40},
};

static int parse_value(name_fn *names, const char *text)
{
    for (int i = 0; names && names(i); i++)
        if (strcmp(names(i), text) == 0)
            return i;
    char *end;
    long number = strtol(text, &end, 10);
    if (names || end == text || *end || number < 0 || number > INT32_MAX / 2)
        fatal("bad value: %s", text);
    return (int)number;
}

static void parse(int argc, char **argv)
{
    struct option known[OPTIONS + 1] = {0};
    for (int i = 0; i < OPTIONS; i++)
        known[i] = (struct option){options[i].name, required_argument, NULL, i};
    for (int i; (i = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (i >= OPTIONS)
            fatal("the options are listed in " __FILE__);
        options[i].value = parse_value(options[i].names, optarg);
    }
}

static int given_or(int option, int otherwise)
{
    return options[option].value < 0 ? otherwise : options[option].value;
}

/* Every rank reports where it is before the first of them ends the job. */
static void on_alarm(int signal_number)
{
    const char *parts[] = {"HANG: ", case_text, ": ", position_text, "\n"};
    char line[sizeof case_text + sizeof position_text + 16], *end = line;
    for (int i = 0; i < COUNT_OF(parts); i++)
        end = stpcpy(end, parts[i]);
    if (write(STDERR_FILENO, line, (size_t)(end - line)) > 0)
        sleep(2);
    _exit(signal_number);
}

static void run_steps(struct progress *progress, struct rma *rma, const int *values,
                      struct error *error)
{
    uint64_t random = random_mix((uint64_t)values[SEED]) + (uint64_t)values[SYNC] * 8 +
                      (uint64_t)values[PROGRESS];
    struct runner *runners = memory_new(WINDOWS, sizeof *runners);
    bool ready = true;
    for (int i = 0; ready && i < WINDOWS; i++) {
        runners[i].script = (struct script){
            .random = random_next(&random),
            .ranks = progress->workers->size,
            .passive = rma_sync_is_passive(values[SYNC]),
            .locks_targets = rma_sync_locks_targets(values[SYNC]),
            .without_gets = library_loses_gets(values[SYNC]),
            .without_swaps = library_hangs_in_swaps(values[RMA], progress->workers->nodes),
            .area_bytes = (size_t)values[AREA_KIB] * KIB / (i == 0 ? 1 : 4),
        };
        runners[i].progress = progress;
        runners[i].rma = rma;
        runners[i].index = i;
        runners[i].me = progress->workers->rank;
        ready = runner_set_up(&runners[i], error);
    }
    progress_engage(progress, true);
    for (int step = 0; ready && step < values[STEPS]; step++) {
        alarm((unsigned)values[TIMEOUT]);
        struct runner *runner = &runners[random_below(&random, 3) == 0];
        if (runner->open)
            close_epoch(runner, random_below(&random, 2));
        else
            open_epoch(runner);
    }
    if (ready)
        contend(&runners[0]);
    for (int i = 0; i < WINDOWS; i++)
        runner_tear_down(&runners[i]);
    progress_engage(progress, false);
    free(runners);
}

/* Varies the lesser choices so that a few cases cover all their values. */
static void choose_the_rest(const struct team *world, int *values)
{
    int turn = values[SEED] + values[SYNC] + 7 * values[PROGRESS];
    bool relay = values[RMA] == RMA_RELAY;
    int aggregating = relay ? RMA_AGGREGATE_ON : RMA_AGGREGATE_INDEXED;
    values[WINDOW] = relay ? -1 : given_or(WINDOW, turn / 2 % 2);
    values[AGGREGATE] =
        given_or(AGGREGATE, (turn + turn / 4) % 2 ? aggregating : RMA_AGGREGATE_OFF);
    values[STRIDED_DESIGN] = relay ? given_or(STRIDED_DESIGN, turn % 4) : -1;
    values[SCHEDULE] =
        relay && !rma_sync_is_passive(values[SYNC]) ? given_or(SCHEDULE, turn % 3) : -1;
    int ghosts = world->size >= 5 * world->nodes ? 1 + turn % 2 : 1;
    values[GHOSTS] = progress_strategy(values[PROGRESS])->ghosts ? given_or(GHOSTS, ghosts) : -1;
    values[AREA_KIB] = given_or(AREA_KIB, (turn % 5 == 0 ? 4096 : 1024) / MAX(world->size, 2));
}

static void name_case(const int *values)
{
    FILE *text = fmemopen(case_text, sizeof case_text, "w");
    for (int i = 0; i < OPTIONS; i++) {
        if (values[i] < 0 || i == SEEDS || i == TIMEOUT)
            continue;
        fprintf(text, "%s--%s ", i == 0 ? "" : " ", options[i].name);
        if (options[i].names)
            fputs(options[i].names(values[i]), text);
        else
            fprintf(text, "%d", values[i]);
    }
    fclose(text);
}

static bool run_case(struct team *world, int *values)
{
    choose_the_rest(world, values);
    name_case(values);
    snprintf(position_text, sizeof position_text, "world rank %d, starting or serving",
             world->rank);
    alarm((unsigned)values[TIMEOUT]);

    struct error error = {0};
    struct progress_plan plan = {values[PROGRESS], HELPER_AUTO, HELPER_BACKOFF, values[GHOSTS], 20};
    struct rma_design design = {values[RMA],       values[SYNC],           values[WINDOW],
                                values[AGGREGATE], values[STRIDED_DESIGN], values[SCHEDULE]};
    struct progress *progress = progress_create(world, plan, &error);
    struct rma *rma = progress ? rma_start(progress, design, &error) : NULL;
    if (rma && progress->workers)
        run_steps(progress, rma, values, &error);
    else if (rma)
        rma_serve(rma);
    snprintf(position_text, sizeof position_text, "world rank %d, stopping", world->rank);
    if (rma)
        rma_stop(rma);
    if (progress)
        progress_free(progress);

    team_agree(world, &error);
    if (world->rank == 0)
        printf("%s: %s%s%s\n", error_status_name(error.status), case_text,
               error.reason[0] ? ": " : "", error.reason);
    fflush(stdout);
    return error.status != STATUS_FAILED;
}

static bool wanted(const int *values)
{
    for (int i = RMA; i <= PROGRESS; i++)
        if (given_or(i, values[i]) != values[i])
            return false;
    const struct progress_strategy *strategy = progress_strategy(values[PROGRESS]);
    if (values[RMA] != RMA_RELAY && (strategy->ghosts || strategy->steals))
        return false;
    return rma_sync_backends(values[SYNC]) & (1U << values[RMA]);
}

int main(int argc, char **argv)
{
    parse(argc, argv);
    int provided, values[OPTIONS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    signal(SIGALRM, on_alarm);
    struct team *world = team_create(MPI_COMM_WORLD);
    cores_bind(&world->cores);
    if (world->size > RANKS_MAX)
        fatal("the model holds at most %d ranks", RANKS_MAX);
    for (int i = 0; i < OPTIONS; i++)
        values[i] = options[i].value;

    bool passed = true;
    for (; values[SEED] < options[SEED].value + values[SEEDS]; values[SEED]++)
        for (values[RMA] = 0; rma_backend_name(values[RMA]); values[RMA]++)
            for (values[SYNC] = 0; rma_sync_name(values[SYNC]); values[SYNC]++)
                for (values[PROGRESS] = 0; progress_name(values[PROGRESS]); values[PROGRESS]++)
                    if (wanted(values))
                        passed &= run_case(world, values);
    team_free(world);
    MPI_Finalize();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
