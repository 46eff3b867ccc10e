/* Plans as one-sided operations: in an epoch each, or on a passive window. */
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/exchange/private.h"

struct one_sided {
    struct rma_group *neighbours; /* epochs */
    struct rma_handle handle;     /* passive */
    struct requests notices;      /* passive */
};

static void commit(struct exchange_plan *plan)
{
    plan->method_state = memory_new(1, sizeof(struct one_sided));
    for (size_t i = 0; i < plan->own.count; i++) {
        struct transfer *transfer = &plan->own.items[i];
        if (transfer->pieces)
            transfer->list =
                rma_list_create(plan->array->window, transfer->pieces, transfer->piece_count);
    }
}

static void release(struct exchange_plan *plan)
{
    struct one_sided *state = plan->method_state;
    for (size_t i = 0; i < plan->own.count; i++)
        if (plan->own.items[i].list)
            rma_list_free(plan->own.items[i].list);
    if (state->neighbours)
        rma_group_free(state->neighbours);
    free(state->notices.items);
    free(state);
}

static void issue(const struct exchange_plan *plan, struct rma_handle *handle)
{
    struct rma_window *window = plan->array->window;
    for (size_t i = 0; i < plan->own.count; i++) {
        const struct transfer *transfer = &plan->own.items[i];
        if (transfer->list)
            rma_list_move(transfer->list, plan->kind, transfer->origin, transfer->peer, handle);
        else if (transfer->shape.segment_bytes < transfer->size_bytes)
            rma_move_strided(window, plan->kind, transfer->origin, &transfer->shape, transfer->peer,
                             transfer->offset_bytes, handle);
        else
            rma_move(window, plan->kind, transfer->origin, transfer->size_bytes, transfer->peer,
                     transfer->offset_bytes, handle);
    }
    rma_begin_close(window);
    exchange_copy_local(plan);
}

static bool step(void *context)
{
    const struct exchange *exchange = context;
    return rma_step(exchange->rma);
}

/* MPICH's MPI_Win_start counts posts without asking who sent them. If groups differ from epoch to
 * epoch, an early post for the next one makes it hang, or return too soon. */
static bool needs_one_group(const struct exchange *exchange)
{
#ifdef MPICH
    return exchange->sync == RMA_PSCW;
#else
    (void)exchange;
    return false;
#endif
}

static struct rma_group *group_of(struct rma_window *window, struct ranks targets,
                                  struct ranks origins)
{
    return rma_group_create_directed(window, targets.items, targets.count, origins.items,
                                     origins.count);
}

static void epoch_commit(struct exchange_plan *plan)
{
    commit(plan);
    struct one_sided *state = plan->method_state;
    struct exchange_array *array = plan->array;
    if (!needs_one_group(plan->exchange)) {
        state->neighbours = group_of(array->window, plan->targets, plan->origins);
        return;
    }
    const struct team *team = plan->exchange->team;
    ranks_include(&array->targets, plan->targets, team->rank, team->size);
    ranks_include(&array->origins, plan->origins, team->rank, team->size);
    rma_group_free(array->neighbours);
    array->neighbours = group_of(array->window, array->targets, array->origins);
}

static void epoch_finish(struct exchange_plan *plan)
{
    if (plan->array->epoch_plan != plan)
        return;
    rma_close(plan->array->window);
    plan->array->epoch_plan = NULL;
}

static void epoch_start(struct exchange_plan *plan)
{
    const struct one_sided *state = plan->method_state;
    if (plan->array->epoch_plan)
        epoch_finish(plan->array->epoch_plan);
    rma_open(plan->array->window, state->neighbours ? state->neighbours : plan->array->neighbours);
    plan->array->epoch_plan = plan;
    issue(plan, NULL);
}

const struct exchange_method exchange_epochs = {.commit = epoch_commit,
                                                .start = epoch_start,
                                                .finish = epoch_finish,
                                                .release = release,
                                                .step = step};

/* A passive window synchronises nothing, so empty messages say "ready" and "done". */
static void notify(struct exchange_plan *plan, int tag, struct ranks told, struct ranks heard)
{
    struct one_sided *state = plan->method_state;
    static char nothing[2];
    for (int i = 0; i < heard.count; i++)
        requests_receive(&state->notices, plan, tag, &nothing[0], 0, heard.items[i]);
    for (int i = 0; i < told.count; i++)
        requests_send(&state->notices, plan, tag, &nothing[1], 0, told.items[i]);
    requests_wait(&state->notices, plan->exchange);
}

static void passive_start(struct exchange_plan *plan)
{
    struct one_sided *state = plan->method_state;
    if (!plan->loose) {
        rma_refresh(plan->array->window);
        notify(plan, plan->tag, plan->origins, plan->targets);
    }
    issue(plan, &state->handle);
}

static void passive_finish(struct exchange_plan *plan)
{
    struct one_sided *state = plan->method_state;
    struct rma_window *window = plan->array->window;
    /* A get that is complete here is done with its target too. */
    if (!plan->loose && plan->kind != RMA_GET)
        rma_flush(window, RMA_ALL);
    rma_wait(window, &state->handle);
    if (!plan->loose) {
        notify(plan, plan->tag + 1, plan->targets, plan->origins);
        rma_refresh(window);
    }
}

const struct exchange_method exchange_passive = {.commit = commit,
                                                 .start = passive_start,
                                                 .finish = passive_finish,
                                                 .release = release,
                                                 .step = step,
                                                 .passive = true};
