/* Plans as messages: the nonblocking method, on which the blocking one is built. */
#include "kernels/exchange/two_sided.h"

#include <stdlib.h>

#include "base/memory.h"

/* Smaller transfers with one peer share a message. Larger ones go alone, unpacked if they can. */
#define ALONE_BYTES ((size_t)(32 * KIB))

/* Consecutive transfers with one peer. Both ends derive the same messages, in the same order. */
struct message {
    const struct transfer *transfers;
    size_t count, size_bytes;
    char *data;
    bool packed; /* data is a buffer of the message's own */
};

/* This rank's messages as an origin, or as a target. */
struct role {
    enum transfer_end end;
    struct message *messages;
    size_t count;
};

struct two_sided {
    struct role sending, receiving;
    struct requests sends, receives;
};

static char *address_of(const struct exchange_plan *plan, const struct transfer *transfer,
                        enum transfer_end end)
{
    return end == END_ORIGIN ? transfer->origin : plan->array->base + transfer->offset_bytes;
}

static void role_free(struct role *role)
{
    for (size_t i = 0; i < role->count; i++)
        if (role->messages[i].packed)
            free(role->messages[i].data);
    free(role->messages);
}

static bool joins(const struct message *message, const struct transfer *next)
{
    return message->transfers->peer == next->peer && message->transfers->size_bytes < ALONE_BYTES &&
           next->size_bytes < ALONE_BYTES;
}

static struct role role_of(const struct exchange_plan *plan, enum transfer_end end, bool adds)
{
    const struct transfers *transfers = end == END_ORIGIN ? &plan->own : &plan->served;
    struct role role = {end, memory_new(transfers->count, sizeof(struct message)), 0};
    for (size_t i = 0; i < transfers->count; i++) {
        const struct transfer *transfer = &transfers->items[i];
        if (role.count == 0 || !joins(&role.messages[role.count - 1], transfer))
            role.messages[role.count++].transfers = transfer;
        role.messages[role.count - 1].count++;
        role.messages[role.count - 1].size_bytes += transfer->size_bytes;
    }
    for (struct message *message = role.messages; message < role.messages + role.count; message++) {
        message->packed = adds || message->count > 1 || !transfer_is_dense(message->transfers, end);
        message->data = message->packed ? memory_array(message->size_bytes)
                                        : address_of(plan, message->transfers, end);
    }
    return role;
}

void two_sided_arrange(struct two_sided *state, const struct exchange_plan *plan)
{
    role_free(&state->sending);
    role_free(&state->receiving);
    bool pulls = plan->kind == RMA_GET;
    state->sending = role_of(plan, pulls ? END_TARGET : END_ORIGIN, false);
    state->receiving = role_of(plan, pulls ? END_ORIGIN : END_TARGET, plan->kind == RMA_ACCUMULATE);
}

static void receive_descriptions(struct exchange_plan *plan, int origin)
{
    struct requests requests = {0};
    size_t count = 0;
    requests_receive(&requests, plan, TAG_DESCRIPTION, &count, sizeof count, origin);
    requests_wait(&requests, plan->exchange);
    for (size_t i = 0; i < count; i++) {
        struct transfer transfer = {0};
        requests_receive(&requests, plan, TAG_DESCRIPTION, &transfer, sizeof transfer, origin);
        requests_wait(&requests, plan->exchange);
        transfer.peer = origin;
        if (transfer.piece_count > 0) {
            transfer.pieces = memory_new(transfer.piece_count, sizeof *transfer.pieces);
            requests_receive(&requests, plan, TAG_DESCRIPTION, transfer.pieces,
                             transfer.piece_count * sizeof *transfer.pieces, origin);
            requests_wait(&requests, plan->exchange);
        }
        transfers_append(&plan->served, transfer);
    }
    free(requests.items);
}

/* Fills plan->served from the other ranks' own transfers. */
static void tell_targets(struct exchange_plan *plan)
{
    size_t *counts = memory_new(plan->targets.count, sizeof *counts);
    transfers_sort(&plan->own, plan->exchange->team->rank, plan->exchange->team->size);
    for (size_t i = 0, target = 0; i < plan->own.count; i++) {
        target += plan->own.items[i].peer != plan->targets.items[target];
        counts[target]++;
    }
    struct requests requests = {0};
    for (int i = 0; i < plan->targets.count; i++)
        requests_send(&requests, plan, TAG_DESCRIPTION, &counts[i], sizeof *counts,
                      plan->targets.items[i]);
    for (size_t i = 0; i < plan->own.count; i++) {
        const struct transfer *transfer = &plan->own.items[i];
        requests_send(&requests, plan, TAG_DESCRIPTION, transfer, sizeof *transfer, transfer->peer);
        if (transfer->piece_count > 0)
            requests_send(&requests, plan, TAG_DESCRIPTION, transfer->pieces,
                          transfer->piece_count * sizeof *transfer->pieces, transfer->peer);
    }
    for (int i = 0; i < plan->origins.count; i++)
        receive_descriptions(plan, plan->origins.items[i]);
    requests_wait(&requests, plan->exchange);
    free(requests.items);
    free(counts);
}

struct two_sided *two_sided_create(struct exchange_plan *plan)
{
    struct two_sided *state = memory_new(1, sizeof *state);
    if (plan->members.count == 0)
        tell_targets(plan);
    two_sided_arrange(state, plan);
    return state;
}

void two_sided_free(struct two_sided *state)
{
    role_free(&state->sending);
    role_free(&state->receiving);
    free(state->sends.items);
    free(state->receives.items);
    free(state);
}

static void pack(const struct exchange_plan *plan, const struct message *message,
                 enum transfer_end end)
{
    char *packed = message->data;
    for (size_t i = 0; message->packed && i < message->count; i++) {
        const struct transfer *transfer = &message->transfers[i];
        transfer_copy(transfer, packed, END_PACKED, address_of(plan, transfer, end), end, false);
        packed += transfer->size_bytes;
    }
}

static void unpack(const struct exchange_plan *plan, const struct message *message,
                   enum transfer_end end)
{
    char *packed = message->data;
    for (size_t i = 0; message->packed && i < message->count; i++) {
        const struct transfer *transfer = &message->transfers[i];
        transfer_copy(transfer, address_of(plan, transfer, end), end, packed, END_PACKED,
                      plan->kind == RMA_ACCUMULATE);
        packed += transfer->size_bytes;
    }
}

/* Sends come first. A receive that finds its message announced lets the peer start sending, and
 * this rank's own announcement would then be answered only from behind all that data. */
void two_sided_start(struct two_sided *state, const struct exchange_plan *plan)
{
    for (size_t i = 0; i < state->sending.count; i++) {
        const struct message *message = &state->sending.messages[i];
        pack(plan, message, state->sending.end);
        requests_send(&state->sends, plan, plan->tag, message->data, message->size_bytes,
                      message->transfers->peer);
    }
    for (size_t i = 0; i < state->receiving.count; i++) {
        const struct message *message = &state->receiving.messages[i];
        requests_receive(&state->receives, plan, plan->tag, message->data, message->size_bytes,
                         message->transfers->peer);
    }
    exchange_copy_local(plan);
}

static void take_delivery(struct two_sided *state, const struct exchange_plan *plan)
{
    if (state->receives.count == 0)
        return;
    requests_wait(&state->receives, plan->exchange);
    for (size_t i = 0; i < state->receiving.count; i++)
        unpack(plan, &state->receiving.messages[i], state->receiving.end);
}

void two_sided_finish(struct two_sided *state, const struct exchange_plan *plan)
{
    take_delivery(state, plan);
    requests_wait(&state->sends, plan->exchange);
}

static void commit(struct exchange_plan *plan)
{
    plan->method_state = two_sided_create(plan);
}

static void reshare(struct exchange_plan *plan, void *origin, const struct exchange_share *shares)
{
    (void)origin, (void)shares;
    two_sided_arrange(plan->method_state, plan);
}

static void start(struct exchange_plan *plan)
{
    two_sided_start(plan->method_state, plan);
}

static void await(struct exchange_plan *plan)
{
    take_delivery(plan->method_state, plan);
}

static void finish(struct exchange_plan *plan)
{
    two_sided_finish(plan->method_state, plan);
}

static void release(struct exchange_plan *plan)
{
    two_sided_free(plan->method_state);
}

/* One test drives the whole library, so it stops at the first plan that is not complete. */
static bool step(void *context)
{
    const struct exchange *exchange = context;
    for (struct exchange_plan *plan = exchange->in_flight; plan; plan = plan->next_in_flight) {
        struct two_sided *state = plan->method_state;
        if (!requests_test(&state->receives) || !requests_test(&state->sends))
            return false;
    }
    return true;
}

const struct exchange_method exchange_nonblocking = {.commit = commit,
                                                     .reshare = reshare,
                                                     .start = start,
                                                     .await = await,
                                                     .finish = finish,
                                                     .release = release,
                                                     .step = step};
