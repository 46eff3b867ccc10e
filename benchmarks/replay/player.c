#include "replay/player.h"

#include <stdlib.h>

#include "base/memory.h"
#include "replay/calls.h"
#include "runtime/mpi4.h"

struct slot {
    MPI_Request active, persistent;
    const struct step *posted;
    const struct step *last; /* whose data is still in its buffer */
};

struct player player_create(const struct script *script, const struct objects *objects,
                            const struct transfers *transfers, const struct cursor *end,
                            const struct team *team)
{
    bool replaces = false;
    for (int64_t index = 0; index < script->step_count; index++) {
        const struct trace_call *call = script->steps[index].call;
        replaces |= call->op == TRACE_SENDRECV && call->flags & TRACE_IN_PLACE;
    }
    int64_t count = end->handle_count;
    struct player player = {
        .script = script,
        .checker = {objects, transfers, .rank = team->rank},
        .trusts_sends = team_all(team, !replaces),
        .poller = poller_create(),
        .slots = memory_new(count, sizeof *player.slots),
        .waited = memory_new(count, sizeof(MPI_Request)),
        .messages = memory_new(count, sizeof(MPI_Message)),
        .slot_count = count,
    };
    return player;
}

void player_free(struct player *player)
{
    accesses_free(&player->accesses);
    poller_free(&player->poller);
    free(player->slots);
    free(player->waited);
    free(player->messages);
}

static void make_call(struct player *player, const struct step *step, enum trace_form form,
                      MPI_Request *request)
{
    struct arguments arguments = {step,
                                  &player->checker.objects->all[step->group],
                                  player->checker.sizes,
                                  form,
                                  request,
                                  .messages = player->messages};
    if (step->call->op <= TRACE_MRECV) {
        calls_message(&arguments);
    } else if (step->call->op < TRACE_PUT) {
        calls_collective(&arguments);
    } else if (step->call->op < TRACE_FENCE) {
        arguments.displacement = player->checks_all ? accesses_begin(&player->accesses, step)
                                                    : step->transfer->displacement;
        calls_one_sided(&arguments);
    } else {
        calls_epoch(&arguments);
        if (player->checks_all)
            accesses_synchronise(&player->accesses, step);
    }
}

static void check(struct player *player, const struct step *step)
{
    if (step && !player->wrong && !check_after(&player->checker, step))
        player->wrong = step;
}

static void completed(struct player *player, struct slot *slot)
{
    const struct step *step = slot->posted;
    slot->active = MPI_REQUEST_NULL;
    slot->posted = NULL;
    if (step && player->checks_all && step->call->form != TRACE_BLOCKING)
        accesses_complete(&player->accesses, step);
    if (!step || !step->transfer || step->call->op >= TRACE_PUT ||
        step->transfer->received[SIZES_RECORDED].bytes == 0)
        return;
    bool is_message = step->call->op <= TRACE_MRECV;
    if (player->checks_all)
        check(player, step);
    else if (!(step->call->flags & TRACE_IN_PLACE) && step->call->op != TRACE_PROBE &&
             step->call->op != TRACE_MPROBE)
        slot->last = is_message && !player->trusts_sends ? NULL : step;
}

static struct slot *occupy_slot(struct player *player, const struct step *step)
{
    int64_t number = step->call->request;
    player->posted_end = MAX(player->posted_end, number + 1);
    player->slots[number].posted = step;
    return &player->slots[number];
}

static void post(struct player *player, const struct step *step)
{
    struct slot *slot = occupy_slot(player, step);
    if (player->checks_all && step->transfer)
        check_before(&player->checker, step);
    if (step->call->form == TRACE_BLOCKING) {
        make_call(player, step, TRACE_BLOCKING, NULL);
        completed(player, slot);
    } else if (step->verb == VERB_START && calls_can_persist(step->call)) {
        MPI_Start(&slot->persistent);
        slot->active = slot->persistent;
    } else {
        make_call(player, step, TRACE_NONBLOCKING, &slot->active);
    }
}

static void wait_for(struct player *player, const struct trace_call *call)
{
    int count = (int)(call->length / TRACE_COMPLETION_WORDS);
    const struct trace_completion *done = (const struct trace_completion *)call->list;
    for (int index = 0; index < count; index++)
        player->waited[index] = player->slots[done[index].request].active;
    /* volatile: GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small. */
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
    if (count == 1)
        MPI_Wait(player->waited, MPI_STATUS_IGNORE);
    else
        MPI_Waitall(count, player->waited, ignore);
    for (int index = 0; index < count; index++)
        completed(player, &player->slots[done[index].request]);
}

static void free_request(struct slot *slot)
{
    if (slot->active != MPI_REQUEST_NULL && slot->active != slot->persistent)
        MPI_Request_free(&slot->active);
    if (slot->persistent != MPI_REQUEST_NULL)
        MPI_Request_free(&slot->persistent);
    slot->active = MPI_REQUEST_NULL;
    slot->posted = NULL;
}

static void use_request(struct slot *slot, const struct trace_call *call)
{
    int found = false;
    if (call->op == TRACE_REQUEST_FREE)
        free_request(slot);
    /* A cancel that came too late must not work this time. */
    if (call->op == TRACE_CANCEL && slot->posted && slot->posted->verb == VERB_CANCELLED)
        MPI_Cancel(&slot->active);
    while (call->op == TRACE_PEEK && !found)
        MPI_Request_get_status(slot->active, &found, MPI_STATUS_IGNORE);
#ifdef MPI4_HAS_PARTITIONED
    for (int64_t at = 0; call->op == TRACE_PREADY && at < call->length; at += 2)
        MPI_Pready_range((int)call->list[at], (int)call->list[at + 1], slot->active);
    while (call->op == TRACE_PARRIVED && slot->posted && !found)
        MPI_Parrived(slot->active, (int)call->number, &found);
#endif
}

void player_step(struct player *player, const struct step *step)
{
    const struct trace_call *call = step->call;
    struct slot *slot = &player->slots[call->request];
    player->polled = 0;
    if (step->verb == VERB_SKIP || call->op == TRACE_START)
        return;
    if (step->verb == VERB_INIT) {
        if (calls_can_persist(call))
            make_call(player, step, TRACE_PERSISTENT, &slot->persistent);
    } else if (step->verb == VERB_CANCELLED) {
        occupy_slot(player, step);
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, player->poller.comm, &slot->active);
        /* The program's own cancel may lie before the first cut. */
        if (step < player->script->steps + player->script->untimed_count) {
            MPI_Cancel(&slot->active);
            slot->posted = NULL;
        }
    } else if (call->op == TRACE_WAIT) {
        wait_for(player, call);
    } else if (call->op >= TRACE_PEEK && call->op <= TRACE_PARRIVED) {
        use_request(slot, call);
    } else if (call->op >= TRACE_SEND) {
        post(player, step);
    } else if (call->op == TRACE_POLL) {
        for (int64_t poll = 0; poll <= step->repeats; poll++)
            poller_poll(&player->poller);
    } else if (script_meets(step)) {
        MPI_Barrier(player->checker.objects->all[step->group].comm);
    }
}

bool player_poll(void *state)
{
    struct player *player = state;
    if (player->checker.objects->has_windows) {
        poller_poll(&player->poller);
        return false;
    }
    /* A program that once had many requests must not pay for their slots in every poll. */
    while (player->posted_end > 0 && !player->slots[player->posted_end - 1].posted)
        player->posted_end--;
    for (int done = true; player->polled < player->posted_end; player->polled++) {
        if (player->slots[player->polled].posted)
            MPI_Request_get_status(player->slots[player->polled].active, &done, MPI_STATUS_IGNORE);
        if (!done)
            return false;
    }
    return true;
}

void player_begin(struct player *player, enum sizes sizes, uint32_t iteration, bool checks_all)
{
    player->checker.sizes = sizes;
    player->checker.iteration = iteration;
    player->checks_all = checks_all;
    player->wrong = NULL;
    for (int64_t index = 0; index < player->slot_count; index++)
        player->slots[index] = (struct slot){MPI_REQUEST_NULL, .persistent = MPI_REQUEST_NULL};
    check_prepare(&player->checker);
    player->accesses.checker = &player->checker;
    accesses_prepare(&player->accesses);
    objects_open_epochs(player->checker.objects, player->script->first_epochs);
    for (int64_t index = 0; index < player->script->untimed_count; index++)
        player_step(player, &player->script->steps[index]);
}

void player_drain(struct player *player)
{
    for (struct slot *slot = player->slots; slot < player->slots + player->slot_count; slot++) {
        if (slot->active == MPI_REQUEST_NULL)
            continue;
        MPI_Wait(&slot->active, MPI_STATUS_IGNORE);
        completed(player, slot);
    }
}

bool player_end(struct player *player)
{
    objects_close_epochs(player->checker.objects, player->script->last_epochs);
    for (struct slot *slot = player->slots; slot < player->slots + player->slot_count; slot++) {
        check(player, slot->last);
        free_request(slot);
    }
    accesses_finish(&player->accesses, player->script, player->checks_all);
    player->wrong = player->wrong ? player->wrong : player->accesses.wrong;
    return !player->wrong;
}
