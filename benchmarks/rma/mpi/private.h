/* The `mpi` back end: each call goes straight to the library's window. */
#pragma once

#include "base/lazy_array.h"
#include "rma/backend.h"
#include "rma/datatypes.h"

/* No call moves more than this: counts are ints, and libraries keep byte totals in ints too. */
#ifndef RMA_MPI_CALL_MAX_BYTES
#define RMA_MPI_CALL_MAX_BYTES ((size_t)GIB)
#endif

struct rma_mpi {
    struct rma common;
    MPI_Comm comm; /* the workers, for windows, barriers and notifications */
    bool flushes_each_target;
    size_t requests, requests_max; /* pending, in all of its windows */
};

struct rma_mpi_peer {
    int rank;
    uint16_t padding_bytes; /* from the start of its MPI window to its aligned base */
    bool addressed;         /* and not known to be flushed */
};

/* An operation with an explicit handle that nobody has waited for. */
struct rma_mpi_pending {
    MPI_Request request;
    uint64_t sequence; /* names the handle */
    int target;
};

struct rma_mpi_window {
    struct rma_window common;
    MPI_Win win;
    struct lazy_array peers; /* of struct rma_mpi_peer, by rank */
    uint16_t padding_bytes;
    uint16_t *padding_bytes_of; /* by rank; NULL if all are the same */
    struct rma_group *everyone; /* stands for the NULL group, once a design has needed it */
    void *created_block, *local_block;
    struct datatypes cache;
    struct rma_mpi_pending *pending;
    size_t pending_count, pending_capacity;
    uint64_t last_sequence;
};

static inline struct rma_mpi_window *rma_mpi_window(struct rma_window *window)
{
    return (struct rma_mpi_window *)window;
}

static inline struct rma_mpi_peer *rma_mpi_peer(struct rma_window *window, int rank)
{
    return lazy_array_at(&rma_mpi_window(window)->peers, rank);
}

/* sync.c */
bool rma_mpi_locks_all(int sync); /* whether the window stays inside MPI_Win_lock_all */
void rma_mpi_group_create(struct rma_group *group);
void rma_mpi_group_free(struct rma_group *group);
void rma_mpi_open(struct rma_window *window);
void rma_mpi_close(struct rma_window *window);
void rma_mpi_next(struct rma_window *window);

/* passive.c */
void rma_mpi_wait(struct rma_window *window, struct rma_handle *handle);
void rma_mpi_flush(struct rma_window *window, int target);
void rma_mpi_refresh(struct rma_window *window);
void rma_mpi_lock(struct rma_window *window, int target, enum rma_lock lock);
void rma_mpi_unlock(struct rma_window *window, int target);

/* Where to put the request of an operation that belongs to the handle. */
MPI_Request *rma_mpi_request_for(struct rma_window *window, struct rma_handle *handle, int target);

/* Instead: the handle has operations with no request, so waiting for it waits for all. */
void rma_mpi_handle_covers_all(struct rma_handle *handle);

/* move.c */
void rma_mpi_move(struct rma_window *window, enum rma_kind kind, void *origin, size_t size_bytes,
                  int target, size_t offset_bytes, struct rma_handle *handle);
void rma_mpi_move_strided(struct rma_window *window, enum rma_kind kind, void *origin,
                          const struct rma_shape *shape, int target, size_t offset_bytes,
                          struct rma_handle *handle);
void rma_mpi_atomic(struct rma_window *window, enum rma_kind kind, struct rma_atomic *origin,
                    int target, size_t offset_bytes);
void rma_mpi_list_move(struct rma_list *list, enum rma_kind kind, void *origin, int target,
                       struct rma_handle *handle);
void rma_mpi_list_free(struct rma_list *list);
