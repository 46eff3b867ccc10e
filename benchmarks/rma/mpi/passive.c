/* Locks and completion on a passive window of the `mpi` back end.
 *
 * An explicit handle is a set of requests, so that waiting for one transfer does not wait for a
 * prefetch behind it, as a local flush would. */
#include <stdatomic.h>

#include "base/memory.h"
#include "rma/mpi/private.h"

/* The words of a handle. */
enum { SEQUENCE, COVERS_ALL };
enum { ANY_SEQUENCE = 0 };

MPI_Request *rma_mpi_request_for(struct rma_window *window, struct rma_handle *handle, int target)
{
    struct rma_mpi_window *own = rma_mpi_window(window);
    if (handle->private[SEQUENCE] == ANY_SEQUENCE)
        handle->private[SEQUENCE] = ++own->last_sequence;
    MEMORY_RESERVE(own->pending, own->pending_count, own->pending_capacity);
    struct rma_mpi_pending *pending = &own->pending[own->pending_count++];
    *pending = (struct rma_mpi_pending){MPI_REQUEST_NULL, handle->private[SEQUENCE], target};
    ((struct rma_mpi *)window->rma)->requests++;
    return &pending->request;
}

void rma_mpi_handle_covers_all(struct rma_handle *handle)
{
    handle->private[COVERS_ALL] = true;
}

/* Even after a flush, a request stays allocated until it is waited for. */
static void retire(struct rma_mpi_window *own, uint64_t sequence, int target)
{
    size_t kept = 0;
    for (size_t i = 0; i < own->pending_count; i++) {
        struct rma_mpi_pending *pending = &own->pending[i];
        if ((sequence == ANY_SEQUENCE || sequence == pending->sequence) &&
            (target == RMA_ALL || target == pending->target))
            MPI_Wait(&pending->request, MPI_STATUS_IGNORE);
        else
            own->pending[kept++] = *pending;
    }
    ((struct rma_mpi *)own->common.rma)->requests -= own->pending_count - kept;
    own->pending_count = kept;
}

/* Only where it is needed, one target at a time. Over TCP, Open MPI 4's MPI_Win_flush_local sends
 * what it holds for one target and then waits for its transfers to all of them, for ever. */
static void flush_all(struct rma_mpi_window *own, bool locally)
{
    const struct rma_mpi *rma = (const struct rma_mpi *)own->common.rma;
    if (!rma->flushes_each_target) {
        (locally ? MPI_Win_flush_local_all : MPI_Win_flush_all)(own->win);
        return;
    }
    for (int i = 0; i < own->peers.count; i++) {
        struct rma_mpi_peer *peer = own->peers.elements[i];
        if (peer->addressed)
            (locally ? MPI_Win_flush_local : MPI_Win_flush)(peer->rank, own->win);
        peer->addressed &= locally;
    }
}

void rma_mpi_wait(struct rma_window *window, struct rma_handle *handle)
{
    struct rma_mpi_window *own = rma_mpi_window(window);
    if (!handle || handle->private[COVERS_ALL]) {
        flush_all(own, true);
        retire(own, ANY_SEQUENCE, RMA_ALL);
    } else if (handle->private[SEQUENCE] != ANY_SEQUENCE) {
        retire(own, handle->private[SEQUENCE], RMA_ALL);
    }
    if (handle)
        *handle = (struct rma_handle){0};
}

void rma_mpi_flush(struct rma_window *window, int target)
{
    struct rma_mpi_window *own = rma_mpi_window(window);
    if (target == RMA_ALL)
        flush_all(own, false);
    else
        MPI_Win_flush(target, own->win);
    retire(own, ANY_SEQUENCE, target);
}

/* MPI allows MPI_Win_sync only under a lock. In the unified model a fence does as much. */
void rma_mpi_refresh(struct rma_window *window)
{
    if (rma_sync_locks_targets(window->rma->design.sync))
        atomic_thread_fence(memory_order_seq_cst);
    else
        MPI_Win_sync(rma_mpi_window(window)->win);
}

void rma_mpi_lock(struct rma_window *window, int target, enum rma_lock lock)
{
    MPI_Win_lock(lock == RMA_EXCLUSIVE ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0,
                 rma_mpi_window(window)->win);
}

void rma_mpi_unlock(struct rma_window *window, int target)
{
    struct rma_mpi_window *own = rma_mpi_window(window);
    MPI_Win_unlock(target, own->win);
    rma_mpi_peer(window, target)->addressed = false;
    retire(own, ANY_SEQUENCE, target);
}
