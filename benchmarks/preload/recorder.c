#include "preload/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "preload/assist.h"
#include "preload/nesting.h"
#include "preload/sites.h"
#include "preload/ticks.h"

/* The most that a killed program loses, besides the call that it was in. */
static const int64_t FLUSH_NS = 100000000;

enum { POLLERS_MAX = 16 };

struct trace_call draft;
struct draft_list draft_list;
bool draft_has_user_operator;

static struct trace_writer writer;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct {
    atomic_bool is_on, writes;
    atomic_int threads_inside;
    bool has_threads, obstructed;
    int obstacle; /* of the draft; negative for none */
    int64_t began_ns, ended_ns, flushed_ns;
    int64_t clock_ns; /* what one reading costs */
    /* The running median of the recorder's own time after a call. It counts as part of the call,
     * or a replay would take it for the program's computation. */
    int64_t own_ns, visits;
    /* A poll is held back, since the next may extend it. */
    struct {
        bool is_held;
        struct trace_call call; /* which has no list */
        int64_t gap_ns, time_ns;
        ptrdiff_t site;
        int64_t repeats, between_ns;
        int64_t spin_ns, returned_ns; /* the program's loop begins after the recorder's own work */
    } poll;
    /* Where the polls since the last other call were made. */
    const void *pollers[POLLERS_MAX];
    int poller_count;
} recorder;

void recorder_lock(void)
{
    if (recorder.has_threads)
        pthread_mutex_lock(&mutex);
}

void recorder_unlock(void)
{
    if (recorder.has_threads)
        pthread_mutex_unlock(&mutex);
}

void recorder_fail(int error)
{
    writer.error = writer.error ? writer.error : error;
}

bool recorder_enter(struct visit *visit)
{
    /* Relaxed: MPI_Init, which turns it on, comes before any other thread's call. */
    if (nesting_is_inside || !atomic_load_explicit(&recorder.is_on, memory_order_relaxed))
        return false;
    nesting_is_inside = true;
    visit->concurrent = recorder.has_threads && atomic_fetch_add(&recorder.threads_inside, 1) > 0;
    visit->began_ns = recorder.writes ? ticks_now_ns() : 0;
    if (assist_helper)
        helper_hold(assist_helper);
    return true;
}

bool recorder_describe(struct visit *visit, int code, bool may_fail)
{
    visit->ended_ns = recorder.writes ? ticks_now_ns() : 0;
    recorder_lock();
    /* In parts: compilers clear a struct this large with a string instruction, which is slow. */
    memset(&draft, 0, offsetof(struct trace_call, out));
    draft.out = draft.in = (struct trace_data){0};
    draft.length = 0;
    draft_has_user_operator = false;
    recorder.obstacle = visit->concurrent        ? TRACE_CONCURRENT
                        : code != 0 && !may_fail ? TRACE_CALL_FAILED
                                                 : -1;
    return code == 0;
}

void recorder_obstruct(enum trace_obstacle obstacle)
{
    if (recorder.obstacle < 0)
        recorder.obstacle = obstacle;
}

bool recorder_grow_list(void)
{
    int64_t capacity = MAX(2 * draft_list.capacity, 256);
    int64_t *values = realloc(draft_list.values, capacity * sizeof *values);
    if (values)
        draft_list = (struct draft_list){values, capacity};
    else
        recorder_fail(ENOMEM);
    return values;
}

void recorder_append(int64_t value)
{
    int64_t *place = recorder_extend(1);
    if (place)
        *place = value;
}

struct handle *recorder_lack_entry(void)
{
    static struct handle dummy;
    recorder_fail(ENOMEM);
    return &dummy;
}

static void release_poll(void)
{
    if (!recorder.poll.is_held)
        return;
    trace_write_event(&writer, &recorder.poll.call, recorder.poll.gap_ns, recorder.poll.time_ns);
    trace_write_repeats(&writer, recorder.poll.repeats, recorder.poll.between_ns);
    recorder.poll.is_held = false;
}

static bool has_polled(const void *caller)
{
    for (int index = 0; index < recorder.poller_count; index++)
        if (recorder.pollers[index] == caller)
            return true;
    return recorder.poller_count == POLLERS_MAX;
}

/* For a poll, or a call after polls. Returns whether it became a part of the poll that is held. */
__attribute__((noinline)) static bool follow_polls(const struct visit *visit, const void *caller,
                                                   int64_t gap_ns, int64_t time_ns)
{
    if (!trace_found_nothing(&draft)) {
        draft.flags |= has_polled(caller) ? TRACE_AWAITED : 0;
        recorder.poller_count = 0;
    } else if (draft.op == TRACE_POLL && !has_polled(caller)) {
        recorder.pollers[recorder.poller_count++] = caller;
    }
    if (!recorder.poll.is_held || !trace_found_nothing(&draft) ||
        visit->began_ns - recorder.poll.returned_ns >= recorder.poll.spin_ns) {
        release_poll();
        return false;
    }
    recorder.poll.repeats++;
    recorder.poll.between_ns += gap_ns;
    recorder.poll.time_ns += gap_ns + time_ns;
    sites.entries[recorder.poll.site].site.time_ns += gap_ns + time_ns;
    return true;
}

static void hold_poll(const struct handle *site, int64_t gap_ns, int64_t time_ns)
{
    recorder.poll.is_held = true;
    recorder.poll.call = draft;
    recorder.poll.gap_ns = gap_ns;
    recorder.poll.time_ns = time_ns;
    recorder.poll.site = site - sites.entries;
    recorder.poll.repeats = recorder.poll.between_ns = 0;
    recorder.poll.spin_ns = recorder.clock_ns + site->site.spin_ns;
}

static void write_draft(const struct visit *visit, const char *function, const void *caller)
{
    int64_t gap_ns = MAX(visit->began_ns - recorder.ended_ns, 0);
    int64_t ended_ns = visit->ended_ns + recorder.own_ns;
    int64_t time_ns = MAX(ended_ns - visit->began_ns, 0);
    recorder.ended_ns = MAX(recorder.ended_ns, ended_ns);
    if ((draft.op == TRACE_POLL || recorder.poller_count > 0) &&
        follow_polls(visit, caller, gap_ns, time_ns))
        return;

    struct handle *site = sites_find(&writer, function, caller, visit);
    if (!site) {
        recorder_fail(ENOMEM);
        return;
    }
    site->site.calls++;
    site->site.time_ns += time_ns;
    draft.site = site->site.number;
    draft.list = draft_list.values;
    if (draft.op == TRACE_POLL)
        hold_poll(site, gap_ns, time_ns);
    else
        trace_write_event(&writer, &draft, gap_ns, time_ns);
}

static void write_visit(const struct visit *visit, const char *function, const void *caller)
{
    if (recorder.obstacle >= 0) {
        draft = (struct trace_call){.op = TRACE_OBSTACLE, .number = recorder.obstacle};
        recorder.obstructed = true;
    }
    write_draft(visit, function, caller);
    if (recorder.ended_ns - recorder.flushed_ns > FLUSH_NS) {
        trace_writer_flush(&writer);
        recorder.flushed_ns = recorder.ended_ns;
    }
    if (writer.error)
        recorder.writes = false;
    /* Often at first, so that a short run has its median too. */
    if (++recorder.visits < 1024 || recorder.visits % 64 == 0)
        recorder.own_ns += ticks_now_ns() - visit->ended_ns > recorder.own_ns ? 1 : -1;
    if (recorder.poll.is_held)
        recorder.poll.returned_ns = ticks_now_ns();
}

void recorder_leave(struct visit *visit, const char *function, const void *caller)
{
    if (recorder.writes)
        write_visit(visit, function, caller);
    if (assist_helper) {
        assist_update();
        helper_release(assist_helper);
    }
    recorder_unlock();
    if (recorder.has_threads)
        atomic_fetch_sub(&recorder.threads_inside, 1);
    nesting_is_inside = false;
}

void recorder_start(bool has_threads)
{
    recorder.has_threads = has_threads;
    recorder.is_on = recorder.writes || assist_helper;
}

void recorder_stop(void)
{
    recorder.is_on = false;
}

void recorder_open(int file, const struct trace_header *header)
{
    trace_writer_open(&writer, file, header);
    recorder.clock_ns = ticks_cost_ns();
    recorder.began_ns = recorder.ended_ns = recorder.flushed_ns = ticks_now_ns();
    recorder.writes = true;
}

void recorder_flush(void)
{
    /* Not waiting for the lock: in a forked child, its holder may not exist. */
    if (!recorder.writes || pthread_mutex_trylock(&mutex) != 0)
        return;
    release_poll();
    trace_writer_flush(&writer);
    pthread_mutex_unlock(&mutex);
}

struct recording recorder_close(const void *caller)
{
    /* An error handler that jumped out of a call has left the rest unrecorded. */
    bool missed_calls = nesting_is_inside;
    nesting_is_inside = false;
    struct visit visit = {0};
    recorder_enter(&visit);
    visit.concurrent = false;
    recorder_describe(&visit, missed_calls, false);
    draft.op = TRACE_FINALIZE;
    recorder_leave(&visit, "MPI_Finalize", caller);
    recorder.writes = false;
    trace_writer_close(&writer);
    return (struct recording){writer.error, recorder.obstructed,
                              recorder.ended_ns - recorder.began_ns, writer.file_bytes};
}
