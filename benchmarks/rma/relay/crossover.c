#include "rma/relay/crossover.h"

#include <math.h>

#include "rma/relay/batching.h"
#include "rma/relay/flush.h"
#include "rma/relay/issue.h"
#include "rma/relay/window.h"
#include "runtime/clock.h"

enum {
    /* Short and long transfers are timed apart, since libraries send them in different ways. */
    SHORT_BYTES = 64 * KIB,
    LONG_BYTES = 512 * KIB,
    DESIGNS = RMA_ASSISTED + 1,
    /* A design that is this many times slower is not tried on shorter segments. */
    DROP_FACTOR = 2,
    /* Each class gets rounds until either limit, after one that warms up. */
    ROUNDS = 7,
    CLASS_BUDGET_US = 4000,
};

static struct rma_shape probe_shape(size_t segment_bytes, size_t total_bytes)
{
    return (struct rma_shape){.segment_bytes = segment_bytes,
                              .count = {MAX(total_bytes / segment_bytes, 2), 1},
                              .origin_stride_bytes = {2 * segment_bytes},
                              .target_stride_bytes = {2 * segment_bytes}};
}

static double time_put(struct window *window, int target, struct rma_shape shape, int design)
{
    window->design.strided = design;
    double start_us = clock_now_us();
    issue_move_strided(&window->common, RMA_PUT, window->common.base, &shape, target, 0, NULL);
    flush_target(&window->common, target);
    return clock_now_us() - start_us;
}

/* The designs take turns and each keeps its shortest time, so that a disturbance favours none. */
static int fastest_design(struct window *window, int target, struct rma_shape shape,
                          bool candidate[DESIGNS])
{
    double best_us[DESIGNS] = {INFINITY, INFINITY, INFINITY};
    double deadline_us = clock_now_us() + CLASS_BUDGET_US;
    for (int round = 0; round <= ROUNDS && (round < 2 || clock_now_us() < deadline_us); round++)
        for (int design = 0; design < DESIGNS; design++)
            if (candidate[design])
                best_us[design] = fmin(best_us[design], time_put(window, target, shape, design));
    /* Where the link sets the pace all take about as long, but packing takes the least CPU time. */
    best_us[RMA_PACKED] *= 0.9;
    int fastest = RMA_PACKED;
    for (int design = 0; design < DESIGNS; design++)
        if (best_us[design] < best_us[fastest])
            fastest = design;
    for (int design = 0; design < DESIGNS; design++)
        candidate[design] =
            design == RMA_PACKED || best_us[design] < DROP_FACTOR * best_us[fastest];
    return fastest;
}

/* From long segments to short ones: every design but packing gets slower on the way. */
static void measure_classes(struct window *window, int target, size_t total_bytes,
                            uint8_t best[CROSSOVER_CLASSES])
{
    bool candidate[DESIGNS] = {true, true, true};
    for (int size_class = CROSSOVER_CLASSES - 1; size_class >= 0; size_class--) {
        struct rma_shape shape = probe_shape((size_t)WIRE_WORD << size_class, total_bytes);
        bool has_rival = candidate[RMA_SEGMENTS] || candidate[RMA_ASSISTED];
        best[size_class] =
            has_rival ? (uint8_t)fastest_design(window, target, shape, candidate) : RMA_PACKED;
    }
}

const struct crossover *crossover_measure(struct relay *relay, struct error *error)
{
    static struct crossover by_strategy[PROGRESS_STEAL + 1];
    struct crossover *crossover = &by_strategy[MAX(relay->common.progress->plan.kind, 0)];
    if (team_all(relay->world, crossover->measured))
        return crossover;

    int target = node_map_rank(&relay->locations->workers, 1, 0);
    struct rma_design design = relay->common.design;
    design.sync = RMA_LOCK;
    size_t size_bytes = relay->rank == 0 || relay->rank == target ? 2 * LONG_BYTES : 0;
    struct window *window = window_create(relay, design, size_bytes, 0, error);
    if (!window)
        return NULL;
    if (relay->rank == 0) {
        measure_classes(window, target, LONG_BYTES, crossover->best_long);
        measure_classes(window, target, SHORT_BYTES, crossover->best_short);
        crossover->measured = true;
    }
    window_free(window);
    team_broadcast(relay->world, crossover, sizeof *crossover, relay_location(relay, 0).world_rank);
    return crossover;
}
