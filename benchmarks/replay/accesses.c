#include "replay/accesses.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SPOILED_BYTE = OBJECTS_WINDOW_BYTE ^ 0xff };

void accesses_free(struct accesses *accesses)
{
    free(accesses->open.steps);
    free(accesses->complete.steps);
}

static void append(struct step_list *list, const struct step *step)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    MEMORY_APPEND(list->steps, list->count, step);
}

static void expect(struct accesses *accesses, const struct step *step, bool is_right)
{
    if (!is_right && !accesses->wrong)
        accesses->wrong = step;
}

static bool reaches_a_rank(const struct step *step)
{
    return trace_is_one_sided(step->call->op) && step->call->in.peer != TRACE_NOBODY;
}

static struct layout at_target(const struct accesses *accesses, const struct transfer *transfer)
{
    /* These two calls move one element, whatever the program's type was. */
    bool is_single = transfer->step->call->op >= TRACE_FETCH_AND_OP;
    return is_single ? (struct layout){.bytes = transfer->element_bytes}
                     : transfer->received[accesses->checker->sizes];
}

static struct layout fetched(const struct accesses *accesses, const struct transfer *transfer)
{
    int64_t op = transfer->step->call->op;
    if (op == TRACE_GET)
        return transfer->sent[accesses->checker->sizes];
    return (struct layout){.bytes =
                               op > TRACE_ACCUMULATE ? at_target(accesses, transfer).bytes : 0};
}

static void check_fetched(struct accesses *accesses, const struct step *step)
{
    char *data = step->transfer->in;
    struct layout layout = fetched(accesses, step->transfer);
    if (!transfers_writes_window(step->call)) {
        expect(accesses, step, check_holds(data, &layout, OBJECTS_WINDOW_BYTE));
        return;
    }
    /* An update fetches zeros, unless another came first. */
    for (int64_t index = 0; index < layout.bytes; index++)
        expect(accesses, step, data[index] == 0 || data[index] == OBJECTS_WINDOW_BYTE);
}

static void fill_origin(const struct accesses *accesses, const struct step *step, uint8_t byte)
{
    if (transfers_writes_window(step->call))
        check_fill(step->transfer->out, &step->transfer->sent[accesses->checker->sizes], byte);
}

void accesses_prepare(struct accesses *accesses)
{
    const struct buffer_set *buffers = &accesses->checker->transfers->buffers;
    accesses->wrong = NULL;
    accesses->open.count = accesses->complete.count = accesses->in_flight = 0;
    buffers_fill(buffers, SPACE_PUT, OBJECTS_WINDOW_BYTE);
    buffers_fill(buffers, SPACE_GOT, SPOILED_BYTE);
    buffers_fill(buffers, SPACE_FETCHED, SPOILED_BYTE);
}

MPI_Aint accesses_begin(struct accesses *accesses, const struct step *step)
{
    if (!reaches_a_rank(step))
        return 0;
    fill_origin(accesses, step, OBJECTS_WINDOW_BYTE);
    accesses->in_flight++;
    if (step->call->form == TRACE_BLOCKING)
        append(&accesses->open, step);
    if (step->place < 0)
        return step->transfer->displacement;
    const struct object *object = &accesses->checker->objects->all[step->group];
    return objects_places_displacement(object, step->call->in.peer) + step->place;
}

void accesses_complete(struct accesses *accesses, const struct step *step)
{
    if (!reaches_a_rank(step))
        return;
    check_fetched(accesses, step);
    append(&accesses->complete, step);
    if (--accesses->in_flight > 0)
        return;
    while (accesses->complete.count > 0) {
        step = accesses->complete.steps[--accesses->complete.count];
        struct layout layout = fetched(accesses, step->transfer);
        check_fill(step->transfer->in, &layout, SPOILED_BYTE);
        fill_origin(accesses, step, SPOILED_BYTE);
    }
}

void accesses_synchronise(struct accesses *accesses, const struct step *step)
{
    const int64_t op = step->call->op;
    bool is_single = op == TRACE_UNLOCK || op == TRACE_FLUSH || op == TRACE_FLUSH_LOCAL;
    if (!is_single && op != TRACE_FENCE && op != TRACE_WIN_COMPLETE && op != TRACE_UNLOCK_ALL &&
        op != TRACE_FLUSH_ALL && op != TRACE_FLUSH_LOCAL_ALL)
        return;
    struct step_list *open = &accesses->open;
    int64_t kept = 0;
    for (int64_t index = 0; index < open->count; index++) {
        const struct step *access = open->steps[index];
        if (access->group == step->group &&
            (!is_single || access->call->in.peer == step->call->in.peer))
            accesses_complete(accesses, access);
        else
            open->steps[kept++] = access;
    }
    open->count = kept;
}

/* To be freed. */
static char *read_back(const struct object *object, int peer, MPI_Aint displacement, int64_t bytes)
{
    const int64_t piece_bytes = 1024 * MIB;
    char *copy = memory_new(bytes, 1);
    MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, object->window);
    for (int64_t done = 0; done < bytes; done += piece_bytes) {
        int count = (int)MIN(bytes - done, piece_bytes);
        MPI_Get(copy + done, count, MPI_BYTE, peer, displacement + done, count, MPI_BYTE,
                object->window);
    }
    MPI_Win_unlock(peer, object->window);
    return copy;
}

static void check_landed(struct accesses *accesses, const struct step *step, char *copy)
{
    struct layout layout = at_target(accesses, step->transfer);
    expect(accesses, step, check_holds(copy, &layout, OBJECTS_WINDOW_BYTE));
}

/* The writes that had a place of their own in one window. */
static void check_places(struct accesses *accesses, const struct script *script, int group)
{
    const struct object *object = &accesses->checker->objects->all[group];
    char **copies = memory_new(object->group->peers, sizeof *copies);
    for (const struct step *step = script->steps; step < script->steps + script->step_count;
         step++) {
        if (step->group != group || !reaches_a_rank(step) || step->place < 0)
            continue;
        int peer = (int)step->call->in.peer;
        if (!copies[peer])
            copies[peer] = read_back(object, peer, objects_places_displacement(object, peer),
                                     object->place_bytes[peer]);
        check_landed(accesses, step, copies[peer] + step->place);
    }
    for (int peer = 0; peer < object->group->peers; peer++)
        free(copies[peer]);
    free(copies);
}

void accesses_finish(struct accesses *accesses, const struct script *script, bool checks_all)
{
    const struct objects *objects = accesses->checker->objects;
    const struct transfers *transfers = accesses->checker->transfers;
    for (int64_t index = 0; index < accesses->open.count; index++)
        check_fetched(accesses, accesses->open.steps[index]);
    for (int group = 0; checks_all && group < objects->count; group++)
        if (objects->all[group].group->is_window)
            check_places(accesses, script, group);
    for (int64_t index = 0; index < transfers->count; index++) {
        const struct transfer *transfer = transfers->all[index];
        const struct step *step = transfer->step;
        if (!checks_all && reaches_a_rank(step))
            check_fetched(accesses, step);
        if (checks_all && transfer->lacks_place) {
            char *copy = read_back(&objects->all[step->group], (int)step->call->in.peer,
                                   transfer->displacement, transfer->target_bytes);
            check_landed(accesses, step, copy);
            free(copy);
        }
    }
}
