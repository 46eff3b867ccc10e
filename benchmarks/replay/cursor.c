#include "replay/cursor.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

/* Tallied in place of tags, which are not negative. */
enum { TAG_COLLECTIVE = -10, TAG_POST = -11, TAG_COMPLETE = -12 };

static uint64_t mix(uint64_t digest, int64_t value)
{
    return random_mix(digest + 0x9e3779b97f4a7c15U + (uint64_t)value);
}

static uint64_t digest_part(const struct trace_group *parts, enum trace_part part)
{
    uint64_t digest = 0;
    for (int index = 0; index < parts->counts[part]; index++)
        digest = mix(digest, parts->values[part][index]);
    return digest;
}

static bool are_ranks(const int64_t *values, int64_t count, int least, int ranks)
{
    for (int64_t index = 0; index < count; index++)
        if (values[index] < least || values[index] >= ranks)
            return false;
    return true;
}

int group_peer(const struct group *group, int64_t peer)
{
    bool is_inter = group->parts.counts[TRACE_REMOTE_MEMBERS] > 0;
    return (int)group->parts.values[is_inter ? TRACE_REMOTE_MEMBERS : TRACE_MEMBERS][peer];
}

static void count(struct tally *tally, const struct group *group, int64_t tag, int64_t bytes,
                  int sign)
{
    tally->count += sign;
    tally->digest += sign * mix(mix(group->identity, tag), bytes);
}

static void count_collective(struct cursor *cursor, const struct group *group,
                             const struct trace_call *call)
{
    const int64_t *members = group->parts.values[TRACE_MEMBERS];
    const int rank = group->comm.rank, size = group->comm.size;
    /* The two sides of an intercommunicator name the root differently. */
    int64_t root = group->comm.remote_size ? 0 : call->out.peer;
    int64_t kind = (root * TRACE_OPS + call->op) * TRACE_FORMS + call->form;
    count(&cursor->sent[members[(rank + 1) % size]], group, TAG_COLLECTIVE, kind, 1);
    count(&cursor->received[members[(rank + size - 1) % size]], group, TAG_COLLECTIVE, kind, 1);
    if (group->comm.remote_size && rank == 0) {
        count(&cursor->sent[group_peer(group, 0)], group, TAG_COLLECTIVE, kind, 1);
        count(&cursor->received[group_peer(group, 0)], group, TAG_COLLECTIVE, kind, 1);
    }
}

static int64_t probe_key(const struct group *group, int64_t peer, int64_t tag)
{
    return (int64_t)mix(mix(group->identity, peer), tag);
}

static int64_t find_probe(const struct cursor *cursor, int64_t key)
{
    int64_t index = 0;
    while (index < cursor->probe_count && cursor->probes[index] != key)
        index++;
    return index;
}

static void count_send(struct cursor *cursor, const struct group *group,
                       const struct trace_data *data, int sign)
{
    if (data->peer == TRACE_NOBODY)
        return;
    count(&cursor->sent[group_peer(group, data->peer)], group, data->tag, data->bytes, sign);
    if (cursor->observe && sign > 0)
        cursor->observe(cursor->observer,
                        &(struct passage){group, cursor->next, data->peer, data->tag, data->bytes,
                                          .is_sent = true});
}

static bool count_receive(struct cursor *cursor, const struct passage *message)
{
    const struct group *group = message->group;
    if (message->peer == TRACE_NOBODY)
        return true;
    if (cursor->observe)
        cursor->observe(cursor->observer, message);
    if (cursor->observe && message->is_unmatched)
        return true;
    if (!are_ranks(&message->peer, 1, 0, group->peers) || message->tag < 0 || message->bytes < 0)
        return false;
    count(&cursor->received[group_peer(group, message->peer)], group, message->tag, message->bytes,
          1);
    int64_t probe = find_probe(cursor, probe_key(group, message->peer, message->tag));
    if (probe < cursor->probe_count)
        cursor->probes[probe] = cursor->probes[--cursor->probe_count];
    return true;
}

static bool count_own_receive(struct cursor *cursor, const struct group *group,
                              const struct trace_call *call)
{
    return count_receive(cursor, &(struct passage){group, cursor->next, call->in.peer, call->in.tag,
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
    group.identity = mix(group.kind, instances);
    group.is_live = true;
    group.flushes = flushes_create(group.is_window ? group.peers : 0);
    MEMORY_APPEND(cursor->groups, cursor->group_count, group);
    return cursor->group_count - 1;
}

static bool create_group(struct cursor *cursor, const struct trace_call *call)
{
    const struct trace_header *header = &cursor->trace->header;
    struct group group = {
        .creation = call, .is_window = call->op == TRACE_WIN_CREATE, .comm.rank = -1};
    if (!trace_group_of(call, &group.parts) || call->object <= (group.is_window ? 0 : TRACE_SELF))
        return false;
    const int *counts = group.parts.counts;
    group.comm.size = counts[TRACE_MEMBERS];
    group.comm.remote_size = counts[TRACE_REMOTE_MEMBERS];
    group.comm.sources = counts[TRACE_SOURCES] + 2 * counts[TRACE_DIMENSIONS];
    group.comm.destinations = counts[TRACE_DESTINATIONS] + 2 * counts[TRACE_DIMENSIONS];
    group.peers = group.comm.remote_size ? group.comm.remote_size : group.comm.size;
    for (int rank = 0; rank < group.comm.size; rank++)
        if (group.parts.values[TRACE_MEMBERS][rank] == header->rank)
            group.comm.rank = rank;
    for (int part = 0; part < TRACE_PARTS; part++)
        if (part != TRACE_DIMENSIONS &&
            !are_ranks(group.parts.values[part], counts[part],
                       part < TRACE_DIMENSIONS ? 0 : TRACE_NOBODY,
                       part < TRACE_DIMENSIONS ? header->ranks : group.comm.size))
            return false;
    if (group.comm.rank < 0 || (group.is_window && group.comm.remote_size))
        return false;

    /* A sum, so that both sides of an intercommunicator get the same. */
    uint64_t members =
        digest_part(&group.parts, TRACE_MEMBERS) + digest_part(&group.parts, TRACE_REMOTE_MEMBERS);
    group.kind = mix(mix(members + digest_part(&group.parts, TRACE_DIMENSIONS) * 3, call->op),
                     group.is_window ? call->flags : call->number);
    cursor->group = add_group(cursor, group);
    (group.is_window ? cursor->windows : cursor->comms)[call->object] = cursor->group + 1;
    count_collective(cursor, &cursor->groups[cursor->group], call);
    return true;
}

static bool is_two_way(const struct trace_call *call)
{
    return call->op == TRACE_SENDRECV || call->op == TRACE_PSEND || call->op == TRACE_PRECV;
}

static bool sends(int64_t op)
{
    return (op >= TRACE_SEND && op <= TRACE_BSEND) || op == TRACE_SENDRECV || op == TRACE_PSEND;
}

/* Counts what a call sends when it is made, or a persistent request when it is started. */
static bool begin_transfer(struct cursor *cursor, const struct group *group,
                           const struct trace_call *call)
{
    if (trace_shape_of(call->op))
        count_collective(cursor, group, call);
    if (sends(call->op))
        count_send(cursor, group, &call->out, 1);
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

static bool is_valid_collective(const struct group *group, const struct trace_call *call)
{
    struct trace_exchange exchange = trace_exchange_of(call, &group->comm);
    int out = exchange.out.blocks == TRACE_LISTED_BLOCKS ? exchange.out.count : 0;
    int in = exchange.in.blocks == TRACE_LISTED_BLOCKS ? exchange.in.count : 0;
    for (int64_t index = 0; index < call->length; index++)
        if (call->list[index] < 0)
            return false;
    return call->number == out && call->length == out + in &&
           (call->out.peer >= 0 || group->comm.remote_size);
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
    if ((trace_shape_of(call->op) && !is_valid_collective(group, call)) ||
        (call->form == TRACE_PERSISTENT ? !may_persist : is_partitioned) ||
        (is_partitioned && (call->number <= 0 || call->number > INT32_MAX)) ||
        (call->op == TRACE_MRECV && !step_message(cursor, group, call)) ||
        (call->form == TRACE_BLOCKING) != (call->request == 0))
        return false;
    if (trace_is_one_sided(call->op) && group->lock_all)
        flushes_note_access(&group->flushes, call);
    else if (trace_is_one_sided(call->op) && !group->locks && !group->access)
        group->has_unfenced_calls = true;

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
            if (sends(post->op))
                count_send(cursor, group, &post->out, -1);
        } else if (post->op == TRACE_RECV && post->in.peer != TRACE_NOBODY &&
                   (done->bytes > post->in.bytes ||
                    !count_receive(cursor,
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

/* A post is a message to each origin, and a completion is one to each target. */
static bool count_epoch(const struct group *group, const struct trace_call *epoch,
                        struct tally *tallies, int tag)
{
    if (!epoch || !are_ranks(epoch->list, epoch->length, 0, group->comm.size))
        return false;
    for (int64_t index = 0; index < epoch->length; index++)
        count(&tallies[group_peer(group, epoch->list[index])], group, tag, 0, 1);
    return true;
}

static bool step_epoch(struct cursor *cursor, struct group *group, const struct trace_call *call)
{
    const struct trace_call *closed = NULL;
    if (call->op != TRACE_FENCE && call->op < TRACE_FLUSH_ALL)
        group->is_fenced = group->has_unfenced_calls = false;
    switch (call->op) {
    case TRACE_FENCE:
        group->is_fenced = !(call->flags & TRACE_NOSUCCEED);
        group->has_unfenced_calls = false;
        count_collective(cursor, group, call);
        return true;
    case TRACE_WIN_POST:
        return count_epoch(group, group->exposure = call, cursor->sent, TAG_POST);
    case TRACE_WIN_START:
        return count_epoch(group, group->access = call, cursor->received, TAG_POST);
    case TRACE_WIN_COMPLETE:
        closed = group->access;
        group->access = NULL;
        return count_epoch(group, closed, cursor->sent, TAG_COMPLETE);
    case TRACE_WIN_WAIT:
        closed = group->exposure;
        group->exposure = NULL;
        return count_epoch(group, closed, cursor->received, TAG_COMPLETE);
    case TRACE_LOCK:
    case TRACE_UNLOCK:
        group->locks += call->op == TRACE_LOCK ? 1 : -1;
        return group->locks >= 0;
    case TRACE_LOCK_ALL:
        group->lock_all = call;
        return true;
    case TRACE_UNLOCK_ALL:
        group->lock_all = NULL;
        flushes_note_flush(&group->flushes, call);
        return true;
    case TRACE_WIN_SYNC:
        return true;
    default:
        flushes_note_flush(&group->flushes, call);
        return true;
    }
}

static bool step_on_group(struct cursor *cursor, const struct trace_call *call)
{
    bool is_window = call->op >= TRACE_PUT || call->op == TRACE_WIN_FREE;
    int *slot = &(is_window ? cursor->windows : cursor->comms)[call->object];
    if (!*slot)
        return false;
    struct group *group = &cursor->groups[cursor->group = *slot - 1];
    bool may_be_any = call->op == TRACE_RECV || cursor_lacks_match(call);
    if (!are_ranks(&call->out.peer, 1, TRACE_NOBODY, group->peers) ||
        !are_ranks(&call->in.peer, 1, may_be_any ? TRACE_ANY : TRACE_NOBODY, group->peers))
        return false;

    if (call->op == TRACE_COMM_FREE || call->op == TRACE_WIN_FREE) {
        if (is_window)
            count_collective(cursor, group, call);
        group->is_live = group->is_fenced = false;
        *slot = 0;
        return true;
    }
    if (call->op == TRACE_PROBE) {
        int64_t key = probe_key(group, call->in.peer, call->in.tag);
        if (call->in.peer != TRACE_NOBODY && find_probe(cursor, key) == cursor->probe_count)
            MEMORY_APPEND(cursor->probes, cursor->probe_count, key);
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
    if (cursor->unfinished || cursor->probe_count)
        return false;
    for (int index = 0; index < cursor->group_count; index++) {
        const struct group *group = &cursor->groups[index];
        if (group->has_unfenced_calls || group->exposure || group->access || group->locks ||
            group->flushes.needy)
            return false;
    }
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
        .sent = memory_new(ranks, sizeof *cursor->sent),
        .received = memory_new(ranks, sizeof *cursor->received),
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
    void *blocks[] = {
        cursor->groups, cursor->requests, cursor->comms, cursor->windows, cursor->messages,
        cursor->sent,   cursor->received, cursor->world, cursor->probes,  cursor};
    for (int index = 0; index < COUNT_OF(blocks); index++)
        free(blocks[index]);
}
