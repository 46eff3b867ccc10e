/* The exchange itself: its arrays and its small collectives. */
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/exchange/private.h"
#include "suite/point.h"

static const struct exchange_method *method_for(const struct exchange_setup *setup)
{
    if (setup->kind == EXCHANGE_ONE_SIDED)
        return setup->sync == RMA_LOCK ? &exchange_passive : &exchange_epochs;
    return setup->kind == EXCHANGE_BLOCKING ? &exchange_blocking : &exchange_nonblocking;
}

struct exchange *exchange_create(struct exchange_setup setup)
{
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    *exchange = (struct exchange){
        .method = method_for(&setup),
        .team = setup.team,
        .progress = setup.progress,
        .rma = setup.kind == EXCHANGE_ONE_SIDED ? setup.rma : NULL,
        .sync = setup.sync,
        .error = setup.error,
        .may_block = team_all(setup.team, team_may_block(setup.team)),
    };
    /* Nobody waits for a rank whose epochs are closed, but a thief should look for work. */
    exchange->may_block_between_plans = exchange->method == &exchange_epochs &&
                                        !setup.team->any_crowded &&
                                        !setup.progress->strategy->steals;
    MPI_Request request;
    MPI_Comm_idup(setup.team->comm, &exchange->comm, &request);
    team_wait(setup.team, 1, &request);
    return exchange;
}

void exchange_free(struct exchange *exchange)
{
    while (exchange->plans) {
        struct exchange_plan *plan = exchange->plans;
        exchange->plans = plan->next;
        exchange_plan_free(plan);
    }
    while (exchange->arrays) {
        struct exchange_array *array = exchange->arrays;
        exchange->arrays = array->next;
        rma_group_free(array->neighbours);
        free(array->targets.items);
        free(array->origins.items);
        if (array->window)
            rma_window_free(array->window);
        else
            free(array->base);
        free(array);
    }
    MPI_Comm_free(&exchange->comm);
    free(exchange);
}

bool exchange_overlaps(const struct exchange *exchange)
{
    return exchange->method != &exchange_blocking;
}

static bool uses_relay(const struct exchange *exchange)
{
    return exchange->rma && rma_design_of(exchange->rma).backend == RMA_RELAY;
}

bool exchange_may_hide(const struct exchange *exchange)
{
    if (!uses_relay(exchange))
        return exchange_overlaps(exchange);
    const struct progress_strategy *strategy = exchange->progress->strategy;
    return strategy->queues_copies || (strategy->polls && exchange->team->nodes > 1);
}

bool exchange_pays_for_buffers(const struct exchange *exchange)
{
    return exchange_overlaps(exchange) &&
           (exchange->team->nodes > 1 || exchange->progress->strategy->queues_copies);
}

bool exchange_fetches_in_order(const struct exchange *exchange)
{
    return exchange->method->passive && uses_relay(exchange);
}

void *exchange_array(struct exchange *exchange, size_t size_bytes)
{
    /* Plans find their array by its address, so even an empty one needs its own. */
    size_bytes = MAX(size_bytes, sizeof(double));
    if (!team_fits(exchange->team, (double)size_bytes, exchange->error))
        return NULL;
    struct rma_window *window = NULL;
    if (exchange->rma) {
        window = rma_window_create(exchange->rma, size_bytes, 0, exchange->error);
        if (!window)
            return NULL;
        /* As memory_array does for the baseline. */
        memory_use_huge_pages(rma_window_base(window), size_bytes);
    }
    struct exchange_array *array = memory_new(1, sizeof *array);
    *array = (struct exchange_array){
        .base = window ? rma_window_base(window) : memory_array(size_bytes),
        .window = window,
        .next = exchange->arrays,
    };
    exchange->arrays = array;
    return array->base;
}

/* Libraries tune their blocking collectives best, so those are used wherever a rank may block. */

static bool may_block_now(const struct exchange *exchange)
{
    return exchange->may_block || (exchange->may_block_between_plans && !exchange->in_flight);
}

void exchange_allreduce(struct exchange *exchange, void *values, int count, MPI_Datatype type,
                        MPI_Op op)
{
    double entered_us = exchange_enter(exchange);
    if (may_block_now(exchange)) {
        MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, exchange->comm);
    } else {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, exchange->comm, &request);
        team_wait(exchange->team, 1, &request);
    }
    exchange_leave(exchange, entered_us);
}

double exchange_sum(struct exchange *exchange, double value)
{
    exchange_allreduce(exchange, &value, 1, MPI_DOUBLE, MPI_SUM);
    return value;
}

void exchange_alltoall(struct exchange *exchange, const void *out, int size_bytes, void *in)
{
    double entered_us = exchange_enter(exchange);
    if (may_block_now(exchange))
        MPI_Alltoall(out, size_bytes, MPI_BYTE, in, size_bytes, MPI_BYTE, exchange->comm);
    else
        team_alltoall(exchange->team, out, size_bytes, in);
    exchange_leave(exchange, entered_us);
}

void exchange_barrier(struct exchange *exchange)
{
    double entered_us = exchange_enter(exchange);
    /* Only passive windows can hold transfers that a finished plan has left under way. */
    struct exchange_array *passive = exchange->method->passive ? exchange->arrays : NULL;
    for (struct exchange_array *array = passive; array; array = array->next) {
        rma_flush(array->window, RMA_ALL);
        rma_refresh(array->window);
    }
    team_barrier(exchange->team);
    for (struct exchange_array *array = passive; array; array = array->next)
        rma_refresh(array->window);
    exchange_leave(exchange, entered_us);
}

enum path exchange_path(const struct exchange *exchange)
{
    const struct team *team = exchange->team;
    enum path mine = PATH_NONE;
    for (const struct exchange_plan *plan = exchange->plans; plan; plan = plan->next)
        for (int i = 0; i < plan->targets.count; i++)
            if (plan->targets.items[i] != team->rank)
                mine |= team_path_to(team, plan->targets.items[i]);
    return team_paths(team, mine);
}
