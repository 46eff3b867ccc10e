/* Turns calls into events. Every wrapper goes
 *
 *     recorder_enter, the library's call, recorder_describe, [filling `draft`], recorder_leave
 *
 * The helper thread is held off from the first to the last. For its sake calls are described even
 * when no trace is written, since that tells what is in flight.
 *
 * Under MPI_THREAD_MULTIPLE, a lock is held from recorder_describe to recorder_leave. It guards all
 * that the recorder knows, and is never held while a thread is in the library's call. */
#pragma once

#include "preload/handles.h"
#include "trace/writer.h"

/* One call in progress. It lies in its wrapper's stack frame. */
struct visit {
    int64_t began_ns, ended_ns;
    bool concurrent;
};

/* The call that is being described. It starts as a gap. */
extern struct trace_call draft;
extern struct draft_list {
    int64_t *values, capacity;
} draft_list;
extern bool draft_has_user_operator;

/* False if the call is only to be passed on: there is neither a trace nor a helper, or this thread
 * is already in MPI. */
bool recorder_enter(struct visit *visit);

/* Whether the call succeeded, so that its arguments can be read. */
bool recorder_describe(struct visit *visit, int code, bool may_fail);
void recorder_leave(struct visit *visit, const char *function, const void *caller);

/* For describing. */
void recorder_obstruct(enum trace_obstacle obstacle);
void recorder_fail(int error);

/* The rare parts of the two functions below. */
RARE bool recorder_grow_list(void);
RARE struct handle *recorder_lack_entry(void);

/* Lengthens the draft's list by a few values, and returns the first. NULL if there is no memory. */
static inline int64_t *recorder_extend(int count)
{
    if (draft.length + count > draft_list.capacity && !recorder_grow_list())
        return NULL;
    draft.length += count;
    return &draft_list.values[draft.length - count];
}

void recorder_append(int64_t value);

/* As handles_add, but never NULL: without memory, recording stops and the entry is a dummy. */
static inline struct handle *recorder_add(struct handles *handles, uint64_t key, const void *detail,
                                          int64_t *number)
{
    *number = handles_add(handles, key, detail);
    return *number ? &handles->entries[*number] : recorder_lack_entry();
}

/* For what is not an event, yet changes what the recorder knows. They nest. */
void recorder_lock(void);
void recorder_unlock(void);

/* Between these two, calls are wanted if there is a trace or a helper. */
void recorder_start(bool has_threads);
void recorder_stop(void);

/* Before recorder_start. Takes over the open file. */
void recorder_open(int file, const struct trace_header *header);
void recorder_flush(void);

struct recording {
    int error; /* an errno value, or 0 */
    bool obstructed;
    int64_t elapsed_ns, file_bytes;
};

/* Writes the last event, and closes the file. */
struct recording recorder_close(const void *caller);
