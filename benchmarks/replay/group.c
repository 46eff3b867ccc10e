#include "replay/group.h"

static uint64_t digest_part(const struct trace_group *parts, enum trace_part part)
{
    uint64_t digest = 0;
    for (int index = 0; index < parts->counts[part]; index++)
        digest = group_mix(digest, parts->values[part][index]);
    return digest;
}

static bool are_ranks(const int64_t *values, int64_t count, int least, int ranks)
{
    for (int64_t index = 0; index < count; index++)
        if (values[index] < least || values[index] >= ranks)
            return false;
    return true;
}

bool group_parse(struct group *group, const struct trace_call *creation,
                 const struct trace_header *header)
{
    *group = (struct group){
        .creation = creation, .is_window = creation->op == TRACE_WIN_CREATE, .comm.rank = -1};
    if (!trace_group_of(creation, &group->parts) ||
        creation->object <= (group->is_window ? 0 : TRACE_SELF))
        return false;
    const int *counts = group->parts.counts;
    group->comm.size = counts[TRACE_MEMBERS];
    group->comm.remote_size = counts[TRACE_REMOTE_MEMBERS];
    group->comm.sources = counts[TRACE_SOURCES] + 2 * counts[TRACE_DIMENSIONS];
    group->comm.destinations = counts[TRACE_DESTINATIONS] + 2 * counts[TRACE_DIMENSIONS];
    group->peers = group->comm.remote_size ? group->comm.remote_size : group->comm.size;
    for (int rank = 0; rank < group->comm.size; rank++)
        if (group->parts.values[TRACE_MEMBERS][rank] == header->rank)
            group->comm.rank = rank;
    for (int part = 0; part < TRACE_PARTS; part++)
        if (part != TRACE_DIMENSIONS &&
            !are_ranks(group->parts.values[part], counts[part],
                       part < TRACE_DIMENSIONS ? 0 : TRACE_NOBODY,
                       part < TRACE_DIMENSIONS ? header->ranks : group->comm.size))
            return false;
    if (group->comm.rank < 0 || (group->is_window && group->comm.remote_size))
        return false;

    /* A sum, so that both sides of an intercommunicator get the same. */
    uint64_t members = digest_part(&group->parts, TRACE_MEMBERS) +
                       digest_part(&group->parts, TRACE_REMOTE_MEMBERS);
    group->kind = group_mix(
        group_mix(members + digest_part(&group->parts, TRACE_DIMENSIONS) * 3, creation->op),
        group->is_window ? creation->flags : creation->number);
    return true;
}

int group_peer(const struct group *group, int64_t peer)
{
    bool is_inter = group->parts.counts[TRACE_REMOTE_MEMBERS] > 0;
    return (int)group->parts.values[is_inter ? TRACE_REMOTE_MEMBERS : TRACE_MEMBERS][peer];
}

bool group_fits_collective(const struct group *group, const struct trace_call *call)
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

void group_note_access(struct group *group, const struct trace_call *call)
{
    if (group->lock_all)
        flushes_note_access(&group->flushes, call);
    else if (!group->locks && !group->access)
        group->has_unfenced_calls = true;
}

static bool open_epoch(const struct group *group, const struct trace_call **epoch,
                       const struct trace_call *call)
{
    *epoch = call;
    return are_ranks(call->list, call->length, 0, group->comm.size);
}

static bool close_epoch(const struct trace_call **epoch)
{
    bool was_open = *epoch;
    *epoch = NULL;
    return was_open;
}

bool group_note_epoch(struct group *group, const struct trace_call *call)
{
    if (call->op < TRACE_FLUSH_ALL)
        group->is_fenced = group->has_unfenced_calls = false;
    switch (call->op) {
    case TRACE_FENCE:
        group->is_fenced = !(call->flags & TRACE_NOSUCCEED);
        return true;
    case TRACE_WIN_POST:
        return open_epoch(group, &group->exposure, call);
    case TRACE_WIN_START:
        return open_epoch(group, &group->access, call);
    case TRACE_WIN_COMPLETE:
        return close_epoch(&group->access);
    case TRACE_WIN_WAIT:
        return close_epoch(&group->exposure);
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

bool group_can_cut(const struct group *group)
{
    return !group->has_unfenced_calls && !group->exposure && !group->access && !group->locks &&
           !group->flushes.needy;
}
