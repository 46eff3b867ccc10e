#include "replay/matching.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "replay/cursor.h"

/* A message that was sent, or a receive. */
struct envelope {
    uint64_t group;
    int64_t source, tag, bytes;
    int64_t destination; /* as a rank of the team */
    double order;        /* when a message was sent; the event that posted a receive */
    int64_t serial;      /* breaks ties */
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
                                .order = (double)passage->event,
                                .serial = list->count,
                                .is_unmatched = passage->is_unmatched};
    if (passage->is_sent) {
        envelope.source = passage->group->comm.rank;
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

static void note_match(struct trace *trace, int64_t event, const struct envelope *message)
{
    struct trace_call call = *trace_call_at(trace, event);
    if (call.in.peer == message->source && call.in.tag == message->tag &&
        call.in.bytes == message->bytes)
        return;
    call.in.peer = message->source;
    call.in.tag = message->tag;
    call.in.bytes = message->bytes;
    call.length = 0;
    call.list = NULL;
    trace->events[event].call = (uint32_t)trace->call_count;
    MEMORY_APPEND(trace->calls, trace->call_count, call);
}

static char *match_receives(struct trace *trace, struct envelopes *receives,
                            struct envelopes arrived)
{
    sort(receives);
    struct matcher matcher = create_matcher(arrived, receives);
    char *name = NULL;
    for (int64_t index = 0; index < receives->count && !name; index++) {
        const struct envelope *receive = &receives->all[index], *message = take(&matcher, receive);
        if (!message)
            name = trace_name_event(trace, (int64_t)receive->order);
        else if (receive->is_unmatched)
            note_match(trace, (int64_t)receive->order, message);
    }
    char *reason = name
                       ? memory_format("the trace does not show which message went to rank %d's %s",
                                       trace->header.rank, name)
                       : NULL;
    free(name);
    free(matcher.next);
    free(matcher.channels);
    return reason;
}

char *matching_fill(struct trace *trace, const struct team *team)
{
    bool lacks = false;
    for (int64_t index = 0; index < trace->call_count; index++)
        lacks |= cursor_lacks_match(&trace->calls[index]);
    if (team_all(team, !lacks))
        return NULL;

    struct cursor *cursor = cursor_create(trace);
    struct collector collector = {.cursor = cursor};
    cursor->observe = collect;
    cursor->observer = &collector;
    while (cursor->next < trace->event_count && cursor_step(cursor))
        continue;
    cursor_free(cursor);
    struct envelopes arrived = deliver(&collector.sent, team);
    char *reason = lacks ? match_receives(trace, &collector.receives, arrived) : NULL;
    free(arrived.all);
    free(collector.sent.all);
    free(collector.receives.all);
    return reason;
}
