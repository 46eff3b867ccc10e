/* The `mpi` back end's windows, and its table of hooks. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/memory.h"
#include "rma/mpi/private.h"
#include "runtime/library.h"

/* Libraries align windows to as little as 8 bytes, and a copy's speed depends on its alignment. */
enum { ALIGNMENT_BYTES = 4096 };

static bool step(struct rma *rma)
{
    poller_poll(&rma->poller);
    return false;
}

/* A passive target cannot know when its origins have finished, so every wait of its team keeps the
 * library running, even one that is only for a time. */
static void serve_until(void *rma, team_done_fn *done, void *argument)
{
    while (!done(argument)) {
        step(rma);
        team_relax(((struct rma *)rma)->progress->workers);
    }
}

/* Over UCX 1.13, MPICH and its descendants can end a flush of all targets while operations are
 * still queued at the origin. UCX 1.20 is the oldest version that is known to be right. */
static bool flush_all_can_end_early(void)
{
    typedef void version_fn(unsigned *major, unsigned *minor, unsigned *release);
    version_fn *ucx_version = (version_fn *)dlsym(RTLD_DEFAULT, "ucp_get_version");
    unsigned major = 1, minor = 0, release;
    if (ucx_version)
        ucx_version(&major, &minor, &release);
    const char *version = library_version();
    return strstr(version, "ch4") && strstr(version, "ucx") && major == 1 && minor < 20;
}

/* Open MPI names a window after the component that serves it. */
static bool is_served_by(MPI_Win win, const char *version, const char *component)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Win_get_name(win, name, &length);
    return strstr(library_version(), version) && strstr(name, component);
}

/* Open MPI 5 keeps a reference to a UCX endpoint for each unfinished request of any window, and
 * crashes when their count overflows eight bits. */
static size_t requests_allowed(MPI_Win win)
{
    return is_served_by(win, "Open MPI v5.", "ucx") ? 200 : SIZE_MAX;
}

static struct rma *start(const struct rma *common, struct error *error)
{
    const struct progress_strategy *strategy = common->progress->strategy;
    if (strategy->ghosts || strategy->steals) {
        error_skip(error, "only the relay runs under --progress %s", strategy->name);
        return NULL;
    }
    struct rma_mpi *rma = memory_new(1, sizeof *rma);
    rma->common = *common;
    rma->flushes_each_target = flush_all_can_end_early();
    struct team *team = common->progress->workers;
    MPI_Comm_dup(team->comm, &rma->comm);
    if (rma_sync_is_passive(common->design.sync))
        team_set_server(team, serve_until, rma);
    return &rma->common;
}

static void stop(struct rma *rma)
{
    team_set_server(rma->progress->workers, NULL, NULL);
    MPI_Comm_free(&((struct rma_mpi *)rma)->comm);
    free(rma);
}

/* Leaves room to align the base. */
static size_t padded(size_t size_bytes)
{
    return ROUND_UP(size_bytes, ALIGNMENT_BYTES) + ALIGNMENT_BYTES;
}

static uint16_t padding_of(const void *block)
{
    return (uint16_t)(-(uintptr_t)block % ALIGNMENT_BYTES);
}

static void *zeroed_within(void *block, size_t size_bytes)
{
    return memset((char *)block + padding_of(block), 0, size_bytes);
}

/* Libraries put allocated windows in /dev/shm without reserving it, and die of SIGBUS later. */
static bool fits_shared_memory(const struct team *team, size_t size_bytes, struct error *error)
{
    double node_bytes = (double)size_bytes;
    MPI_Allreduce(MPI_IN_PLACE, &node_bytes, 1, MPI_DOUBLE, MPI_SUM, team->node_comm);
    struct statvfs space;
    if (team->node_size > 1 && statvfs("/dev/shm", &space) == 0 && space.f_blocks > 0) {
        double free_bytes = (double)space.f_bavail * (double)space.f_frsize;
        if (node_bytes > free_bytes)
            error_skip(error, "the windows need %.1f MiB of /dev/shm, which has %.1f MiB free",
                       node_bytes / MIB, free_bytes / MIB);
    }
    return team_agree(team, error);
}

static bool is_same_on_all(const struct team *team, int64_t value)
{
    int64_t extremes[2] = {value, -value};
    team_allreduce(team, extremes, 2, MPI_INT64_T, MPI_MAX);
    return extremes[0] == -extremes[1];
}

/* Everything that rma/rma.h lets us promise. A library ignores the keys that it does not know. */
static MPI_Info hints_for(const struct rma *rma, size_t size_bytes)
{
    bool same_size = is_same_on_all(rma->progress->workers, (int64_t)size_bytes);
    bool locks = rma_mpi_locks_all(rma->design.sync) || rma_sync_locks_targets(rma->design.sync);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "no_locks", locks ? "false" : "true");
    MPI_Info_set(hints, "same_size", same_size ? "true" : "false");
    MPI_Info_set(hints, "same_disp_unit", "true");
    MPI_Info_set(hints, "accumulate_ordering", "none");
    MPI_Info_set(hints, "accumulate_ops", "same_op");
    MPI_Info_set(hints, "which_accumulate_ops", "sum,cswap"); /* MPICH and its descendants */
    MPI_Info_set(hints, "alloc_shared_noncontig", "true");
    return hints;
}

/* Sets *block to the window's memory; on a refusal, sets the error and leaves MPI_WIN_NULL. */
static void ask_for_window(const struct rma_mpi *rma, struct rma_mpi_window *window,
                           size_t size_bytes, void **block, struct error *error)
{
    bool created = rma->common.design.window == RMA_CREATED;
    MPI_Aint size = (MPI_Aint)size_bytes;
    MPI_Info hints = hints_for(&rma->common, size_bytes);
    int code;
    MPI_Comm_set_errhandler(rma->comm, MPI_ERRORS_RETURN);
    if (created) {
        /* A library may allow locks only on memory from MPI_Alloc_mem. */
        MPI_Alloc_mem(size, MPI_INFO_NULL, &window->created_block);
        /* MPICH 4.0 misplaces operations on a created window whose base is not aligned. */
        *block = (char *)window->created_block + padding_of(window->created_block);
        code = MPI_Win_create(*block, size - ALIGNMENT_BYTES, 1, hints, rma->comm, &window->win);
    } else {
        code = MPI_Win_allocate(size, 1, hints, rma->comm, block, &window->win);
    }
    MPI_Comm_set_errhandler(rma->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Info_free(&hints);

    if (code != MPI_SUCCESS) {
        error_skip(error, "the library refuses %s: %s",
                   created ? "MPI_Win_create" : "MPI_Win_allocate", library_error_text(code));
        window->win = MPI_WIN_NULL;
    }
}

/* The interface lets a rank use one part of its window while others update another. */
static void require_unified(MPI_Win win, struct error *error)
{
    int *model, found;
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found);
    if (!found || *model != MPI_WIN_UNIFIED)
        error_skip(error, "the library's windows lack the unified memory model");
}

static void init_peer(void *element, int64_t rank, void *context)
{
    const struct rma_mpi_window *window = context;
    *(struct rma_mpi_peer *)element = (struct rma_mpi_peer){
        .rank = (int)rank,
        .padding_bytes =
            window->padding_bytes_of ? window->padding_bytes_of[rank] : window->padding_bytes};
}

static void share_paddings(struct rma_mpi_window *window, const struct team *team, uint16_t mine)
{
    window->peers = lazy_array_create(sizeof(struct rma_mpi_peer), init_peer, window);
    window->padding_bytes = mine;
    if (is_same_on_all(team, mine))
        return;
    window->padding_bytes_of = memory_new((size_t)team->size, sizeof mine);
    team_allgather(team, &mine, sizeof mine, window->padding_bytes_of);
}

static void release(struct rma_mpi_window *window)
{
    if (window->win != MPI_WIN_NULL)
        MPI_Win_free(&window->win);
    if (window->created_block)
        MPI_Free_mem(window->created_block);
    if (window->local_block)
        MPI_Free_mem(window->local_block);
    lazy_array_free(&window->peers);
    free(window->padding_bytes_of);
    free(window->pending);
    free(window);
}

static struct rma_window *window_create(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                        struct error *error)
{
    const struct team *team = rma->progress->workers;
    if (!team_fits(team, (double)size_bytes + (double)local_bytes, error))
        return NULL;
    if (rma->design.window == RMA_ALLOCATED && !fits_shared_memory(team, padded(size_bytes), error))
        return NULL;

    struct rma_mpi_window *window = memory_new(1, sizeof *window);
    void *block = NULL;
    ask_for_window((struct rma_mpi *)rma, window, padded(size_bytes), &block, error);
    if (team_all(team, window->win != MPI_WIN_NULL))
        require_unified(window->win, error);
    else
        window->win = MPI_WIN_NULL; /* freeing is collective, so the ranks that have one cannot */
    if (!team_agree(team, error)) {
        release(window);
        return NULL;
    }

    ((struct rma_mpi *)rma)->requests_max = requests_allowed(window->win);
    MPI_Alloc_mem((MPI_Aint)padded(local_bytes), MPI_INFO_NULL, &window->local_block);
    window->common.local = zeroed_within(window->local_block, local_bytes);
    window->common.base = zeroed_within(block, size_bytes);
    if (rma_mpi_locks_all(rma->design.sync)) {
        /* Nobody takes an exclusive lock, so there is nothing to check. */
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window->win);
        MPI_Win_sync(window->win);
    }
    /* Also keeps operations away from a window until its owner has zeroed it. */
    share_paddings(window, team, padding_of(block));
    return &window->common;
}

static void window_free(struct rma_window *common)
{
    struct rma_mpi_window *window = rma_mpi_window(common);
    if (window->pending_count > 0)
        rma_mpi_wait(common, NULL);
    if (rma_mpi_locks_all(common->rma->design.sync))
        MPI_Win_unlock_all(window->win);
    rma_group_free(window->everyone);
    datatypes_clear(&window->cache);
    release(window);
}

static const char *window_refusal(const struct rma_window *window, enum rma_kind kind)
{
    MPI_Win win = ((const struct rma_mpi_window *)window)->win;
    bool crashes = kind == RMA_COMPARE_AND_SWAP &&
                   is_served_by(win, "Open MPI v4.", "rdma window") &&
                   window->rma->progress->workers->nodes == 1;
    return crashes ? "on one node, Open MPI 4's osc rdma crashes in MPI_Compare_and_swap; "
                     "try --mca osc sm,pt2pt"
                   : NULL;
}

const struct rma_backend mpi_backend = {
    .start = start,
    .stop = stop,
    .step = step,
    .window_create = window_create,
    .window_free = window_free,
    .window_refusal = window_refusal,
    .group_create = rma_mpi_group_create,
    .group_free = rma_mpi_group_free,
    .open = rma_mpi_open,
    .close = rma_mpi_close,
    .next = rma_mpi_next,
    .move = rma_mpi_move,
    .move_strided = rma_mpi_move_strided,
    .atomic = rma_mpi_atomic,
    .list_move = rma_mpi_list_move,
    .list_free = rma_mpi_list_free,
    .wait = rma_mpi_wait,
    .flush = rma_mpi_flush,
    .refresh = rma_mpi_refresh,
    .lock = rma_mpi_lock,
    .unlock = rma_mpi_unlock,
};
