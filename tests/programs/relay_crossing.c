/* Two ranks on two nodes put 1 MiB into each other's windows, epoch after epoch; in the last,
 * only rank 0 does. Rank 1 opens each epoch late. For each epoch, rank 0 prints how many bytes of
 * payload it had handed to the library by then, and its longest message. */
#include "relay_setup.h"

enum { PUT_BYTES = MIB, EPOCHS = 3, HEADER_BYTES_MAX = KIB };
static int sent_bytes, longest_bytes;

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int size_bytes;
    MPI_Type_size(datatype, &size_bytes);
    size_bytes *= count;
    sent_bytes += size_bytes > HEADER_BYTES_MAX ? size_bytes : 0;
    longest_bytes = MAX(longest_bytes, size_bytes);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

static void cross(const struct fixture *fixture)
{
    int rank = fixture->team->rank;
    const char *window = fixture->base;
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        memset(fixture->local, epoch, PUT_BYTES);
        sent_bytes = longest_bytes = 0;
        if (rank == 1)
            team_barrier(fixture->team);
        rma_open(fixture->window, NULL);
        if (rank == 0 || epoch < EPOCHS)
            rma_move(fixture->window, RMA_PUT, fixture->local, PUT_BYTES, 1 - rank, 0, NULL);
        rma_begin_close(fixture->window);
        int early_bytes = sent_bytes;
        if (rank == 0)
            team_barrier(fixture->team);
        rma_close(fixture->window);
        int expected = MIN(epoch, EPOCHS - 1 + rank);
        EXPECT(window[0] == expected && window[PUT_BYTES - 1] == expected);
        if (rank == 0)
            printf("%d,%d\n", early_bytes, longest_bytes);
    }
}

int main(void)
{
    struct team *world = begin_job();
    if (world->rank == 0)
        puts("early,longest");
    with_window(world, PROGRESS_NONE, design_of(RMA_FUSED, RMA_AGGREGATE_ON), PUT_BYTES, cross);
    return end_job(world);
}
