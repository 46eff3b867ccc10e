#include "replay/tallies.h"

#include <stdlib.h>

#include "base/memory.h"

/* Tallied in place of tags, which are not negative. */
enum { TAG_COLLECTIVE = -10, TAG_POST = -11, TAG_COMPLETE = -12 };

struct tallies tallies_create(int ranks)
{
    return (struct tallies){.sent = memory_new(ranks, sizeof(struct tally)),
                            .received = memory_new(ranks, sizeof(struct tally))};
}

void tallies_free(struct tallies *tallies)
{
    free(tallies->sent);
    free(tallies->received);
    free(tallies->probes);
}

static void count(struct tally *tally, const struct group *group, int64_t tag, int64_t bytes,
                  int sign)
{
    tally->count += sign;
    tally->digest += sign * group_mix(group_mix(group->identity, tag), bytes);
}

void tallies_collective(struct tallies *tallies, const struct group *group,
                        const struct trace_call *call)
{
    const int64_t *members = group->parts.values[TRACE_MEMBERS];
    const int rank = group->comm.rank, size = group->comm.size;
    /* The two sides of an intercommunicator name the root differently. */
    int64_t root = group->comm.remote_size ? 0 : call->out.peer;
    int64_t kind = (root * TRACE_OPS + call->op) * TRACE_FORMS + call->form;
    count(&tallies->sent[members[(rank + 1) % size]], group, TAG_COLLECTIVE, kind, 1);
    count(&tallies->received[members[(rank + size - 1) % size]], group, TAG_COLLECTIVE, kind, 1);
    if (group->comm.remote_size && rank == 0) {
        count(&tallies->sent[group_peer(group, 0)], group, TAG_COLLECTIVE, kind, 1);
        count(&tallies->received[group_peer(group, 0)], group, TAG_COLLECTIVE, kind, 1);
    }
}

static int64_t probe_key(const struct group *group, int64_t peer, int64_t tag)
{
    return (int64_t)group_mix(group_mix(group->identity, peer), tag);
}

static int64_t find_probe(const struct tallies *tallies, int64_t key)
{
    int64_t index = 0;
    while (index < tallies->probe_count && tallies->probes[index] != key)
        index++;
    return index;
}

void tallies_send(struct tallies *tallies, const struct group *group, int64_t event,
                  const struct trace_data *data, int sign)
{
    if (data->peer == TRACE_NOBODY)
        return;
    count(&tallies->sent[group_peer(group, data->peer)], group, data->tag, data->bytes, sign);
    if (tallies->observe && sign > 0)
        tallies->observe(tallies->observer, &(struct passage){group, event, data->peer, data->tag,
                                                              data->bytes, .is_sent = true});
}

bool tallies_receive(struct tallies *tallies, const struct passage *message)
{
    const struct group *group = message->group;
    if (message->peer == TRACE_NOBODY)
        return true;
    if (tallies->observe)
        tallies->observe(tallies->observer, message);
    if (tallies->observe && message->is_unmatched)
        return true;
    if (!group_has_peer(group, message->peer, 0) || message->tag < 0 || message->bytes < 0)
        return false;
    count(&tallies->received[group_peer(group, message->peer)], group, message->tag, message->bytes,
          1);
    if (tallies->probe_count == 0)
        return true;
    int64_t probe = find_probe(tallies, probe_key(group, message->peer, message->tag));
    if (probe < tallies->probe_count)
        tallies->probes[probe] = tallies->probes[--tallies->probe_count];
    return true;
}

void tallies_probe(struct tallies *tallies, const struct group *group,
                   const struct trace_data *data)
{
    int64_t key = probe_key(group, data->peer, data->tag);
    if (data->peer != TRACE_NOBODY && find_probe(tallies, key) == tallies->probe_count)
        MEMORY_APPEND(tallies->probes, tallies->probe_count, key);
}

/* A post is a message to each origin, and a completion is one to each target. */
static void count_epoch(struct tally *by_rank, const struct group *group,
                        const struct trace_call *epoch, int tag)
{
    for (int64_t index = 0; index < epoch->length; index++)
        count(&by_rank[group_peer(group, epoch->list[index])], group, tag, 0, 1);
}

void tallies_epoch(struct tallies *tallies, const struct group *before,
                   const struct trace_call *call)
{
    if (call->op == TRACE_FENCE)
        tallies_collective(tallies, before, call);
    else if (call->op == TRACE_WIN_POST)
        count_epoch(tallies->sent, before, call, TAG_POST);
    else if (call->op == TRACE_WIN_START)
        count_epoch(tallies->received, before, call, TAG_POST);
    else if (call->op == TRACE_WIN_COMPLETE)
        count_epoch(tallies->sent, before, before->access, TAG_COMPLETE);
    else if (call->op == TRACE_WIN_WAIT)
        count_epoch(tallies->received, before, before->exposure, TAG_COMPLETE);
}
