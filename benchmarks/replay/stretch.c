#include "replay/stretch.h"

#include <stdlib.h>

#include "base/memory.h"
#include "replay/matching.h"

/* What every rank has sent to this one. To be freed. */
static struct tally *exchange_tallies(const struct tally *mine, const struct team *team)
{
    struct tally *theirs = memory_new(team->size, sizeof *theirs);
    team_alltoall(team, mine, sizeof *mine, theirs);
    return theirs;
}

/* The first rank whose tally differs, or a negative number. */
static int find_unmatched(const struct tally *a, const struct tally *b, int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        if (a[rank].count != b[rank].count || a[rank].digest != b[rank].digest)
            return rank;
    return -1;
}

static char *match(const struct cursor *end, const struct team *team)
{
    struct tally *sent = exchange_tallies(end->tallies.sent, team);
    int peer = find_unmatched(sent, end->tallies.received, team->size);
    char *message =
        peer < 0 ? NULL
                 : memory_format("the messages and collectives from rank %d to rank %d do not "
                                 "match: %llu were sent, and %llu received",
                                 peer, team->rank, (unsigned long long)sent[peer].count,
                                 (unsigned long long)end->tallies.received[peer].count);
    free(sent);
    return message;
}

static char *walk_and_match(struct recorded_run *run, const struct team *team)
{
    run->end = cursor_create(&run->trace);
    char *reason = cursor_walk(run->end);
    return team_all(team, !reason) ? match(run->end, team) : reason;
}

/* Counting the messages is enough for most traces, and takes no memory. */
static char *find_obstacle(struct recorded_run *run, const struct team *team)
{
    char *reason = trace_find_obstacle(&run->trace);
    if (!team_all(team, !reason))
        return reason;
    reason = walk_and_match(run, team);
    if (team_all(team, !reason))
        return NULL;
    free(reason);
    cursor_free(run->end);
    run->end = NULL;
    reason = matching_fill(&run->trace, team);
    return team_all(team, !reason) ? walk_and_match(run, team) : reason;
}

/* All ranks read at once. Rank 0's complaint comes first, since another rank's may follow from it.
 */
static char *read_together(struct trace *trace, const char *directory, const struct team *team)
{
    char *message = trace_read(trace, directory, team->rank);
    struct trace_header first = trace->header;
    if (team->rank == 0 && !message && first.ranks != team->size)
        message = memory_format("%s is a trace of %d ranks, and this launch has %d: start it with "
                                "mpirun -n %d",
                                directory, first.ranks, team->size, first.ranks);
    if (!team_all(team, team->rank != 0 || !message)) {
        if (team->rank == 0)
            return message;
        free(message);
        return NULL;
    }
    team_broadcast(team, &first, sizeof first, 0);
    return message ? message : trace_check_run(trace, directory, &first);
}

bool stretch_load(struct recorded_run *run, const char *directory, const struct team *team,
                  char **message)
{
    *run = (struct recorded_run){0};
    *message = read_together(&run->trace, directory, team);
    if (!team_all(team, !*message))
        return false;

    char *reason = find_obstacle(run, team);
    if (reason)
        *message = memory_format("%s cannot be replayed: %s", directory, reason);
    free(reason);
    return team_all(team, !*message);
}

void stretch_unload(struct recorded_run *run)
{
    cursor_free(run->end);
    trace_free(&run->trace);
}

static bool advance(struct cursor *cursor)
{
    return cursor->next < cursor->trace->event_count && cursor_step(cursor);
}

static void advance_to(struct cursor *cursor, int64_t event)
{
    while (cursor->next < event && advance(cursor))
        continue;
}

/* Makes at least as many calls as the peers have answered. Returns whether it moved. */
static bool catch_up(struct cursor *cursor, const struct tally *sent, const struct tally *received)
{
    int64_t began = cursor->next;
    for (int peer = 0; peer < cursor->trace->header.ranks; peer++)
        while ((cursor->tallies.received[peer].count < sent[peer].count ||
                cursor->tallies.sent[peer].count < received[peer].count) &&
               advance(cursor))
            continue;
    while (!cursor_can_cut(cursor) && advance(cursor))
        continue;
    return cursor->next > began;
}

/* Moves every rank on to the next cut. The end of the trace is one. */
static void advance_to_cut(struct cursor *cursor, const struct team *team)
{
    const int patience = 2000;
    for (int round = 0; round < patience; round++) {
        struct tally *sent = exchange_tallies(cursor->tallies.sent, team);
        struct tally *received = exchange_tallies(cursor->tallies.received, team);
        bool moved = catch_up(cursor, sent, received);
        /* As many messages, but not the same ones. */
        if (!moved && find_unmatched(sent, cursor->tallies.received, team->size) >= 0) {
            advance(cursor);
            moved = true;
        }
        free(sent);
        free(received);
        if (team_all(team, !moved))
            return;
    }
    advance_to(cursor, cursor->trace->event_count);
}

/* A replay starts the ranks together, so a cut is best where they were together: after a collective
 * of all, or failing that after a call that waited for a peer. Returns the event after it. */
static int64_t propose(const struct trace *trace, double from_us, double reach_us)
{
    int64_t fallback = 0;
    double now_us = 0;
    for (int64_t event = 0; event < trace->event_count; event++) {
        const struct trace_call *call = trace_call_at(trace, event);
        now_us += (double)trace->events[event].gap_us + trace->events[event].time_us;
        if (fallback && now_us > from_us + reach_us)
            return fallback;
        if (now_us < from_us || call->form != TRACE_BLOCKING)
            continue;
        if (call->object == TRACE_WORLD &&
            (call->op == TRACE_BARRIER || call->op == TRACE_ALLREDUCE))
            return event + 1;
        if (!fallback && (call->op == TRACE_WAIT || call->op == TRACE_RECV ||
                          call->op == TRACE_SENDRECV || call->op >= TRACE_BARRIER))
            fallback = event + 1;
    }
    return fallback ? fallback : trace->event_count;
}

/* The event after the first mark that turns profiling on, or off; 0 if there is none. */
static int64_t find_mark(const struct trace *trace, int64_t from, bool turns_on)
{
    for (int64_t event = from; event < trace->event_count; event++) {
        const struct trace_call *call = trace_call_at(trace, event);
        if (call->op == TRACE_MARK && (call->number != 0) == turns_on)
            return event + 1;
    }
    return 0;
}

static double largest(const struct team *team, double value)
{
    team_allreduce(team, &value, 1, MPI_DOUBLE, MPI_MAX);
    return value;
}

/* `end` is 0 for as far as `wanted_us` reaches. */
static struct stretch cut(const struct trace *trace, const struct team *team, int64_t first,
                          int64_t end, double wanted_us)
{
    struct cursor *cursor = cursor_create(trace);
    advance_to(cursor, first);
    advance_to_cut(cursor, team);
    struct stretch stretch = {.first = cursor->next, .from_us = cursor->now_us};
    advance_to(cursor, end ? end : propose(trace, stretch.from_us + wanted_us, wanted_us / 2));
    advance_to_cut(cursor, team);
    stretch.end = cursor->next;
    stretch.length_us = largest(team, cursor->now_us - stretch.from_us);
    stretch.from_us = largest(team, stretch.from_us);
    cursor_free(cursor);
    return stretch;
}

struct stretch stretch_choose(const struct recorded_run *run, const struct team *team,
                              double wanted_us)
{
    const struct trace *trace = &run->trace;
    double run_us = largest(team, run->end->now_us), least_us = 0;
    int64_t on = find_mark(trace, 0, true), off = find_mark(trace, on, false);
    struct stretch stretch = {0};
    if (team_all(team, on > 0)) {
        stretch = cut(trace, team, on, off ? off : trace->event_count, 0);
    } else if (run_us > 1.5 * wanted_us) {
        stretch =
            cut(trace, team, propose(trace, (run_us - wanted_us) / 2, wanted_us / 2), 0, wanted_us);
        least_us = wanted_us / 2;
    }
    /* Where the first cut is at the very end, only the whole run will do. */
    if (stretch.length_us <= least_us)
        stretch = (struct stretch){.end = trace->event_count, .length_us = run_us};
    stretch.run_us = run_us;
    return stretch;
}
