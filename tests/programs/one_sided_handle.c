/* One handle of the `mpi` back end covers more gets than some libraries have room for requests. */
#include "relay_setup.h"

enum { GETS = 600, GET_BYTES = 4 * KIB };

static void get_all(const struct fixture *fixture)
{
    const struct team *team = fixture->team;
    const int target = (team->rank + 1) % team->size;
    char *got = fixture->local;
    memset(fixture->base, 1 + team->rank, GET_BYTES);
    rma_refresh(fixture->window);
    team_barrier(team);

    struct rma_handle handle = {0};
    for (size_t get = 0; get < GETS; get++)
        rma_move(fixture->window, RMA_GET, got + get * GET_BYTES, GET_BYTES, target, 0, &handle);
    rma_wait(fixture->window, &handle);
    for (size_t byte = 0; byte < (size_t)GETS * GET_BYTES; byte++)
        EXPECT(got[byte] == 1 + target);
    team_barrier(team);
}

int main(void)
{
    struct team *world = begin_job();
    struct rma_design passive = {RMA_MPI, RMA_LOCK, -1, -1, -1, -1};
    with_window(world, PROGRESS_NONE, passive, (size_t)GETS * GET_BYTES, get_all);
    puts("done");
    return end_job(world);
}
