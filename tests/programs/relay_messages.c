/* Counts through PMPI what one epoch costs under each fence, on 4, 16, 64... of the ranks. Every
 * rank puts 8 bytes into each of its two neighbours on a ring, or does nothing. Run it with one
 * rank to a node. It prints CSV, with the most that any rank sent. */
#include "relay_setup.h"

enum { SENDS, SUMS, BARRIERS, KINDS };
static int calls[KINDS];

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    calls[SENDS]++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    calls[SUMS]++;
    return PMPI_Ireduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    calls[BARRIERS]++;
    return PMPI_Ibarrier(comm, request);
}

static int sync;

static void count_epoch(const struct fixture *fixture, const struct rma_group *group,
                        const int neighbours[2], int puts, const char *pattern)
{
    int64_t *mine = fixture->local, *window = fixture->base;
    *mine = fixture->team->rank;
    window[0] = window[1] = -1;
    memset(calls, 0, sizeof calls);
    rma_open(fixture->window, group);
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < puts; i++)
            rma_move(fixture->window, RMA_PUT, mine, 8, neighbours[side],
                     (size_t)(2 * i + side) * 8, NULL);
    rma_push(fixture->window);
    int early_sends = calls[SENDS];
    rma_close(fixture->window);
    EXPECT(puts == 0 || (window[0] == neighbours[1] && window[1] == neighbours[0]));

    int most[] = {calls[SENDS], early_sends, calls[SUMS], calls[BARRIERS]};
    team_allreduce(fixture->team, most, COUNT_OF(most), MPI_INT, MPI_MAX);
    if (fixture->team->rank == 0)
        printf("%s,%s,%d,%d,%d,%d,%d\n", rma_sync_name(sync), pattern, fixture->team->size, most[0],
               most[1], most[2], most[3]);
}

static void count_epochs(const struct fixture *fixture)
{
    int rank = fixture->team->rank, size = fixture->team->size;
    int neighbours[2] = {(rank + size - 1) % size, (rank + 1) % size};
    struct rma_group *ring = rma_group_create(fixture->window, neighbours, 2);
    count_epoch(fixture, ring, neighbours, 0, "empty");
    count_epoch(fixture, ring, neighbours, 1, "ring");
    count_epoch(fixture, ring, neighbours, 100, "many");
    count_epoch(fixture, NULL, neighbours, 1, "no-list");
    rma_group_free(ring);
}

int main(void)
{
    struct team *world = begin_job();
    if (world->rank == 0)
        puts("sync,pattern,ranks,sends,early_sends,sums,barriers");
    for (int size = 4; size <= world->size; size *= 4) {
        struct team *part = team_subset(world, world->rank < size);
        for (sync = RMA_DEFERRED; part && sync <= RMA_FUSED; sync++)
            with_window(part, PROGRESS_NONE, design_of(sync, RMA_AGGREGATE_ON), 4 * KIB,
                        count_epochs);
        team_free(part);
    }
    return end_job(world);
}
