/* Describing plans, and handing them to the exchange's method. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/exchange/private.h"
#include "rma/shape.h"
#include "runtime/notes.h"

struct exchange_plan *exchange_plan(struct exchange *exchange, void *array, enum rma_kind kind)
{
    struct exchange_array *found = exchange->arrays;
    while (found && found->base != array)
        found = found->next;
    if (!found)
        fatal("a plan's array did not come from exchange_array");

    const int tag_pairs = 32767 / 2; /* MPI promises no more */
    struct exchange_plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct exchange_plan){
        .exchange = exchange,
        .array = found,
        .kind = kind,
        .tag = TAG_DESCRIPTION + 1 + 2 * (exchange->plan_count++ % tag_pairs),
        .next = exchange->plans,
    };
    return exchange->plans = plan;
}

void exchange_plan_free(struct exchange_plan *plan)
{
    if (plan->method_state)
        plan->exchange->method->release(plan);
    transfers_free(&plan->own);
    transfers_free(&plan->local);
    transfers_free(&plan->served);
    free(plan->targets.items);
    free(plan->origins.items);
    free(plan->members.items);
    free(plan);
}

static void add(struct exchange_plan *plan, struct transfer transfer)
{
    /* An accumulate in a window is atomic only against other accumulates, not against stores. */
    bool atomic = plan->kind == RMA_ACCUMULATE && plan->array->window;
    bool local = transfer.peer == plan->exchange->team->rank && !atomic;
    if (transfer.size_bytes > 0)
        transfers_append(local ? &plan->local : &plan->own, transfer);
    else
        free(transfer.pieces);
}

static struct transfer contiguous(void *origin, size_t size_bytes, int peer, size_t offset_bytes)
{
    return (struct transfer){.peer = peer,
                             .origin = origin,
                             .offset_bytes = offset_bytes,
                             .size_bytes = size_bytes,
                             .shape = shape_contiguous(size_bytes)};
}

void exchange_add(struct exchange_plan *plan, void *origin, size_t size_bytes, int peer,
                  size_t offset_bytes)
{
    add(plan, contiguous(origin, size_bytes, peer, offset_bytes));
}

void exchange_add_strided(struct exchange_plan *plan, void *origin, const struct rma_shape *shape,
                          int peer, size_t offset_bytes)
{
    struct transfer transfer = contiguous(origin, shape_bytes(shape), peer, offset_bytes);
    if (!shape_is_dense(shape, shape->origin_stride_bytes) ||
        !shape_is_dense(shape, shape->target_stride_bytes))
        transfer.shape = *shape;
    add(plan, transfer);
}

void exchange_add_pieces(struct exchange_plan *plan, void *origin, const struct rma_piece *pieces,
                         size_t count, int peer)
{
    if (count == 0)
        return;
    /* Counting from the first piece lets pieces that lie in a row at the origin go unpacked. */
    size_t first_bytes = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        first_bytes = MIN(first_bytes, pieces[i].origin_offset_bytes);
    struct transfer transfer = {.peer = peer,
                                .origin = (char *)origin + first_bytes,
                                .pieces = memory_new(count, sizeof *pieces)};
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].size_bytes == 0)
            continue;
        struct rma_piece *piece = &transfer.pieces[transfer.piece_count++];
        *piece = pieces[i];
        piece->origin_offset_bytes -= first_bytes;
        transfer.size_bytes += piece->size_bytes;
    }
    add(plan, transfer);
}

void exchange_loosen(struct exchange_plan *plan)
{
    plan->loose = true;
}

static struct ranks targets_of(const struct transfers *transfers, const struct team *team)
{
    struct ranks peers = {.items = memory_new(transfers->count, sizeof(int))};
    for (size_t i = 0; i < transfers->count; i++)
        if (i == 0 || transfers->items[i].peer != transfers->items[i - 1].peer)
            peers.items[peers.count++] = transfers->items[i].peer;
    return ranks_distinct(peers, team->rank, team->size);
}

/* Collective. The ranks that have this one among their targets. */
static struct ranks origins_of(struct ranks targets, const struct team *team)
{
    struct note *out = memory_new(targets.count, sizeof *out);
    for (int i = 0; i < targets.count; i++)
        out[i].peer = targets.items[i];
    struct ranks origins;
    struct note *in = notes_exchange(team, out, targets.count, &origins.count);
    origins.items = memory_new(origins.count, sizeof(int));
    for (int i = 0; i < origins.count; i++)
        origins.items[i] = in[i].peer;
    free(out);
    free(in);
    return ranks_distinct(origins, team->rank, team->size);
}

void exchange_commit(struct exchange_plan *plan)
{
    const struct team *team = plan->exchange->team;
    plan->targets = targets_of(&plan->own, team);
    plan->origins = origins_of(plan->targets, team);
    plan->local_only = team_all(team, plan->own.count == 0);
    if (!plan->local_only)
        plan->exchange->method->commit(plan);
}

struct exchange_plan *exchange_all_to_all(struct exchange *exchange, void *array, int group,
                                          size_t reach_bytes)
{
    const struct team *team = exchange->team;
    struct exchange_plan *plan = exchange_plan(exchange, array, RMA_PUT);
    plan->reach_bytes = reach_bytes;
    int *groups = memory_new(team->size, sizeof(int));
    team_allgather(team, &group, sizeof group, groups);
    for (int rank = 0; rank < team->size; rank++)
        if (groups[rank] == group)
            MEMORY_APPEND(plan->members.items, plan->members.count, rank);
    free(groups);
    ranks_include(&plan->targets, plan->members, team->rank, team->size);
    plan->targets.count--; /* this rank is the last */
    ranks_include(&plan->origins, plan->targets, team->rank, team->size);

    plan->local_only = team_all(team, plan->members.count == 1);
    if (!plan->local_only)
        exchange->method->commit(plan);
    return plan;
}

void exchange_share(struct exchange_plan *plan, void *origin, const struct exchange_share *shares)
{
    const struct ranks *members = &plan->members;
    int me = 0;
    while (members->items[me] != plan->exchange->team->rank)
        me++;
    plan->own.count = plan->local.count = plan->served.count = 0;
    for (int step = 0; step < members->count; step++) {
        int member = (me + step) % members->count, peer = members->items[member];
        const struct exchange_share *share = &shares[member];
        if (member != me && MAX(share->out_offset_bytes + share->out_bytes,
                                share->in_offset_bytes + share->in_bytes) > plan->reach_bytes)
            fatal("a share of an all-to-all ends beyond its plan's reach");
        exchange_add(plan, (char *)origin + share->out_offset_bytes, share->out_bytes, peer,
                     share->target_offset_bytes);
        if (member != me && share->in_bytes > 0)
            transfers_append(&plan->served,
                             contiguous(NULL, share->in_bytes, peer, share->in_offset_bytes));
    }
    if (!plan->local_only && plan->exchange->method->reshare)
        plan->exchange->method->reshare(plan, origin, shares);
}

void exchange_copy_local(const struct exchange_plan *plan)
{
    for (size_t i = 0; i < plan->local.count; i++) {
        const struct transfer *transfer = &plan->local.items[i];
        char *target = plan->array->base + transfer->offset_bytes;
        if (plan->kind == RMA_GET)
            transfer_copy(transfer, transfer->origin, END_ORIGIN, target, END_TARGET, false);
        else
            transfer_copy(transfer, target, END_TARGET, transfer->origin, END_ORIGIN,
                          plan->kind == RMA_ACCUMULATE);
    }
}

void exchange_start(struct exchange_plan *plan)
{
    if (plan->local_only) {
        exchange_copy_local(plan);
        return;
    }
    struct exchange *exchange = plan->exchange;
    double entered_us = exchange_enter(exchange);
    exchange->method->start(plan);
    plan->finished = false;
    plan->next_in_flight = exchange->in_flight;
    exchange->in_flight = plan;
    exchange_leave(exchange, entered_us);
}

static void finish_once(struct exchange_plan *plan)
{
    if (!plan->finished && plan->exchange->method->finish)
        plan->exchange->method->finish(plan);
    plan->finished = true;
}

void exchange_await(struct exchange_plan *plan)
{
    if (plan->local_only)
        return;
    double entered_us = exchange_enter(plan->exchange);
    if (plan->exchange->method->await)
        plan->exchange->method->await(plan);
    else
        finish_once(plan);
    exchange_leave(plan->exchange, entered_us);
}

void exchange_finish(struct exchange_plan *plan)
{
    if (plan->local_only)
        return;
    struct exchange *exchange = plan->exchange;
    double entered_us = exchange_enter(exchange);
    struct exchange_plan **link = &exchange->in_flight;
    while (*link && *link != plan)
        link = &(*link)->next_in_flight;
    if (!*link)
        fatal("a plan was finished that had not been started");
    *link = plan->next_in_flight;
    finish_once(plan);
    exchange_leave(exchange, entered_us);
}
