/* Shows, without a clock, that somebody else moves the data under each strategy that is named. A
 * rank computes until the operation has happened, so without help the program never ends.
 *
 * It needs two nodes of two ranks. */
#include <sched.h>

#include "relay_setup.h"

enum { CELLS = 64 * KIB, SIZE_BYTES = 2 * CELLS * sizeof(double), SEGMENT_CELLS = 16 };

static const struct rma_shape every_other_segment = {
    .segment_bytes = SEGMENT_CELLS * sizeof(double),
    .count = {CELLS / SEGMENT_CELLS / 2, 1},
    .origin_stride_bytes = {2 * SEGMENT_CELLS * sizeof(double)},
    .target_stride_bytes = {2 * SEGMENT_CELLS * sizeof(double)},
};

/* The relay's stores are not atomic, so a loop that watches for one is a race by design. */
__attribute__((no_sanitize("thread"), noinline)) static double peek(const volatile double *cell)
{
    return *cell;
}

static void compute_until(const struct fixture *fixture, const double *cell, double value)
{
    progress_begin(fixture->progress, rma_step, fixture->rma);
    while (peek(cell) != value) {
        progress_tick(fixture->progress);
        sched_yield();
    }
    progress_end(fixture->progress);
}

static void fill(double *cells, double value)
{
    for (int i = 0; i < CELLS; i++)
        cells[i] = value;
}

static void release(const struct fixture *fixture, int rank, double value)
{
    rma_move(fixture->window, RMA_PUT, &value, sizeof value, rank, CELLS * sizeof value, NULL);
    rma_flush(fixture->window, rank);
}

/* Rank 0 completes every kind of operation on a computing rank of the other node. */
static void serve_a_busy_target(const struct fixture *fixture)
{
    double *window = fixture->base, *local = fixture->local;
    int target = fixture->team->size - 1;
    if (fixture->team->rank == target)
        compute_until(fixture, &window[CELLS], 1);
    if (fixture->team->rank != 0)
        return;
    fill(local, 3);
    for (int kind = RMA_PUT; kind <= RMA_ACCUMULATE; kind++) {
        rma_move(fixture->window, kind, local, CELLS * sizeof *local, target, 0, NULL);
        rma_flush(fixture->window, target);
    }
    rma_move_strided(fixture->window, RMA_PUT, local, &every_other_segment, target, 0, NULL);
    rma_flush(fixture->window, target);
    rma_move(fixture->window, RMA_GET, local, 2 * SEGMENT_CELLS * sizeof *local, target, 0, NULL);
    rma_wait(fixture->window, NULL);
    EXPECT(local[0] == 3 && local[SEGMENT_CELLS] == 6);
    release(fixture, target, 1);
}

/* Rank 0 starts a large accumulate on itself, and computes until it sees the sums. */
static void run_a_busy_origins_copy(const struct fixture *fixture)
{
    double *window = fixture->base, *local = fixture->local;
    if (fixture->team->rank != 0)
        return;
    fill(local, 5);
    rma_move(fixture->window, RMA_ACCUMULATE, local, CELLS * sizeof *local, 0, 0, NULL);
    compute_until(fixture, &window[CELLS - 1], 5);
    rma_flush(fixture->window, 0);
    EXPECT(window[0] == 5);
}

struct stealing {
    const struct rma *rma;
    double won_before;
};

static bool has_stolen(void *state)
{
    const struct stealing *stealing = state;
    return rma_read_tally(stealing->rma).steals_won > stealing->won_before;
}

/* Rank 0 starts a strided put, and computes until rank 1, the only thief, has packed some of it. */
static void pack_for_a_busy_origin(const struct fixture *fixture)
{
    double *window = fixture->base;
    int rank = fixture->team->rank, target = fixture->team->size - 1;
    struct stealing stealing = {fixture->rma, rma_read_tally(fixture->rma).steals_won};
    team_barrier(fixture->team);
    if (rank == 0) {
        rma_move_strided(fixture->window, RMA_PUT, fixture->local, &every_other_segment, target, 0,
                         NULL);
        compute_until(fixture, &window[CELLS], 2);
        rma_flush(fixture->window, target);
    } else if (rank == 1) {
        team_wait_until(fixture->team, has_stolen, &stealing);
        release(fixture, 0, 2);
    }
    team_barrier(fixture->team);
    rma_refresh(fixture->window);
    EXPECT(rank != target || (window[0] == 5 && window[SEGMENT_CELLS] == 6));
}

/* Every other rank spins on a word of its own, with operations that are complete at once, until
 * rank 0 has changed it. */
static void serve_while_spinning(const struct fixture *fixture)
{
    const int rank = fixture->team->rank;
    const size_t offset_bytes = (CELLS + 1) * sizeof(double);
    struct rma_atomic atomic = {.operand = rank == 0};
    team_barrier(fixture->team);
    for (int target = fixture->team->size - 1; rank == 0 && target > 0; target--) {
        rma_atomic(fixture->window, RMA_FETCH_AND_OP, &atomic, target, offset_bytes);
        rma_flush(fixture->window, target);
    }
    while (rank != 0 && atomic.fetched == 0) {
        rma_atomic(fixture->window, RMA_FETCH_AND_OP, &atomic, rank, offset_bytes);
        rma_flush(fixture->window, rank);
    }
    EXPECT(atomic.fetched == (rank != 0));
}

static void run_scenarios(const struct fixture *fixture)
{
    progress_engage(fixture->progress, true);
    serve_a_busy_target(fixture);
    team_barrier(fixture->team);
    run_a_busy_origins_copy(fixture);
    team_barrier(fixture->team);
    if (fixture->progress->strategy->steals)
        pack_for_a_busy_origin(fixture);
    progress_engage(fixture->progress, false);
    serve_while_spinning(fixture);

    struct rma_tally tally = rma_read_tally(fixture->rma);
    double sums[] = {tally.steals_tried, tally.steals_won,
                     tally.ghost_cpu_us + progress_helper_cpu_us(fixture->progress)};
    team_allreduce(fixture->team, sums, COUNT_OF(sums), MPI_DOUBLE, MPI_SUM);
    if (fixture->team->rank == 0)
        printf("%s,%.0f,%.0f,%.0f\n", fixture->progress->strategy->name, sums[0], sums[1], sums[2]);
}

int main(int argc, char **argv)
{
    struct team *world = begin_job();
    EXPECT(world->nodes == 2 && world->node_size == 2);
    if (world->rank == 0)
        puts("progress,tried,won,helper_cpu_us");
    for (int i = 1; i < argc; i++)
        with_window(world, index_of(progress_name, argv[i]), design_of(RMA_LOCK, RMA_AGGREGATE_ON),
                    SIZE_BYTES, run_scenarios);
    return end_job(world);
}
