/* The operations of the `mpi` back end: one library call each, unless too large for one. */
#include <stdlib.h>

#include "base/memory.h"
#include "rma/mpi/private.h"
#include "rma/shape.h"

/* Past so many pieces, a request for each costs more than a flush that waits for too much. */
enum { REQUESTS_PER_LIST_MAX = 32 };

/* What stays the same through the calls that make up one operation. */
struct operation {
    struct rma_window *window;
    MPI_Win win;
    enum rma_kind kind;
    int target;
    size_t padding_bytes;
    struct rma_handle *handle;
};

static inline struct operation begin(struct rma_window *window, enum rma_kind kind, int target,
                                     struct rma_handle *handle)
{
    struct rma_mpi_window *own = rma_mpi_window(window);
    struct rma_mpi_peer *peer = rma_mpi_peer(window, target);
    peer->addressed = true;
    return (struct operation){window, own->win, kind, target, peer->padding_bytes, handle};
}

/* Derived datatypes need this: MPICH 4.0 completes their requests before a get's data arrives. */
static struct operation without_requests(struct operation op)
{
    if (op.handle)
        rma_mpi_handle_covers_all(op.handle);
    op.handle = NULL;
    return op;
}

#define BOTH_SIDES                                                                                 \
    origin, here.count, here.type, op.target, (MPI_Aint)(op.padding_bytes + offset_bytes),         \
        there.count, there.type

static inline void call(struct operation op, void *origin, struct rma_data here,
                        size_t offset_bytes, struct rma_data there)
{
    if (op.kind == RMA_PUT)
        MPI_Put(BOTH_SIDES, op.win);
    else if (op.kind == RMA_GET)
        MPI_Get(BOTH_SIDES, op.win);
    else
        MPI_Accumulate(BOTH_SIDES, MPI_SUM, op.win);
}

static void call_with_request(struct operation op, void *origin, struct rma_data here,
                              size_t offset_bytes, struct rma_data there)
{
    MPI_Request *request = rma_mpi_request_for(op.window, op.handle, op.target);
    if (op.kind == RMA_PUT)
        MPI_Rput(BOTH_SIDES, op.win, request);
    else if (op.kind == RMA_GET)
        MPI_Rget(BOTH_SIDES, op.win, request);
    else
        MPI_Raccumulate(BOTH_SIDES, MPI_SUM, op.win, request);
}

static inline struct rma_data plain_data(enum rma_kind kind, size_t size_bytes)
{
    return datatypes_contiguous(kind == RMA_ACCUMULATE ? RMA_DOUBLES : RMA_BYTES, size_bytes);
}

/* Kept out of line, so that a small operation pays nothing for it. */
__attribute__((noinline)) static void call_in_parts(struct operation op, char *origin,
                                                    size_t size_bytes, size_t offset_bytes)
{
    const struct rma_mpi *rma = (const struct rma_mpi *)op.window->rma;
    for (size_t at = 0; at < size_bytes; at += RMA_MPI_CALL_MAX_BYTES) {
        if (rma->requests >= rma->requests_max)
            op = without_requests(op);
        struct rma_data data = plain_data(op.kind, MIN(size_bytes - at, RMA_MPI_CALL_MAX_BYTES));
        (op.handle ? call_with_request : call)(op, origin + at, data, offset_bytes + at, data);
    }
}

static inline void call_contiguous(struct operation op, char *origin, size_t size_bytes,
                                   size_t offset_bytes)
{
    struct rma_data data = plain_data(op.kind, size_bytes);
    if (op.handle || size_bytes > RMA_MPI_CALL_MAX_BYTES)
        call_in_parts(op, origin, size_bytes, offset_bytes);
    else
        call(op, origin, data, offset_bytes, data);
}

void rma_mpi_move(struct rma_window *window, enum rma_kind kind, void *origin, size_t size_bytes,
                  int target, size_t offset_bytes, struct rma_handle *handle)
{
    call_contiguous(begin(window, kind, target, handle), origin, size_bytes, offset_bytes);
}

void rma_mpi_atomic(struct rma_window *window, enum rma_kind kind, struct rma_atomic *origin,
                    int target, size_t offset_bytes)
{
    struct operation op = begin(window, kind, target, NULL);
    MPI_Aint at = (MPI_Aint)(op.padding_bytes + offset_bytes);
    if (kind == RMA_FETCH_AND_OP)
        MPI_Fetch_and_op(&origin->operand, &origin->fetched, MPI_UINT64_T, target, at, MPI_SUM,
                         op.win);
    else
        MPI_Compare_and_swap(&origin->operand, &origin->compare, &origin->fetched, MPI_UINT64_T,
                             target, at, op.win);
}

static void call_strided(struct operation op, void *origin, const struct rma_shape *shape,
                         size_t offset_bytes)
{
    if (shape_segments(shape) == 1) {
        call_contiguous(op, origin, shape->segment_bytes, offset_bytes);
        return;
    }
    enum rma_element element =
        datatypes_element_for(op.kind, datatypes_bits(shape, origin, offset_bytes));
    struct datatypes *cache = &rma_mpi_window(op.window)->cache;
    struct rma_data here = datatypes_strided(cache, element, shape, shape->origin_stride_bytes);
    struct rma_data there = datatypes_strided(cache, element, shape, shape->target_stride_bytes);
    call(without_requests(op), origin, here, offset_bytes, there);
}

void rma_mpi_move_strided(struct rma_window *window, enum rma_kind kind, void *origin,
                          const struct rma_shape *shape, int target, size_t offset_bytes,
                          struct rma_handle *handle)
{
    struct operation op = begin(window, kind, target, handle);
    if (shape_bytes(shape) <= RMA_MPI_CALL_MAX_BYTES) {
        call_strided(op, origin, shape, offset_bytes);
        return;
    }
    size_t parts = shape_part_count(shape, RMA_MPI_CALL_MAX_BYTES);
    for (size_t i = 0; i < parts; i++) {
        struct shape_part part = shape_part(shape, RMA_MPI_CALL_MAX_BYTES, i);
        call_strided(op, (char *)origin + part.origin_offset_bytes, &part.shape,
                     offset_bytes + part.target_offset_bytes);
    }
}

/* Consecutive pieces of a list that make one call. A piece alone needs no datatype. */
struct batch {
    const struct rma_piece *first;
    int count;
    struct rma_data here, there;
};

/* A list's datatypes, built when each kind of element is first needed. */
struct indexed {
    uintptr_t bits;
    struct batch *batches[RMA_ELEMENTS];
    size_t batch_count[RMA_ELEMENTS];
};

static struct indexed *indexed_of(struct rma_list *list)
{
    if (list->private)
        return list->private;
    struct indexed *indexed = list->private = memory_new(1, sizeof *indexed);
    /* Empty pieces go: in a datatype, they can make MPICH 5 and Open MPI 5 abort. */
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct rma_piece piece = list->pieces[i];
        if (piece.size_bytes == 0)
            continue;
        list->pieces[kept++] = piece;
        indexed->bits |= piece.origin_offset_bytes | piece.target_offset_bytes | piece.size_bytes;
    }
    list->count = kept;
    return indexed;
}

static void build_batches(const struct rma_list *list, enum rma_element element)
{
    struct indexed *indexed = list->private;
    const struct rma_piece *piece = list->pieces, *end = piece + list->count;
    while (piece < end) {
        struct batch batch = {.first = piece};
        size_t size_bytes = 0;
        do {
            size_bytes += piece++->size_bytes;
            batch.count++;
        } while (piece < end && size_bytes + piece->size_bytes <= RMA_MPI_CALL_MAX_BYTES);
        if (batch.count > 1) {
            batch.here = datatypes_indexed(element, batch.first, batch.count, false);
            batch.there = datatypes_indexed(element, batch.first, batch.count, true);
        }
        MEMORY_APPEND(indexed->batches[element], indexed->batch_count[element], batch);
    }
}

static inline void call_piece(struct operation op, char *origin, const struct rma_piece *piece)
{
    call_contiguous(op, origin + piece->origin_offset_bytes, piece->size_bytes,
                    piece->target_offset_bytes);
}

static void call_indexed(struct operation op, struct rma_list *list, char *origin)
{
    const struct indexed *indexed = indexed_of(list);
    enum rma_element element = datatypes_element_for(op.kind, indexed->bits | (uintptr_t)origin);
    if (!indexed->batches[element])
        build_batches(list, element);
    for (size_t i = 0; i < indexed->batch_count[element]; i++) {
        const struct batch *batch = &indexed->batches[element][i];
        if (batch->count == 1)
            call_piece(op, origin, batch->first);
        else
            call(without_requests(op), origin + batch->first->origin_offset_bytes, batch->here,
                 batch->first->target_offset_bytes, batch->there);
    }
}

void rma_mpi_list_move(struct rma_list *list, enum rma_kind kind, void *origin, int target,
                       struct rma_handle *handle)
{
    struct operation op = begin(list->window, kind, target, handle);
    if (list->window->rma->design.aggregate == RMA_AGGREGATE_INDEXED) {
        call_indexed(op, list, origin);
        return;
    }
    if (list->count > REQUESTS_PER_LIST_MAX)
        op = without_requests(op);
    const struct rma_piece *end = list->pieces + list->count;
    for (const struct rma_piece *piece = list->pieces; piece < end; piece++)
        call_piece(op, origin, piece);
}

void rma_mpi_list_free(struct rma_list *list)
{
    struct indexed *indexed = list->private;
    if (!indexed)
        return;
    for (int element = 0; element < RMA_ELEMENTS; element++) {
        for (size_t i = 0; i < indexed->batch_count[element]; i++) {
            struct batch *batch = &indexed->batches[element][i];
            if (batch->count > 1) {
                datatypes_free_indexed(&batch->here);
                datatypes_free_indexed(&batch->there);
            }
        }
        free(indexed->batches[element]);
    }
    free(indexed);
}
