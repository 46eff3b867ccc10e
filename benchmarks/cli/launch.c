#include "cli/launch.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "cli/input/combination.h"
#include "cli/output/context.h"
#include "cli/output/files.h"
#include "cli/output/raw.h"
#include "cli/output/sites.h"
#include "cli/output/table.h"
#include "measure/blas.h"
#include "progress/ucx.h"
#include "runtime/environment.h"
#include "runtime/library.h"

struct job {
    struct request *request;
    struct plan_summary summary;
    struct team *world;
    struct identity identity;
    struct counters counters;
    struct instruments instruments;
    struct output outputs[OUTPUTS];
    struct table table;
    bool prints, failed;
};

bool launch_is_root(void)
{
    return environment_launcher().rank == 0;
}

/* Only rank 0 fails: a launcher that saw another rank fail might kill it before it prints. */
int launch_report_bad_input(char *message)
{
    bool is_root = launch_is_root();
    if (is_root)
        fprintf(stderr, "headway-bench: %s\n", message);
    free(message);
    return is_root ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

void launch_warn_of_unused(const struct request *request, const struct plan_summary *summary)
{
    for (int axis = 0; axis < AXES; axis++)
        if (summary->unused & (1ULL << axis))
            fprintf(stderr, "headway-bench: --%s has no meaning for %s%s; its column stays empty\n",
                    option_axes[axis].name, request->benchmark->name,
                    request->ignored & (1ULL << axis) ? "" : " with these other options");
}

/* Collective. The lowest rank that has a message prints it. Frees it; true if none had one. */
static bool none_failed(const struct team *world, char *message)
{
    int reporter = message ? world->rank : world->size;
    team_allreduce(world, &reporter, 1, MPI_INT, MPI_MIN);
    if (reporter == world->rank)
        fprintf(stderr, "headway-bench: %s\n", message);
    free(message);
    return reporter == world->size;
}

/* Another library's launcher starts separate one-rank jobs, and reports nothing. */
static char *check_launcher(int ranks)
{
    struct launcher launcher = environment_launcher();
    if (ranks > 1 || launcher.ranks <= 1)
        return NULL;
    char *library = library_name(library_version());
    char *message = memory_format(
        "wrong launcher: %s started %d processes, but each is a job of one rank. This program is "
        "built on %s; start it with that library's own mpirun",
        launcher.name, launcher.ranks, library);
    free(library);
    return message;
}

static bool run_one(void *context, int64_t index, const struct point *point,
                    const struct error *skip)
{
    struct job *job = context;
    const struct request *request = job->request;
    struct result result = result_empty();
    struct row row = {&job->identity, index, point, *skip, &result};
    combination_check_scale(point, job->world->size, &row.error);
    if (row.error.status == STATUS_OK)
        run_point((struct run){.benchmark = request->benchmark,
                               .point = point,
                               .settings = &request->launch.settings,
                               .team = job->world,
                               .result = &result,
                               .error = &row.error,
                               .instruments = &job->instruments});
    job->failed |= row.error.status == STATUS_FAILED;

    if (request->launch.raw && row.error.status == STATUS_OK)
        raw_write(&job->outputs[OUTPUT_RAW], job->world, index, &job->instruments);
    const struct output *sites = &job->outputs[OUTPUT_SITES];
    if (sites->file && row.error.status == STATUS_OK) {
        sites_write(sites->file, index, &job->instruments.sites);
        output_flush(sites);
    }
    const struct output *csv = &job->outputs[OUTPUT_CSV];
    if (csv->file) {
        columns_write(csv->file, &row, 0);
        output_flush(csv);
    }
    if (job->prints)
        table_add(&job->table, &row);
    return true;
}

static void write_headers(struct job *job, char **command)
{
    const struct output *outputs = job->outputs;
    if (!team_all(job->world, !outputs[OUTPUT_CONTEXT].file))
        context_write(outputs[OUTPUT_CONTEXT].file, job->world, &job->identity,
                      &job->request->launch, command);
    if (outputs[OUTPUT_CSV].file) {
        struct row row = {.identity = &job->identity, .point = &job->summary.first};
        columns_write(outputs[OUTPUT_CSV].file, &row, CSV_HEADER);
    }
    if (outputs[OUTPUT_RAW].file)
        raw_write_header(outputs[OUTPUT_RAW].file);
    if (outputs[OUTPUT_SITES].file)
        sites_write_header(outputs[OUTPUT_SITES].file);
    for (int index = 0; index < OUTPUTS; index++)
        if (outputs[index].file)
            output_flush(&outputs[index]);
}

static int measure(struct job *job, char **command)
{
    const struct request *request = job->request;
    char *library = library_name(library_version());
    job->identity = (struct identity){
        .benchmark = request->benchmark,
        .library = request->launch.library ? request->launch.library : library,
        .thread_level = library_thread_level(),
        .ranks = job->world->size,
        .nodes = job->world->nodes,
        .counters = request->launch.papi ? &job->counters : NULL,
    };
    job->instruments.counters = job->identity.counters;
    job->instruments.keeps_raw = request->launch.raw != NULL;
    job->prints = job->world->rank == 0 && !request->launch.quiet;

    if (job->world->rank == 0)
        launch_warn_of_unused(request, &job->summary);
    write_headers(job, command);
    if (job->prints)
        table_begin(&job->table, &job->identity, &job->summary, &request->launch.settings);
    plan_walk(request, run_one, job);
    if (job->prints)
        table_end(&job->table);
    fflush(stdout);

    free(job->instruments.raw);
    free(job->instruments.sites.rows);
    free(library);
    return job->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool check_traces(const struct request *request, const struct team *world)
{
    const struct values *traces = &request->asked[AXIS_TRACE];
    for (int index = 0; index < traces->count; index++)
        if (!none_failed(world,
                         request->benchmark->reject_together(traces->items[index].text, world)))
            return false;
    return true;
}

/* Collective. Everything that can be wrong with the input is found before a file is touched. */
static bool check_input(struct job *job)
{
    struct request *request = job->request;
    const struct team *world = job->world;
    const struct launch *launch = &request->launch;
    bool is_root = world->rank == 0;
    return none_failed(world, request_set_ranks(request, world->size)) &&
           none_failed(world, request->each_pair ? plan_summarize(request, &job->summary) : NULL) &&
           none_failed(world, is_root ? request_check_texts(request) : NULL) &&
           check_traces(request, world) &&
           none_failed(world, launch->papi ? counters_start(&job->counters, launch->papi) : NULL) &&
           none_failed(world,
                       is_root ? outputs_open(job->outputs, launch, request->benchmark->has_sites)
                               : NULL);
}

static void start_mpi(const struct plan_summary *summary, int argc, char **argv)
{
    blas_use_one_thread();
    prctl(PR_SET_TIMERSLACK, 1); /* or a sleep may last 50 us longer */
    if (summary->thread_level >= MPI_THREAD_SERIALIZED)
        ucx_serialize_workers();
    int granted;
    MPI_Init_thread(&argc, &argv, summary->thread_level, &granted);
}

static bool send_first(void *context, int64_t index, const struct point *point,
                       const struct error *skip)
{
    (void)index;
    struct job *job = context;
    if (skip->status == STATUS_OK)
        run_first((struct run){.benchmark = job->request->benchmark,
                               .point = point,
                               .settings = &job->request->launch.settings,
                               .instruments = &job->instruments});
    return false;
}

int launch_run(struct request *request, int argc, char **argv)
{
    struct job job = {.request = request};
    /* Under --pair each, the points have no numbers until the ranks are known. */
    struct request before_init = *request;
    before_init.only = request->each_pair ? NULL : request->only;
    char *error = plan_summarize(&before_init, &job.summary);
    if (!error && request->launch.settings.first && job.summary.points > 1)
        error = memory_format("a launch has one first message, but these options make %lld points: "
                              "choose one with --only (see --plan), or use `headway run`",
                              (long long)job.summary.points);
    if (error)
        return launch_report_bad_input(error);

    start_mpi(&job.summary, argc, argv);
    if (request->launch.settings.first)
        plan_walk(request, send_first, &job);
    job.world = team_create(MPI_COMM_WORLD);
    int status = EXIT_BAD_INPUT;
    error = check_launcher(job.world->size);
    if (error) {
        status = launch_report_bad_input(error);
    } else if (check_input(&job)) {
        if (request->launch.bind == BIND_AUTO)
            cores_bind(&job.world->cores);
        status = measure(&job, argv);
    }

    outputs_close(job.outputs);
    counters_stop(&job.counters);
    /* Only rank 0 exits with a failure, and only after it has written all its output. */
    status = job.world->rank == 0 ? status : EXIT_SUCCESS;
    team_barrier(job.world);
    team_free(job.world);
    MPI_Finalize();
    return status;
}
