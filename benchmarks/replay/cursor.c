#include "replay/cursor.h"

#include <stdlib.h>

#include "base/memory.h"

static bool count_own_receive(struct cursor *cursor, const struct group *group,
                              const struct trace_call *call)
{
    return tallies_receive(&cursor->tallies,
                           &(struct passage){group, cursor->next, call->in.peer, call->in.tag,
                                             call->in.bytes,
                                             .is_unmatched = cursor_lacks_match(call)});
}

/* Returns its index. Neighbours in a graph are each rank's own, so such a group is never reused. */
static int add_group(struct cursor *cursor, struct group group)
{
    bool is_graph = !group.is_window && group.creation && group.creation->number == TRACE_GRAPH;
    int instances = 0;
    for (int index = 0; index < cursor->group_count; index++) {
        struct group *other = &cursor->groups[index];
        if (other->kind != group.kind)
            continue;
        if (!other->is_live && !is_graph) {
            other->is_live = true;
            return index;
        }
        instances++;
    }
    group.identity = group_mix(group.kind, instances);
    group.is_live = true;
    group.flushes = flushes_create(group.is_window ? group.peers : 0);
    MEMORY_APPEND(cursor->groups, cursor->group_count, group);
    return cursor->group_count - 1;
}

static bool create_group(struct cursor *cursor, const struct trace_call *call)
{
    struct group group;
    if (!group_parse(&group, call, &cursor->trace->header))
        return false;
    cursor->group = add_group(cursor, group);
    (group.is_window ? cursor->windows : cursor->comms)[call->object] = cursor->group + 1;
    tallies_collective(&cursor->tallies, &cursor->groups[cursor->group], call);
    return true;
}

static bool is_two_way(const struct trace_call *call)
{
    return call->op == TRACE_SENDRECV || call->op == TRACE_PSEND || call->op == TRACE_PRECV;
}

/* Counts what a call sends when it is made, or a persistent request when it is started. */
static bool begin_transfer(struct cursor *cursor, const struct group *group,
                           const struct trace_call *call)
{
    if (trace_shape_of(call->op))
        tallies_collective(&cursor->tallies, group, call);
    if (trace_sends(call->op))
        tallies_send(&cursor->tallies, group, cursor->next, &call->out, 1);
    bool is_matched = call->op == TRACE_SENDRECV || call->op == TRACE_PRECV ||
                      (call->op == TRACE_RECV && call->form == TRACE_BLOCKING);
    return !is_matched || count_own_receive(cursor, group, call);
}

static void set_active(struct cursor *cursor, struct request *request, bool is_active)
{
    const int64_t op = request->call->op;
    if (is_two_way(request->call) || trace_shape_of(op) || trace_is_one_sided(op))
        cursor->unfinished += is_active - request->is_active;
    request->is_active = is_active;
    request->started_at = cursor->next;
}

static bool step_message(struct cursor *cursor, const struct group *group,
                         const struct trace_call *call)
{
    bool is_probe = call->op == TRACE_MPROBE;
    if (call->number <= 0 || call->number >= cursor->handle_count ||
        cursor->messages[call->number] == is_probe)
        return false;
    cursor->messages[call->number] = is_probe;
    cursor->unfinished += is_probe ? 1 : -1;
    return !is_probe || count_own_receive(cursor, group, call);
}

static bool step_transfer(struct cursor *cursor, struct group *group, const struct trace_call *call)
{
    bool is_partitioned = call->op == TRACE_PSEND || call->op == TRACE_PRECV;
    bool may_persist = trace_shape_of(call->op) || call->op <= TRACE_RECV || is_partitioned;
    if ((trace_shape_of(call->op) && !group_fits_collective(group, call)) ||
        (call->form == TRACE_PERSISTENT ? !may_persist : is_partitioned) ||
        (is_partitioned && (call->number <= 0 || call->number > INT32_MAX)) ||
        (call->op == TRACE_MRECV && !step_message(cursor, group, call)) ||
        (call->form == TRACE_BLOCKING) != (call->request == 0))
        return false;
    if (trace_is_one_sided(call->op))
        group_note_access(group, call);

    if (call->request) {
        struct request *request = &cursor->requests[call->request];
        if (request->call)
            return false;
        *request = (struct request){call, cursor->group, .created_at = cursor->next};
        set_active(cursor, request, call->form == TRACE_NONBLOCKING);
    }
    /* These kinds of persistent request are matched when they are made, as well as at each start.
     */
    if (call->form == TRACE_PERSISTENT && !is_partitioned && !trace_shape_of(call->op))
        return true;
    return begin_transfer(cursor, group, call);
}

static struct request *request_at(const struct cursor *cursor, int64_t number)
{
    bool exists = number > 0 && number < cursor->handle_count && cursor->requests[number].call;
    return exists ? &cursor->requests[number] : NULL;
}

static bool step_start(struct cursor *cursor, const struct trace_call *call)
{
    for (int64_t index = 0; index < call->length; index++) {
        struct request *request = request_at(cursor, call->list[index]);
        if (!request || request->call->form != TRACE_PERSISTENT || request->is_active ||
            !begin_transfer(cursor, &cursor->groups[request->group], request->call))
            return false;
        set_active(cursor, request, true);
    }
    return true;
}

static bool step_wait(struct cursor *cursor, const struct trace_call *call)
{
    const struct trace_completion *done = (const struct trace_completion *)call->list;
    for (int64_t index = 0; index < call->length / TRACE_COMPLETION_WORDS; index++, done++) {
        struct request *request = request_at(cursor, done->request);
        if (!request || !request->is_active)
            return false;
        const struct trace_call *post = request->call;
        const struct group *group = &cursor->groups[request->group];
        if (done->source == TRACE_CANCELLED) {
            if (post->op > TRACE_RECV)
                return false;
            if (trace_sends(post->op))
                tallies_send(&cursor->tallies, group, cursor->next, &post->out, -1);
        } else if (post->op == TRACE_RECV && post->in.peer != TRACE_NOBODY &&
                   (done->bytes > post->in.bytes ||
                    !tallies_receive(&cursor->tallies,
                                     &(struct passage){group, request->started_at, done->source,
                                                       done->tag, .bytes = done->bytes}))) {
            return false;
        }
        set_active(cursor, request, false);
        if (post->form != TRACE_PERSISTENT)
            request->call = NULL;
    }
    return call->length % TRACE_COMPLETION_WORDS == 0;
}

static bool step_request(struct cursor *cursor, const struct trace_call *call)
{
    struct request *request = request_at(cursor, call->request);
    if (request && call->op == TRACE_REQUEST_FREE) {
        set_active(cursor, request, false);
        request->call = NULL;
    }
    return request && call->length % 2 == 0;
}

static bool step_epoch(struct cursor *cursor, struct group *group, const struct trace_call *call)
{
    const struct group before = *group;
    if (!group_note_epoch(group, call))
        return false;
    tallies_epoch(&cursor->tallies, &before, call);
    return true;
}

static bool step_on_group(struct cursor *cursor, const struct trace_call *call)
{
    bool is_window = call->op >= TRACE_PUT || call->op == TRACE_WIN_FREE;
    int *slot = &(is_window ? cursor->windows : cursor->comms)[call->object];
    if (!*slot)
        return false;
    struct group *group = &cursor->groups[cursor->group = *slot - 1];
    bool may_be_any = call->op == TRACE_RECV || cursor_lacks_match(call);
    if (!group_has_peer(group, call->out.peer, TRACE_NOBODY) ||
        !group_has_peer(group, call->in.peer, may_be_any ? TRACE_ANY : TRACE_NOBODY))
        return false;

    if (call->op == TRACE_COMM_FREE || call->op == TRACE_WIN_FREE) {
        if (is_window)
            tallies_collective(&cursor->tallies, group, call);
        group->is_live = group->is_fenced = false;
        *slot = 0;
        return true;
    }
    if (call->op == TRACE_PROBE) {
        tallies_probe(&cursor->tallies, group, &call->in);
        return true;
    }
    if (call->op == TRACE_MPROBE)
        return step_message(cursor, group, call);
    return call->op >= TRACE_FENCE ? step_epoch(cursor, group, call)
                                   : step_transfer(cursor, group, call);
}

static bool step(struct cursor *cursor, const struct trace_call *call)
{
    if (call->op <= TRACE_POLL)
        return true;
    if (call->op == TRACE_COMM_CREATE || call->op == TRACE_WIN_CREATE)
        return create_group(cursor, call);
    if (call->op == TRACE_START)
        return step_start(cursor, call);
    if (call->op == TRACE_WAIT)
        return step_wait(cursor, call);
    if (call->op >= TRACE_PEEK && call->op <= TRACE_PARRIVED)
        return step_request(cursor, call);
    return step_on_group(cursor, call);
}

bool cursor_step(struct cursor *cursor)
{
    const struct trace_event *event = &cursor->trace->events[cursor->next];
    cursor->group = -1;
    if (!step(cursor, &cursor->trace->calls[event->call]))
        return false;
    cursor->now_us += (double)event->gap_us + event->time_us;
    cursor->next++;
    return true;
}

char *cursor_walk(struct cursor *cursor)
{
    while (cursor->next < cursor->trace->event_count && cursor_step(cursor))
        continue;
    if (cursor->next == cursor->trace->event_count)
        return NULL;
    char *name = trace_name_event(cursor->trace, cursor->next);
    char *message = memory_format("rank %d's %s, does not follow from the calls before it",
                                  cursor->trace->header.rank, name);
    free(name);
    return message;
}

bool cursor_can_cut(const struct cursor *cursor)
{
    if (cursor->unfinished || cursor->tallies.probe_count)
        return false;
    for (int index = 0; index < cursor->group_count; index++)
        if (!group_can_cut(&cursor->groups[index]))
            return false;
    return true;
}

static int add_predefined(struct cursor *cursor, int number, int first, int size)
{
    return 1 + add_group(cursor, (struct group){.kind = number,
                                                .parts = {{cursor->world + first}, {size}},
                                                .comm = {.rank = cursor->trace->header.rank - first,
                                                         .size = size},
                                                .peers = size});
}

struct cursor *cursor_create(const struct trace *trace)
{
    int64_t largest = TRACE_SELF;
    for (int64_t index = 0; index < trace->call_count; index++) {
        const struct trace_call *call = &trace->calls[index];
        largest = MAX(largest, MAX(call->object, call->request));
        if (call->op == TRACE_MPROBE)
            largest = MAX(largest, MIN(call->number, TRACE_HANDLES_MAX));
    }
    int ranks = trace->header.ranks;
    struct cursor *cursor = memory_new(1, sizeof *cursor);
    *cursor = (struct cursor){
        .trace = trace,
        .handle_count = largest + 1,
        .requests = memory_new(largest + 1, sizeof *cursor->requests),
        .comms = memory_new(largest + 1, sizeof *cursor->comms),
        .windows = memory_new(largest + 1, sizeof *cursor->windows),
        .messages = memory_new(largest + 1, sizeof *cursor->messages),
        .tallies = tallies_create(ranks),
        .world = memory_new(ranks, sizeof *cursor->world),
    };
    for (int rank = 0; rank < ranks; rank++)
        cursor->world[rank] = rank;
    cursor->comms[TRACE_WORLD] = add_predefined(cursor, TRACE_WORLD, 0, ranks);
    cursor->comms[TRACE_SELF] = add_predefined(cursor, TRACE_SELF, trace->header.rank, 1);
    return cursor;
}

void cursor_free(struct cursor *cursor)
{
    if (!cursor)
        return;
    for (int index = 0; index < cursor->group_count; index++)
        free(cursor->groups[index].flushes.needs);
    tallies_free(&cursor->tallies);
    void *blocks[] = {cursor->groups,   cursor->requests, cursor->comms, cursor->windows,
                      cursor->messages, cursor->world,    cursor};
    for (int index = 0; index < COUNT_OF(blocks); index++)
        free(blocks[index]);
}
