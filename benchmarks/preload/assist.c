#include "preload/assist.h"

#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/nesting.h"
#include "progress/ucx.h"
#include "runtime/clock.h"
#include "runtime/poller.h"

struct helper *assist_helper;
struct pending assist_pending;

static struct {
    int own_level; /* the program's, if a higher one was asked for; otherwise negative */
    pid_t process;
    struct poller poller;
    bool has_one_cpu;
    double began_us;
} assist = {.own_level = -1};

struct helper *assist_hold(void)
{
    struct helper *helper = nesting_is_inside ? NULL : assist_helper;
    if (helper)
        helper_hold(helper);
    return helper;
}

/* The level of MPI_Init, which a variable of each library can raise. */
static int default_level(void)
{
#if defined(OPEN_MPI)
    const char *text = getenv("OMPI_MPI_THREAD_LEVEL");
#else
    const char *text = getenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL");
#endif
    return !text                            ? MPI_THREAD_SINGLE
           : strcasestr(text, "MULTIPLE")   ? MPI_THREAD_MULTIPLE
           : strcasestr(text, "SERIALIZED") ? MPI_THREAD_SERIALIZED
           : strcasestr(text, "FUNNELED")   ? MPI_THREAD_FUNNELED
                                            : (int)strtol(text, NULL, 10);
}

int assist_prepare(int wanted)
{
    ucx_serialize_workers();
    wanted = wanted < 0 ? default_level() : wanted;
    assist.own_level = wanted < MPI_THREAD_SERIALIZED ? wanted : -1;
    return MAX(wanted, MPI_THREAD_SERIALIZED);
}

void assist_correct_level(int *level)
{
    /* A library that grants more than it is asked for would have done so anyway. */
    if (assist.own_level >= 0 && *level <= MPI_THREAD_SERIALIZED)
        *level = MIN(*level, assist.own_level);
}

static bool step(void *context)
{
    (void)context;
    nesting_is_inside = true;
    /* Under its PMPI name, so that a profiler does not count it as the program's. */
    int matched;
    PMPI_Test(&assist.poller.request, &matched, MPI_STATUS_IGNORE);
    return false;
}

void assist_update(void)
{
    /* The library would call an operator on the helper, which the program does not expect. Python's
     * would wait for the interpreter's lock, whose holder may be waiting for the helper. */
    bool is_wanted =
        assist_pending.requests + assist_pending.windows > 0 && !assist_pending.user_reductions;
    helper_assign(assist_helper, is_wanted ? step : NULL, NULL);
}

static bool has_gpu_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) ||
           dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

/* A program that exits without MPI_Finalize must not be stepped while its libraries are unloaded.
 */
static void hold_at_exit(void)
{
    if (getpid() == assist.process)
        assist_hold();
}

void assist_start(int level)
{
    enum { NONE, NO_THREAD, GPU, LOW_LEVEL };
    static const char *const obstacles[] = {
        [NO_THREAD] = "a rank could not start a thread",
        [GPU] = "a GPU driver is loaded, and the helper would lack the program's GPU context",
        [LOW_LEVEL] = "the library does not grant MPI_THREAD_SERIALIZED",
    };
    int rank, obstacle;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int own = level < MPI_THREAD_SERIALIZED ? LOW_LEVEL : has_gpu_driver() ? GPU : NONE;
    /* Only the kernel knows which of the rank's CPUs the program's own threads leave idle. */
    struct helper *helper = own ? NULL : helper_create(-1, true);
    own = own || helper ? own : NO_THREAD;
    PMPI_Allreduce(&own, &obstacle, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (obstacle) {
        if (helper)
            helper_free(helper);
        if (rank == 0)
            fprintf(stderr, "headway-exec: the program runs unaided, since %s\n",
                    obstacles[obstacle]);
        return;
    }
    assist.poller = poller_create();
    cpu_set_t cpus;
    assist.has_one_cpu = sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1;
    assist.process = getpid();
    assist.began_us = clock_relaxed_us();
    atexit(hold_at_exit);
    helper_engage(helper, true);
    helper_release(helper);
    assist_helper = helper;
}

enum { RANKS, ONE_CPU, STEPS, CPU_SHARE, SUMS };

static void print_summary(const double sums[SUMS], double largest_share)
{
    const char *place =
        sums[ONE_CPU] == sums[RANKS] ? "the rank's own CPU" : "the least busy of the rank's CPUs";
    fprintf(stderr,
            "headway-exec: each rank's helper thread, on %s, polled MPI %.0f times on average and "
            "ran for %.1f%% of the time (at most %.1f%%)\n",
            place, sums[STEPS] / sums[RANKS], 100 * sums[CPU_SHARE] / sums[RANKS],
            100 * largest_share);
}

void assist_finish(void)
{
    struct helper *helper = assist_helper;
    if (!helper)
        return;
    helper_hold(helper);
    assist_helper = NULL;
    double share = helper_cpu_us(helper) / (clock_relaxed_us() - assist.began_us), largest_share;
    double sums[SUMS], mine[SUMS] = {[RANKS] = 1,
                                     [ONE_CPU] = assist.has_one_cpu,
                                     [STEPS] = (double)helper_steps(helper),
                                     [CPU_SHARE] = share};
    helper_free(helper);
    poller_free(&assist.poller);

    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(mine, sums, SUMS, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    PMPI_Reduce(&share, &largest_share, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        print_summary(sums, largest_share);
}
