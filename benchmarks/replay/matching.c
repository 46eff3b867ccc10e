#include "replay/matching.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "replay/cursor.h"

/* A message that was sent, or a receive. */
struct envelope {
    uint64_t group;
    int64_t source, tag, bytes;
    int origin, destination; /* as ranks of the team */
    int64_t event;           /* that posted it */
    double order;            /* when a message was sent; a receive's event */
    int64_t serial;          /* breaks ties */
    bool is_unmatched;
};

struct envelopes {
    struct envelope *all;
    int64_t count;
};

struct collector {
    const struct cursor *cursor;
    struct envelopes sent, receives;
};

/* The messages of one group, source and tag, which cannot overtake each other. */
struct channel {
    uint64_t key;
    int64_t spare; /* those that no matched receive needs */
};

static void collect(void *observer, const struct passage *passage)
{
    struct collector *collector = observer;
    const struct cursor *cursor = collector->cursor;
    struct envelopes *list = passage->is_sent ? &collector->sent : &collector->receives;
    struct envelope envelope = {passage->group->identity,
                                passage->peer,
                                passage->tag,
                                passage->bytes,
                                .event = passage->event,
                                .order = (double)passage->event,
                                .serial = list->count,
                                .is_unmatched = passage->is_unmatched};
    if (passage->is_sent) {
        envelope.source = passage->group->comm.rank;
        envelope.origin = cursor->trace->header.rank;
        envelope.destination = group_peer(passage->group, passage->peer);
        envelope.order = cursor->now_us + cursor->trace->events[passage->event].gap_us;
    }
    MEMORY_APPEND(list->all, list->count, envelope);
}

static int by_order(const void *left, const void *right)
{
    const struct envelope *a = left, *b = right;
    if (a->destination != b->destination)
        return a->destination < b->destination ? -1 : 1;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void sort(struct envelopes *list)
{
    if (list->count > 0)
        qsort(list->all, list->count, sizeof *list->all, by_order);
}

/* Returns all that was sent to this rank, the earliest first. */
static struct envelopes deliver(struct envelopes *sent, const struct team *team)
{
    int size = team->size, *out = memory_new(4 * size, sizeof *out);
    int *in = out + size, *out_offsets = in + size, *in_offsets = out_offsets + size;
    sort(sent);
    for (int64_t index = 0; index < sent->count; index++)
        out[sent->all[index].destination]++;
    team_alltoall(team, out, sizeof *out, in);
    for (int rank = 1; rank < size; rank++) {
        out_offsets[rank] = out_offsets[rank - 1] + out[rank - 1];
        in_offsets[rank] = in_offsets[rank - 1] + in[rank - 1];
    }
    struct envelopes arrived = {.count = in_offsets[size - 1] + in[size - 1]};
    arrived.all = memory_new(arrived.count, sizeof *arrived.all);
    MPI_Datatype type;
    MPI_Type_contiguous(sizeof *arrived.all, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Alltoallv(sent->all, out, out_offsets, type, arrived.all, in, in_offsets, type,
                  team->control);
    MPI_Type_free(&type);
    free(out);
    sort(&arrived);
    return arrived;
}

static struct channel channel_of(const struct envelope *envelope)
{
    return (struct channel){
        random_mix(random_mix(envelope->group + envelope->source) + envelope->tag), 1};
}

static int by_key(const void *left, const void *right)
{
    const struct channel *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

struct matcher {
    struct envelopes arrived;
    int64_t first, *next; /* links the messages that are not yet taken */
    struct channel *channels;
    int64_t channel_count;
};

static struct channel *find_channel(const struct matcher *matcher, const struct envelope *envelope)
{
    struct channel wanted = channel_of(envelope);
    return bsearch(&wanted, matcher->channels, matcher->channel_count, sizeof wanted, by_key);
}

static struct matcher create_matcher(struct envelopes arrived, const struct envelopes *receives)
{
    struct matcher matcher = {arrived, .next = memory_new(arrived.count, sizeof *matcher.next),
                              .channels = memory_new(arrived.count, sizeof *matcher.channels)};
    struct channel *channels = matcher.channels;
    for (int64_t index = 0; index < arrived.count; index++) {
        matcher.next[index] = index + 1;
        channels[index] = channel_of(&arrived.all[index]);
    }
    qsort(channels, arrived.count, sizeof *channels, by_key);
    for (int64_t index = 0; index < arrived.count; index++)
        if (index > 0 && channels[index].key == channels[matcher.channel_count - 1].key)
            channels[matcher.channel_count - 1].spare++;
        else
            channels[matcher.channel_count++] = channels[index];
    for (int64_t index = 0; index < receives->count; index++) {
        struct channel *channel = find_channel(&matcher, &receives->all[index]);
        if (channel && !receives->all[index].is_unmatched)
            channel->spare--;
    }
    return matcher;
}

/* NULL if no message is left for the receive, or the next has the wrong size. */
static const struct envelope *take(struct matcher *matcher, const struct envelope *receive)
{
    for (int64_t *link = &matcher->first; *link < matcher->arrived.count;
         link = &matcher->next[*link]) {
        const struct envelope *message = &matcher->arrived.all[*link];
        if (message->group != receive->group ||
            (receive->source != TRACE_ANY && receive->source != message->source) ||
            (receive->tag != TRACE_ANY && receive->tag != message->tag))
            continue;
        struct channel *channel = find_channel(matcher, message);
        if (receive->is_unmatched && channel->spare <= 0)
            continue;
        channel->spare -= receive->is_unmatched;
        *link = matcher->next[*link];
        bool fits = receive->is_unmatched ? message->bytes <= receive->bytes
                                          : message->bytes == receive->bytes;
        return fits ? message : NULL;
    }
    return NULL;
}

/* Other events may share the call, so this one gets a copy. Neither has a list. */
static void change_call(struct trace *trace, int64_t event, struct trace_call call)
{
    call.length = 0;
    call.list = NULL;
    trace->events[event].call = (uint32_t)trace->call_count;
    MEMORY_APPEND(trace->calls, trace->call_count, call);
}

static void note_match(struct trace *trace, int64_t event, const struct envelope *message)
{
    struct trace_call call = *trace_call_at(trace, event);
    call.in.peer = message->source;
    call.in.tag = message->tag;
    call.in.bytes = message->bytes;
    change_call(trace, event, call);
}

/* The start of a persistent request is left as it is, and so is refused later. */
static void note_unreceived(struct trace *trace, int64_t event)
{
    struct trace_call call = *trace_call_at(trace, event);
    call.out = (struct trace_data){.peer = TRACE_NOBODY};
    if (call.op != TRACE_START && call.op != TRACE_PSEND)
        change_call(trace, event, call);
}

/* Returns the receive that found no message, or NULL. If there is none, the messages that are left
 * are added to `returned`, each addressed to its sender. */
static const struct envelope *match_receives(struct trace *trace, struct envelopes *receives,
                                             struct envelopes arrived, struct envelopes *returned)
{
    sort(receives);
    struct matcher matcher = create_matcher(arrived, receives);
    const struct envelope *failed = NULL;
    for (int64_t index = 0; index < receives->count && !failed; index++) {
        const struct envelope *receive = &receives->all[index], *message = take(&matcher, receive);
        if (!message)
            failed = receive;
        else if (receive->is_unmatched)
            note_match(trace, receive->event, message);
    }
    for (int64_t left = matcher.first; left < arrived.count && !failed; left = matcher.next[left]) {
        arrived.all[left].destination = arrived.all[left].origin;
        MEMORY_APPEND(returned->all, returned->count, arrived.all[left]);
    }
    free(matcher.next);
    free(matcher.channels);
    return failed;
}

static char *match(struct trace *trace, struct collector *collector, bool has_open_probes,
                   const struct team *team)
{
    struct envelopes arrived = deliver(&collector->sent, team), returned = {0};
    const struct envelope *failed = match_receives(trace, &collector->receives, arrived, &returned);
    /* A probe would wait for ever for a message that was left out. */
    returned.count = has_open_probes ? 0 : returned.count;
    struct envelopes unreceived = deliver(&returned, team);
    for (int64_t index = 0; index < unreceived.count; index++)
        note_unreceived(trace, unreceived.all[index].event);
    free(arrived.all);
    free(returned.all);
    free(unreceived.all);
    if (!failed)
        return NULL;
    char *name = trace_name_event(trace, failed->event);
    char *reason = memory_format("no message that was sent fits rank %d's %s", team->rank, name);
    free(name);
    return reason;
}

char *matching_fill(struct trace *trace, const struct team *team)
{
    struct cursor *cursor = cursor_create(trace);
    struct collector collector = {.cursor = cursor};
    cursor->tallies.observe = collect;
    cursor->tallies.observer = &collector;
    char *reason = cursor_walk(cursor);
    bool has_open_probes = cursor->tallies.probe_count > 0;
    cursor_free(cursor);
    if (team_all(team, !reason))
        reason = match(trace, &collector, has_open_probes, team);
    free(collector.sent.all);
    free(collector.receives.all);
    return reason;
}
