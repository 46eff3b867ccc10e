/* Two ranks on two nodes put 1 MiB into each other's windows, epoch after epoch; in the last,
 * only rank 0 does. Then they do the same with gets. Rank 1 opens each epoch late. For each epoch,
 * rank 0 prints for how many bytes of payload it had called the library by then, and its longest
 * message. */
#include "relay_setup.h"

enum { PAYLOAD_BYTES = MIB, EPOCHS = 3, HEADER_BYTES_MAX = KIB };
static int posted_bytes, longest_bytes;

static void note(int count, MPI_Datatype datatype)
{
    int size_bytes;
    MPI_Type_size(datatype, &size_bytes);
    size_bytes *= count;
    posted_bytes += size_bytes > HEADER_BYTES_MAX ? size_bytes : 0;
    longest_bytes = MAX(longest_bytes, size_bytes);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    note(count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    note(count, datatype);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

static enum rma_kind kind;

static void cross(const struct fixture *fixture)
{
    int rank = fixture->team->rank;
    char *from = kind == RMA_PUT ? fixture->local : fixture->base;
    const char *to = kind == RMA_PUT ? fixture->base : fixture->local;
    bool receives_last = rank == (kind == RMA_PUT);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        memset(from, epoch, PAYLOAD_BYTES);
        posted_bytes = longest_bytes = 0;
        if (rank == 1)
            team_barrier(fixture->team);
        rma_open(fixture->window, NULL);
        if (rank == 0 || epoch < EPOCHS)
            rma_move(fixture->window, kind, fixture->local, PAYLOAD_BYTES, 1 - rank, 0, NULL);
        rma_begin_close(fixture->window);
        int early_bytes = posted_bytes;
        if (rank == 0)
            team_barrier(fixture->team);
        rma_close(fixture->window);
        int expected = MIN(epoch, EPOCHS - 1 + receives_last);
        EXPECT(to[0] == expected && to[PAYLOAD_BYTES - 1] == expected);
        if (rank == 0)
            printf("%d,%d\n", early_bytes, longest_bytes);
    }
}

int main(void)
{
    struct team *world = begin_job();
    if (world->rank == 0)
        puts("early,longest");
    for (kind = RMA_PUT; kind <= RMA_GET; kind++)
        with_window(world, PROGRESS_NONE, design_of(RMA_FUSED, RMA_AGGREGATE_ON), PAYLOAD_BYTES,
                    cross);
    return end_job(world);
}
