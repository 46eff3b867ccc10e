/* One one-sided interface over two back ends. Ranks are those of progress->workers.
 *
 * With RMA_LOCK a window is passive: operations may start at any time, and complete through
 * rma_wait and rma_flush. With RMA_LOCK_SHARED and RMA_LOCK_EXCLUSIVE it is passive too, but they
 * start between rma_lock and rma_unlock. Under every other sync they start between rma_open and
 * rma_close, and complete at the close. Until then the origin's memory belongs to the operation.
 * Operations that touch the same bytes, with no completion between them, give undefined contents
 * unless all are of one kind, and that is not a put. An accumulate adds doubles, atomically for
 * each element. */
#pragma once

#include "progress/progress.h"
#include "rma/design.h"

struct rma;
struct rma_window;
struct rma_group;
struct rma_list;

/* Collective over progress->world, as is rma_stop. NULL on every rank, with the error's reason
 * set, if the design cannot run. A ghost calls rma_serve between the two, and nothing else; it
 * returns once the workers have called rma_stop. */
struct rma *rma_start(struct progress *progress, struct rma_design design, struct error *error);
void rma_serve(struct rma *rma);
void rma_stop(struct rma *rma);

/* The design that runs, with the back end's own choices filled in. */
struct rma_design rma_design_of(const struct rma *rma);

/* A progress_step_fn: drives every window of a struct rma, without blocking. */
bool rma_step(void *rma);

/* CPU time that this rank has spent serving others' operations; NAN where the library hides it. */
double rma_served_us(const struct rma *rma);

/* Running totals of the help that this rank has given and received. */
struct rma_tally {
    double steals_tried, steals_won;
    double ghost_cpu_us; /* this rank's share of its ghost's CPU time */
};

struct rma_tally rma_read_tally(const struct rma *rma);

/* Collective. Each rank exposes size_bytes and gets local_bytes more that it does not expose; both
 * are zeroed and aligned to 64 bytes. An origin may use any memory, but only these two kinds can
 * be reached by the node peers that help it. NULL on every rank, with the error set, if
 * there is no room or the library refuses. */
struct rma_window *rma_window_create(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                     struct error *error);
void rma_window_free(struct rma_window *window);
void *rma_window_base(const struct rma_window *window);
void *rma_window_local(const struct rma_window *window);

/* Why this kind of operation must not be started on the window, or NULL. The same on every rank. */
const char *rma_window_refusal(const struct rma_window *window, enum rma_kind kind);

/* The distinct ranks that this one may address, or be addressed by, in an epoch. The lists must be
 * symmetric. A rank may always address itself. Not collective. */
struct rma_group *rma_group_create(struct rma_window *window, const int *ranks, int count);

/* Instead, on every rank, for a pattern that is known exactly: this rank addresses only its
 * targets, itself too only if it is listed, and it is a source of each of them. A design may then
 * leave out the messages that the pattern does not need. */
struct rma_group *rma_group_create_directed(struct rma_window *window, const int *targets,
                                            int target_count, const int *sources, int source_count);
void rma_group_free(struct rma_group *group);

/* Every rank calls these, in the same order. A NULL group means all ranks, and is then NULL on all.
 * No operation touches a window before its owner has opened the epoch. After the close, this
 * rank's own operations are locally complete and all those aimed at it are visible to its loads.
 * rma_next closes and opens again with the same group, in one MPI_Win_fence where that suffices.
 * Under RMA_PSCW on MPICH, keep to one group for a window: its MPI_Win_start can take a post for
 * the next epoch as one for this.
 *
 * On a passive window none of them waits for other ranks: rma_open is rma_refresh, and rma_close
 * and rma_next are rma_flush of all targets. */
void rma_open(struct rma_window *window, const struct rma_group *group);
void rma_close(struct rma_window *window);
void rma_next(struct rma_window *window);

/* Up to three dimensions: count[1] planes of count[0] segments. Index 0 is the inner stride.
 * The segments of a shape, like the pieces of a list, must not overlap where they are written. */
struct rma_shape {
    size_t segment_bytes;
    size_t count[2];
    size_t origin_stride_bytes[2], target_stride_bytes[2];
};

/* Names operations for rma_wait. Zero it before its first use; several operations may share one. */
struct rma_handle {
    uint64_t private[2];
};

/* Start an operation on the target's window. A NULL handle is the window's implicit one; only
 * passive windows take another. */
void rma_move(struct rma_window *window, enum rma_kind kind, void *origin, size_t size_bytes,
              int target, size_t offset_bytes, struct rma_handle *handle);
void rma_move_strided(struct rma_window *window, enum rma_kind kind, void *origin,
                      const struct rma_shape *shape, int target, size_t offset_bytes,
                      struct rma_handle *handle);

/* The origin's memory in an atomic operation. RMA_FETCH_AND_OP adds the operand to the target's
 * word. RMA_COMPARE_AND_SWAP replaces the word with the operand if it equals `compare`. */
struct rma_atomic {
    uint64_t operand, compare;
    uint64_t fetched; /* the word as it was before, once the operation is locally complete */
};

/* Starts an atomic operation, with the implicit handle. The offset is a multiple of 8. */
void rma_atomic(struct rma_window *window, enum rma_kind kind, struct rma_atomic *origin,
                int target, size_t offset_bytes);

struct rma_piece {
    size_t origin_offset_bytes, target_offset_bytes, size_bytes;
};

/* Scattered operations on one target, described once and started often: one rma_move each, or
 * under RMA_AGGREGATE_INDEXED one call with indexed datatypes. The pieces are copied. */
struct rma_list *rma_list_create(struct rma_window *window, const struct rma_piece *pieces,
                                 size_t count);
void rma_list_move(struct rma_list *list, enum rma_kind kind, void *origin, int target,
                   struct rma_handle *handle);
void rma_list_free(struct rma_list *list);

/* A hint before computing: send what has been gathered, where the design lets data leave early. */
void rma_push(struct rma_window *window);

/* Optional, once in an epoch, and then on every rank in the same order: this rank starts no more
 * operations before the close. Does as much of the close as needs no waiting, or else rma_push. */
void rma_begin_close(struct rma_window *window);

/* Passive windows. Waiting gives local completion; flushing gives remote completion too. A wait may
 * also complete operations that were started after the handle's, so a prefetch that is to overlap
 * must start after the wait for the transfer before it. */
enum { RMA_ALL = -1 };
void rma_wait(struct rma_window *window, struct rma_handle *handle);
void rma_flush(struct rma_window *window, int target);

/* Windows whose origins lock their targets; either kind of lock works under both syncs. What is
 * started under an exclusive lock is never applied while another rank holds any lock on the target.
 * As in MPI, rma_lock may return before it has the lock, unless the target is this rank. A rank
 * holds one lock of a window at a time, which rules out deadlock. Unlocking also flushes. */
enum rma_lock { RMA_UNLOCKED, RMA_SHARED, RMA_EXCLUSIVE };
void rma_lock(struct rma_window *window, int target, enum rma_lock lock);
void rma_unlock(struct rma_window *window);

/* Passive windows. Orders this rank's loads and stores on its window against others' operations:
 * call it before telling them that data is ready, and after hearing that they have flushed. */
void rma_refresh(struct rma_window *window);
