/* Many small gets from a rank on another node. Each rank checks what it fetched, and rank 0 prints
 * the bytes of its requests for each get, when all are single words that lie close together. */
#include "base/random.h"
#include "relay_setup.h"

enum { WINDOW_BYTES = 4 * MIB, READ_BYTES = WINDOW_BYTES - KIB, GETS = 20000, WORD = 8 };
static size_t request_bytes;

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    request_bytes += tag == 0 ? count : 0; /* replies have other tags */
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

static char byte_at(int rank, size_t offset_bytes)
{
    return (char)random_mix(2 * offset_bytes + rank);
}

/* Mostly as `regular` is, but with every reason for which a gather must end. */
static struct rma_piece next_get(uint64_t *random, struct rma_piece last, bool regular)
{
    const size_t sizes[] = {1, 12, 16, 64, 72};
    const ptrdiff_t gaps[] = {3, INT16_MAX * WORD, (INT16_MAX + 1) * WORD, INT16_MIN * WORD,
                              (INT16_MIN - 1) * WORD};
    struct rma_piece get = {last.origin_offset_bytes + last.size_bytes, 0, WORD};
    ptrdiff_t gap_bytes = ((ptrdiff_t)random_below(random, 100) - 40) * WORD;
    size_t oddity = regular ? SIZE_MAX : random_below(random, 20);
    if (oddity < 3)
        get.size_bytes = sizes[random_below(random, COUNT_OF(sizes))];
    else if (oddity == 3)
        gap_bytes = gaps[random_below(random, COUNT_OF(gaps))];
    else if (oddity == 4)
        get.origin_offset_bytes += WORD;
    get.target_offset_bytes = (last.target_offset_bytes + READ_BYTES + gap_bytes) % READ_BYTES;
    return get;
}

static void fetch(const struct fixture *fixture, bool regular)
{
    static struct rma_piece gets[GETS];
    int peer = 1 - fixture->team->rank;
    char *local = memset(fixture->local, 0, WINDOW_BYTES);
    uint64_t random = 1;
    request_bytes = 0;
    rma_open(fixture->window, NULL);
    for (int i = 0; i < GETS; i++) {
        gets[i] = next_get(&random, i > 0 ? gets[i - 1] : (struct rma_piece){0}, regular);
        rma_move(fixture->window, RMA_GET, local + gets[i].origin_offset_bytes, gets[i].size_bytes,
                 peer, gets[i].target_offset_bytes, NULL);
        if (!regular && i % 211 == 0)
            rma_move(fixture->window, RMA_PUT, local + READ_BYTES, WORD, peer,
                     READ_BYTES + KIB / 8 + (size_t)i / 211 * WORD, NULL);
    }
    rma_close(fixture->window);
    for (const struct rma_piece *get = gets; get < gets + GETS; get++)
        for (size_t i = 0; i < get->size_bytes; i++)
            EXPECT(local[get->origin_offset_bytes + i] ==
                   byte_at(peer, get->target_offset_bytes + i));
}

static void gather(const struct fixture *fixture)
{
    char *window = fixture->base;
    for (size_t i = 0; i < WINDOW_BYTES; i++)
        window[i] = byte_at(fixture->team->rank, i);
    fetch(fixture, false);
    fetch(fixture, true);
    if (fixture->team->rank == 0)
        printf("%.2f\n", (double)request_bytes / GETS);
}

int main(void)
{
    struct team *world = begin_job();
    with_window(world, PROGRESS_NONE, design_of(RMA_FUSED, RMA_AGGREGATE_ON), WINDOW_BYTES, gather);
    return end_job(world);
}
