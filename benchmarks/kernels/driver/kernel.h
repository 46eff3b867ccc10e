/* What a kernel supplies to the driver, which hands it to the sampler:
 *
 *     create, then for each repeat: reset | run | verify, and at last destroy
 *
 * Only `run` is timed; the ranks start it together. Every hook but `operations` is collective. A
 * kernel never reads the clock, and in `run` it communicates only through its exchange. */
#pragma once

#include "kernels/exchange/exchange.h"
#include "suite/benchmark.h"

/* All but those that lock each target. */
#define KERNEL_SYNCS "plain,asserted,pscw,flush,notified,deferred,naive,targeted,counted,fused,lock"

/* The axes that all kernels share, with the default --sync of each back end. */
#define AXES_OF_KERNEL(default_class, mpi_sync, relay_sync)                                        \
    [AXIS_CLASS] = {.defaults = (default_class)},                                                  \
    [AXIS_EXCHANGE] = {.defaults = "blocking,nonblocking,one-sided"},                              \
    [AXIS_RMA] = {.defaults = "mpi,relay"},                                                        \
    [AXIS_SYNC] = {.defaults = (mpi_sync), .relay_defaults = (relay_sync), .only = KERNEL_SYNCS},  \
    [AXIS_WINDOW] = {.defaults = ""}, [AXIS_SCHEDULE] = {.defaults = ""}, AXES_OF_PROGRESS

/* The rest of what all kernels declare alike. A round takes longer than a microbenchmark's. */
#define KERNEL_DRIVER(kernel)                                                                      \
    .hooks = &(kernel), .run = kernel_run, .surround = kernel_surround, .budget = "500ms"

/* For a kernel with strided transfers. One with many small ones adds [AXIS_AGGREGATE]. */
#define AXES_OF_STRIDED_KERNEL                                                                     \
    [AXIS_STRIDED] = {.defaults = "", .only = "packed,segments,assisted,auto,datatype"}

/* Valid until `destroy` returns. A kernel is created twice, side by side: for the point, and for
 * its baseline, a blocking point in which the axes of the designs are negative. */
struct kernel_context {
    const struct point *point;
    const struct team *team;
    struct exchange *exchange;
    struct error *error;
    uint64_t seed;
};

struct kernel {
    /* Returns the state; or NULL on every rank, with the error set, if the problem
     * does not divide over these ranks or does not fit (see team_fits). */
    void *(*create)(const struct kernel_context *context);
    /* Restores the starting data, and wipes what an earlier repeat received or computed, so that a
     * transfer that did not happen shows. May use the exchange. */
    void (*reset)(void *state);
    void (*run)(void *state);
    /* False if this rank sees a wrong answer. It may say more with error_fail. */
    bool (*verify)(void *state);
    /* Operations of one `run`, over all ranks. */
    double (*operations)(const void *state);
    /* The exchange frees its own arrays and plans. */
    void (*destroy)(void *state);
};

/* A kernel's benchmark.run. benchmark.hooks is its struct kernel. */
void kernel_run(struct run *run);

/* A kernel's benchmark.surround: sees that the point gets a speed-up. */
void kernel_surround(struct run *run, void (*measure)(const struct run *run));

/* A kernel's benchmark.means: --rma needs one-sided; --chunks and --progress are not blocking's. */
bool kernel_means(const struct point *point, enum axis axis);

/* Whether value is within a relative tolerance of expected. False for NAN. */
bool kernel_close(double value, double expected, double tolerance);
