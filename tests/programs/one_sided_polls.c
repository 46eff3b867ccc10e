/* Shows, without a clock, that the back ends drive the library. It needs two ranks.
 *
 * On one node, rank 0 accumulates into a window of the library's, and rank 1 stays in a back end
 * until that is complete. If the transport needs the target's help, the program ends only if the
 * back end gives it. On two nodes that really share memory, one step of the relay must serve a put.
 */
#include <stdatomic.h>

#include "relay_setup.h"

static void step_until_applied(const struct fixture *fixture)
{
    const volatile double *cell = fixture->base;
    if (fixture->team->rank == 0) {
        rma_move(fixture->window, RMA_ACCUMULATE, &(double){1}, sizeof *cell, 1, 0, NULL);
        rma_flush(fixture->window, 1);
    }
    while (fixture->team->rank == 1 && *cell != 1) {
        rma_step(fixture->rma);
        rma_refresh(fixture->window);
    }
    team_barrier(fixture->team);
}

static void wait_in_the_relay(const struct fixture *fixture)
{
    double *cell;
    MPI_Win win;
    MPI_Win_allocate(4 * KIB, 1, MPI_INFO_NULL, fixture->team->comm, (void *)&cell, &win);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    rma_open(fixture->window, NULL);
    /* Several, since rank 1 may serve the first before it leaves the calls above. */
    for (int i = 0; fixture->team->rank == 0 && i < 10; i++) {
        MPI_Accumulate(&(double){1}, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, MPI_SUM, win);
        MPI_Win_flush(1, win);
    }
    rma_close(fixture->window);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

/* The ranks take turns through shared memory, so that rank 1 makes no MPI call but in the step. */
static void serve_in_one_step(const struct fixture *fixture)
{
    MPI_Win win;
    MPI_Aint size_bytes;
    int rank = fixture->team->rank, unit_bytes;
    atomic_int *turn;
    MPI_Win_allocate_shared(sizeof *turn, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&turn, &win);
    *turn = 0;
    MPI_Win_shared_query(win, 0, &size_bytes, &unit_bytes, (void *)&turn);
    team_barrier(fixture->team);
    if (rank == 1)
        *turn = 1;
    while (*turn != 1 + rank)
        team_relax(fixture->team);
    if (rank == 0) {
        rma_move(fixture->window, RMA_PUT, &(double){1}, sizeof(double), 1, 0, NULL);
        rma_push(fixture->window);
        *turn = 2;
    } else {
        rma_step(fixture->rma);
        EXPECT(*(double *)fixture->base == 1);
    }
    rma_close(fixture->window);
    team_barrier(fixture->team);
    MPI_Win_free(&win);
}

int main(void)
{
    struct team *world = begin_job();
    struct rma_design passive = {RMA_MPI, RMA_LOCK, -1, -1, -1, -1};
    if (world->nodes == 1) {
        with_window(world, PROGRESS_NONE, passive, 8, step_until_applied);
        with_window(world, PROGRESS_NONE, design_of(RMA_FUSED, -1), 8, wait_in_the_relay);
    } else {
        with_window(world, PROGRESS_NONE, design_of(RMA_LOCK, -1), 8, serve_in_one_step);
    }
    puts("done");
    return end_job(world);
}
