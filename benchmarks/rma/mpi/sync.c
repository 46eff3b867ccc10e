/* How the `mpi` back end opens and closes an epoch, in each design.
 *
 * These calls may block in MPI: a rank that is inside the library serves its windows. */
#include <stdlib.h>

#include "base/memory.h"
#include "rma/mpi/private.h"

/* What a group needs under `pscw` or `notified`. */
struct peers {
    MPI_Group access, exposure; /* MPI_GROUP_NULL where there is nobody */
    MPI_Request *requests;      /* one for each target and each source */
    int *source_is_ready;       /* what each source's notification said */
};

/* Every rank synchronises its windows in the same order, so one tag for each step is enough. */
enum { TAG_READY, TAG_DONE };

static MPI_Win win_of(struct rma_window *window)
{
    return rma_mpi_window(window)->win;
}

static MPI_Comm comm_of(const struct rma_window *window)
{
    return ((const struct rma_mpi *)window->rma)->comm;
}

static const struct team *team_of(const struct rma_window *window)
{
    return window->rma->progress->workers;
}

static MPI_Group library_group(const struct rma_group *group, struct rma_ranks others)
{
    int count = others.count + group->self;
    if (count == 0)
        return MPI_GROUP_NULL;
    int *ranks = memory_new((size_t)count, sizeof *ranks);
    for (int i = 0; i < count; i++)
        ranks[i] = i < others.count ? others.ranks[i] : team_of(group->window)->rank;
    MPI_Group all, chosen;
    MPI_Comm_group(comm_of(group->window), &all);
    MPI_Group_incl(all, count, ranks, &chosen);
    MPI_Group_free(&all);
    free(ranks);
    return chosen;
}

void rma_mpi_group_create(struct rma_group *group)
{
    struct peers *peers = group->private = memory_new(1, sizeof *peers);
    peers->access = library_group(group, group->targets);
    peers->exposure = library_group(group, group->sources);
    peers->requests = memory_new(2 * (size_t)group->count, sizeof(MPI_Request));
    peers->source_is_ready = memory_new((size_t)group->sources.count, sizeof(int));
}

void rma_mpi_group_free(struct rma_group *group)
{
    struct peers *peers = group->private;
    if (peers->access != MPI_GROUP_NULL)
        MPI_Group_free(&peers->access);
    if (peers->exposure != MPI_GROUP_NULL)
        MPI_Group_free(&peers->exposure);
    free(peers->requests);
    free(peers->source_is_ready);
    free(peers);
}

static const struct rma_group *group_of(struct rma_window *common)
{
    struct rma_mpi_window *window = rma_mpi_window(common);
    if (common->group)
        return common->group;
    if (!window->everyone) {
        int size = team_of(common)->size;
        int *ranks = memory_new((size_t)size, sizeof *ranks);
        for (int rank = 0; rank < size; rank++)
            ranks[rank] = rank;
        window->everyone = rma_group_create(common, ranks, size);
        free(ranks);
    }
    return window->everyone;
}

static void plain_fence(struct rma_window *window)
{
    MPI_Win_fence(0, win_of(window));
}

static void asserted_open(struct rma_window *window)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win_of(window));
}

/* MPI_MODE_NOSTORE would be false: a rank may write to its window during an epoch. */
static void asserted_close(struct rma_window *window)
{
    MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT, win_of(window));
}

/* Post comes first, because start may block until the targets have posted. */
static void pscw_open(struct rma_window *window)
{
    const struct peers *peers = group_of(window)->private;
    if (peers->exposure != MPI_GROUP_NULL)
        MPI_Win_post(peers->exposure, 0, win_of(window));
    if (peers->access != MPI_GROUP_NULL)
        MPI_Win_start(peers->access, 0, win_of(window));
}

static void pscw_close(struct rma_window *window)
{
    const struct peers *peers = group_of(window)->private;
    if (peers->access != MPI_GROUP_NULL)
        MPI_Win_complete(win_of(window));
    if (peers->exposure != MPI_GROUP_NULL)
        MPI_Win_wait(win_of(window));
}

/* A barrier orders ranks, not their memory. The first sync publishes this rank's stores; the
 * second keeps its later loads from being served early. */
static void flush_open(struct rma_window *window)
{
    MPI_Win_sync(win_of(window));
    MPI_Barrier(comm_of(window));
    MPI_Win_sync(win_of(window));
}

/* Also opens the next epoch: past the barrier, every rank's operations are complete. */
static void flush_close(struct rma_window *window)
{
    rma_mpi_flush(window, RMA_ALL);
    flush_open(window);
}

/* Tells the sources, if `tell`, that they may start, and waits to hear the same from the targets.
 * With `after_notifications`, a target whose notification has said so already is not waited for. */
static void exchange_ready(struct rma_window *window, bool tell, bool after_notifications)
{
    const struct rma_group *group = group_of(window);
    const struct rma_ranks *targets = &group->targets, *sources = &group->sources;
    const struct peers *peers = group->private;
    int count = 0;
    for (int i = 0, source = 0; i < targets->count; i++) {
        int target = targets->ranks[i];
        while (source < sources->count && sources->ranks[source] < target)
            source++;
        bool heard = after_notifications && source < sources->count &&
                     sources->ranks[source] == target && peers->source_is_ready[source];
        if (!heard)
            MPI_Irecv(NULL, 0, MPI_INT, target, TAG_READY, comm_of(window),
                      &peers->requests[count++]);
    }
    for (int i = 0; tell && i < sources->count; i++)
        MPI_Isend(NULL, 0, MPI_INT, sources->ranks[i], TAG_READY, comm_of(window),
                  &peers->requests[count++]);
    if (count > 0)
        team_wait(team_of(window), count, peers->requests);
    MPI_Win_sync(win_of(window));
}

static void flush_if_addressed(struct rma_window *window, int target)
{
    struct rma_mpi_peer *peer = rma_mpi_peer(window, target);
    if (peer->addressed)
        MPI_Win_flush(target, win_of(window));
    peer->addressed = false;
}

/* MPI does not order a put before a later message, so each target is flushed before it is told. */
static void exchange_notifications(struct rma_window *window, int ready)
{
    const struct rma_group *group = group_of(window);
    const struct peers *peers = group->private;
    int count = 0;
    for (int i = 0; i < group->sources.count; i++)
        MPI_Irecv(&peers->source_is_ready[i], 1, MPI_INT, group->sources.ranks[i], TAG_DONE,
                  comm_of(window), &peers->requests[count++]);
    flush_if_addressed(window, team_of(window)->rank);
    if (ready)
        MPI_Win_sync(win_of(window));
    for (int i = 0; i < group->targets.count; i++) {
        flush_if_addressed(window, group->targets.ranks[i]);
        MPI_Isend(&ready, 1, MPI_INT, group->targets.ranks[i], TAG_DONE, comm_of(window),
                  &peers->requests[count++]);
    }
    team_wait(team_of(window), count, peers->requests);
    MPI_Win_sync(win_of(window));
}

static void notified_open(struct rma_window *window)
{
    MPI_Win_sync(win_of(window));
    exchange_ready(window, true, false);
}

static void notified_close(struct rma_window *window)
{
    exchange_notifications(window, false);
}

/* A source may start the next epoch only when every other source has finished this one. Where
 * there is no other, the notification that goes to it anyway can say that the window is ready. */
static void notified_next(struct rma_window *window)
{
    const struct rma_group *group = group_of(window);
    bool one_partner = group->count == 1 && group->sources.count == 1 && group->targets.count == 1;
    exchange_notifications(window, one_partner);
    exchange_ready(window, !one_partner, true);
}

struct design {
    void (*open)(struct rma_window *window);
    void (*close)(struct rma_window *window);
    void (*next)(struct rma_window *window); /* where it is cheaper than close, then open */
    bool locks_all;
};

static const struct design designs[] = {
    [RMA_PLAIN] = {.open = plain_fence, .close = plain_fence, .next = plain_fence},
    [RMA_ASSERTED] = {.open = asserted_open, .close = asserted_close},
    [RMA_PSCW] = {.open = pscw_open, .close = pscw_close},
    [RMA_FLUSH] = {flush_open, flush_close, flush_close, .locks_all = true},
    [RMA_NOTIFIED] = {notified_open, notified_close, notified_next, .locks_all = true},
    [RMA_LOCK] = {.locks_all = true},
};

bool rma_mpi_locks_all(int sync)
{
    return !rma_sync_locks_targets(sync) && designs[sync].locks_all;
}

void rma_mpi_open(struct rma_window *window)
{
    designs[window->rma->design.sync].open(window);
}

void rma_mpi_close(struct rma_window *window)
{
    designs[window->rma->design.sync].close(window);
}

void rma_mpi_next(struct rma_window *window)
{
    const struct design *design = &designs[window->rma->design.sync];
    if (design->next) {
        design->next(window);
    } else {
        design->close(window);
        design->open(window);
    }
}
