/* The front of the one-sided interface: what the back ends share, and the dispatch to them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rma/backend.h"
#include "rma/shape.h"

static int chosen(int choice, int otherwise)
{
    return choice < 0 ? otherwise : choice;
}

static struct rma_design with_defaults(struct rma_design design)
{
    bool relay = design.backend == RMA_RELAY;
    design.sync = chosen(design.sync, relay ? RMA_FUSED : RMA_PLAIN);
    design.window = chosen(design.window, RMA_ALLOCATED);
    design.aggregate = chosen(design.aggregate, relay ? RMA_AGGREGATE_ON : RMA_AGGREGATE_OFF);
    design.strided = chosen(design.strided, relay ? RMA_AUTO : RMA_DATATYPE);
    design.schedule = chosen(design.schedule, relay ? RMA_INTERLEAVED : RMA_ISSUE_ORDER);
    return design;
}

struct rma *rma_start(struct progress *progress, struct rma_design design, struct error *error)
{
    struct rma common = {
        .backend = design.backend == RMA_RELAY ? &relay_backend : &mpi_backend,
        .progress = progress,
        .design = with_defaults(design),
        .poller = poller_create(),
    };
    struct rma *rma = common.backend->start(&common, error);
    if (!rma)
        poller_free(&common.poller);
    return rma;
}

void rma_serve(struct rma *rma)
{
    if (rma->backend->serve)
        rma->backend->serve(rma);
}

void rma_stop(struct rma *rma)
{
    struct poller poller = rma->poller;
    rma->backend->stop(rma);
    poller_free(&poller);
}

struct rma_design rma_design_of(const struct rma *rma)
{
    return rma->design;
}

bool rma_step(void *rma)
{
    return ((struct rma *)rma)->backend->step(rma);
}

double rma_served_us(const struct rma *rma)
{
    return rma->backend->served_us ? rma->backend->served_us(rma) : NAN;
}

struct rma_tally rma_read_tally(const struct rma *rma)
{
    return rma->backend->read_tally ? rma->backend->read_tally(rma) : (struct rma_tally){0};
}

struct rma_window *rma_window_create(struct rma *rma, size_t size_bytes, size_t local_bytes,
                                     struct error *error)
{
    struct rma_window *window = rma->backend->window_create(rma, size_bytes, local_bytes, error);
    if (window) {
        window->backend = rma->backend;
        window->rma = rma;
    }
    return window;
}

void rma_window_free(struct rma_window *window)
{
    if (window)
        window->backend->window_free(window);
}

void *rma_window_base(const struct rma_window *window)
{
    return window->base;
}

void *rma_window_local(const struct rma_window *window)
{
    return window->local;
}

const char *rma_window_refusal(const struct rma_window *window, enum rma_kind kind)
{
    return window->backend->window_refusal ? window->backend->window_refusal(window, kind) : NULL;
}

static bool is_passive(const struct rma_window *window)
{
    return rma_sync_is_passive(window->rma->design.sync);
}

void rma_open(struct rma_window *window, const struct rma_group *group)
{
    window->group = group;
    if (is_passive(window))
        rma_refresh(window);
    else
        window->backend->open(window);
}

void rma_begin_close(struct rma_window *window)
{
    if (is_passive(window) || !window->backend->begin_close)
        rma_push(window);
    else
        window->backend->begin_close(window);
}

void rma_close(struct rma_window *window)
{
    if (is_passive(window))
        rma_flush(window, RMA_ALL);
    else
        window->backend->close(window);
}

void rma_next(struct rma_window *window)
{
    if (is_passive(window)) {
        rma_flush(window, RMA_ALL);
    } else if (window->backend->next) {
        window->backend->next(window);
    } else {
        window->backend->close(window);
        window->backend->open(window);
    }
}

void rma_move(struct rma_window *window, enum rma_kind kind, void *origin, size_t size_bytes,
              int target, size_t offset_bytes, struct rma_handle *handle)
{
    window->backend->move(window, kind, origin, size_bytes, target, offset_bytes, handle);
}

void rma_move_strided(struct rma_window *window, enum rma_kind kind, void *origin,
                      const struct rma_shape *shape, int target, size_t offset_bytes,
                      struct rma_handle *handle)
{
    if (shape_segments(shape) > 1 && shape->segment_bytes > 0)
        window->backend->move_strided(window, kind, origin, shape, target, offset_bytes, handle);
    else
        rma_move(window, kind, origin, shape_bytes(shape), target, offset_bytes, handle);
}

void rma_atomic(struct rma_window *window, enum rma_kind kind, struct rma_atomic *origin,
                int target, size_t offset_bytes)
{
    window->backend->atomic(window, kind, origin, target, offset_bytes);
}

struct rma_list *rma_list_create(struct rma_window *window, const struct rma_piece *pieces,
                                 size_t count)
{
    struct rma_list *list = memory_new(1, sizeof *list);
    list->window = window;
    list->pieces = memory_new(count, sizeof *pieces);
    list->count = count;
    if (count > 0)
        memcpy(list->pieces, pieces, count * sizeof *pieces);
    return list;
}

void rma_list_move(struct rma_list *list, enum rma_kind kind, void *origin, int target,
                   struct rma_handle *handle)
{
    struct rma_window *window = list->window;
    if (window->backend->list_move) {
        window->backend->list_move(list, kind, origin, target, handle);
        return;
    }
    rma_move_fn *move = window->backend->move;
    const struct rma_piece *end = list->pieces + list->count;
    for (const struct rma_piece *piece = list->pieces; piece < end; piece++)
        move(window, kind, (char *)origin + piece->origin_offset_bytes, piece->size_bytes, target,
             piece->target_offset_bytes, handle);
}

void rma_list_free(struct rma_list *list)
{
    if (!list)
        return;
    if (list->window->backend->list_free)
        list->window->backend->list_free(list);
    free(list->pieces);
    free(list);
}

void rma_push(struct rma_window *window)
{
    if (window->backend->push)
        window->backend->push(window);
}

/* If so, the last unlock has completed everything for the target, and MPI would refuse a flush. */
static bool is_unlocked(const struct rma_window *window, int target)
{
    return rma_sync_locks_targets(window->rma->design.sync) &&
           (window->lock == RMA_UNLOCKED || (target != RMA_ALL && target != window->locked_target));
}

void rma_wait(struct rma_window *window, struct rma_handle *handle)
{
    if (!is_unlocked(window, RMA_ALL))
        window->backend->wait(window, handle);
    else if (handle)
        *handle = (struct rma_handle){0};
}

void rma_flush(struct rma_window *window, int target)
{
    if (!is_unlocked(window, target))
        window->backend->flush(window, target);
}

void rma_lock(struct rma_window *window, int target, enum rma_lock lock)
{
    window->lock = lock;
    window->locked_target = target;
    window->backend->lock(window, target, lock);
}

void rma_unlock(struct rma_window *window)
{
    window->backend->unlock(window, window->locked_target);
    window->lock = RMA_UNLOCKED;
}

void rma_refresh(struct rma_window *window)
{
    window->backend->refresh(window);
}
