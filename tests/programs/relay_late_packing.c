/* An epoch under the serial schedule whose queue of copies is empty when its close begins, and
 * holds packing again when it is completed. The batches that its target was told of must be all.
 *
 * It needs two nodes of one rank. The helper thread is never engaged: the origin steps for it. */
#include "relay_setup.h"
#include "rma/relay/copies.h"

enum {
    SEGMENT_BYTES = 4 * KIB,
    SEGMENTS = 3 * STAGING_POOL_BYTES / SEGMENT_BYTES,
    SIZE_BYTES = SEGMENTS * SEGMENT_BYTES,
};

/* A stride of 0 repeats the origin's one segment. */
static const struct rma_shape repeated = {
    .segment_bytes = SEGMENT_BYTES, .count = {SEGMENTS, 1}, .target_stride_bytes = {SEGMENT_BYTES}};

static bool is_packing(const struct fixture *fixture)
{
    return copies_are_pending(((const struct window *)fixture->window)->own);
}

static void put_with_a_pause(const struct fixture *fixture, char value)
{
    memset(fixture->local, value, SEGMENT_BYTES);
    rma_open(fixture->window, NULL);
    rma_move_strided(fixture->window, RMA_PUT, fixture->local, &repeated, 1, 0, NULL);
    /* The buffers stay full until the target opens its epoch. */
    while (is_packing(fixture))
        rma_step(fixture->rma);
    rma_begin_close(fixture->window);
    team_barrier(fixture->team);
    while (!is_packing(fixture) && !rma_step(fixture->rma))
        continue;
    rma_close(fixture->window);
}

static void open_late(const struct fixture *fixture, char value)
{
    const char *window = fixture->base;
    team_barrier(fixture->team);
    rma_open(fixture->window, NULL);
    rma_close(fixture->window);
    EXPECT(window[0] == value && memcmp(window, window + 1, SIZE_BYTES - 1) == 0);
    puts("arrived");
}

static void run_epochs(const struct fixture *fixture)
{
    for (char value = 1; value <= 2; value++)
        (fixture->team->rank == 0 ? put_with_a_pause : open_late)(fixture, value);
}

int main(void)
{
    struct team *world = begin_job();
    EXPECT(world->nodes == 2 && world->size == 2);
    struct rma_design design = design_of(RMA_FUSED, RMA_AGGREGATE_ON);
    design.schedule = RMA_SERIAL;
    with_window(world, PROGRESS_THREAD, design, SIZE_BYTES, run_epochs);
    return end_job(world);
}
