#include "preload/requests.h"

#include <errno.h>
#include <stdlib.h>

#include "preload/assist.h"
#include "preload/nesting.h"
#include "preload/recorder.h"

static struct handles requests;

static void set_active(struct handle *entry, bool active)
{
    int change = active - entry->request.active;
    entry->request.active = active;
    assist_pending.requests += change;
    if (entry->request.has_user_operator)
        assist_pending.user_reductions += change;
}

void requests_created(const MPI_Request *request, enum trace_form form)
{
    draft.form = form;
    struct handle *entry = recorder_add(&requests, HANDLE_KEY(*request), request, &draft.request);
    entry->request.receives = draft.op == TRACE_RECV && draft.in.peer != TRACE_NOBODY;
    entry->request.persistent = form == TRACE_PERSISTENT;
    entry->request.has_user_operator = draft_has_user_operator;
    set_active(entry, form == TRACE_NONBLOCKING);
}

/* Of requests that share a handle, the one that was stored in this place, or else the oldest. */
static inline int32_t find(MPI_Request request, const MPI_Request *place)
{
    int32_t number = handles_find_detail(&requests, HANDLE_KEY(request), place, 64);
    return number ? number : handles_find(&requests, HANDLE_KEY(request));
}

MPI_Status *requests_save(struct saved_requests *saved, int count, const MPI_Request *places,
                          MPI_Status *statuses, bool ignores_statuses)
{
    count = places ? MAX(count, 0) : 0;
    MPI_Status *own = saved->few_statuses;
    saved->handles = saved->few_handles;
    saved->allocated = NULL;
    if (count > REQUESTS_FEW) {
        own = saved->allocated = malloc(count * (sizeof *own + sizeof(MPI_Request)));
        saved->handles = own ? (MPI_Request *)(own + count) : NULL;
    }
    saved->count = count;
    saved->places = places;
    for (int index = 0; own && index < count; index++)
        saved->handles[index] = places[index];
    return saved->statuses = ignores_statuses && own ? own : statuses;
}

void requests_release(struct saved_requests *saved)
{
    if (saved->allocated)
        free(saved->allocated);
}

static inline int64_t bytes_of(const MPI_Status *status)
{
    /* Straight to the library: by its name, the call would first pass through unrecorded.c. */
    static struct next next = {.name = "PMPI_Get_count"};
    int count;
    NEXT(PMPI_Get_count, &next)(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (count == MPI_UNDEFINED)
        PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
}

void requests_read_status(const MPI_Status *status, struct trace_data *data)
{
    int64_t bytes = bytes_of(status);
    data->peer = status->MPI_SOURCE;
    data->tag = status->MPI_TAG;
    data->bytes = bytes;
    if (bytes <= data->block_bytes)
        data->block_bytes = data->stride_bytes = 0;
}

static bool was_cancelled(const MPI_Status *status)
{
    int cancelled;
    PMPI_Test_cancelled(status, &cancelled);
    return cancelled;
}

static void append_completion(int32_t number, const struct handle *entry, const MPI_Status *status)
{
    struct trace_completion *done =
        (struct trace_completion *)recorder_extend(TRACE_COMPLETION_WORDS);
    if (!done)
        return;
    *done = (struct trace_completion){.request = number};
    if (entry->request.cancelled && was_cancelled(status)) {
        done->source = TRACE_CANCELLED;
    } else if (entry->request.peeked) {
        done->source = entry->request.source;
        done->tag = entry->request.tag;
        done->bytes = entry->request.bytes;
    } else if (entry->request.receives) {
        done->source = status->MPI_SOURCE;
        done->tag = status->MPI_TAG;
        done->bytes = bytes_of(status);
    }
}

static void complete(int32_t number, const MPI_Status *status)
{
    struct handle *entry = &requests.entries[number];
    append_completion(number, entry, status);
    set_active(entry, false);
    entry->request.cancelled = entry->request.peeked = false;
    if (!entry->request.persistent)
        handles_remove(&requests, number);
}

static bool was_saved(const struct saved_requests *saved)
{
    if (!saved->handles)
        recorder_fail(ENOMEM);
    return saved->handles;
}

void requests_completed(const struct saved_requests *saved, bool found, int count,
                        const int *indices)
{
    draft.op = found ? TRACE_WAIT : TRACE_POLL;
    bool has_others = false;
    for (int done = 0; found && done < count && was_saved(saved); done++) {
        int index = indices ? indices[done] : done;
        if (index < 0 || index >= saved->count || saved->handles[index] == MPI_REQUEST_NULL)
            continue;
        int32_t number = find(saved->handles[index], &saved->places[index]);
        has_others |= !number;
        if (number && requests.entries[number].request.active)
            complete(number, &saved->statuses[done]);
    }
    /* Such as the requests of MPI-IO. */
    if (has_others && draft.length == 0)
        draft.op = TRACE_GAP;
}

void requests_failed(const struct saved_requests *saved)
{
    for (int index = 0; index < saved->count && was_saved(saved); index++) {
        int32_t number = find(saved->handles[index], &saved->places[index]);
        if (number && saved->places[index] == MPI_REQUEST_NULL) {
            set_active(&requests.entries[number], false);
            handles_remove(&requests, number);
        }
    }
}

void requests_freed(const struct saved_requests *saved)
{
    int32_t number = find(saved->handles[0], saved->places);
    if (!number)
        return;
    struct handle *entry = &requests.entries[number];
    if (entry->request.active && (entry->request.receives || entry->request.cancelled))
        recorder_obstruct(TRACE_UNKNOWN_MATCH);
    draft.op = TRACE_REQUEST_FREE;
    draft.request = number;
    set_active(entry, false);
    handles_remove(&requests, number);
}

void requests_started(const struct saved_requests *saved)
{
    draft.op = TRACE_START;
    for (int index = 0; index < saved->count && was_saved(saved); index++) {
        int32_t number = find(saved->handles[index], &saved->places[index]);
        if (!number) {
            recorder_obstruct(TRACE_UNKNOWN_HANDLE);
            continue;
        }
        /* Open MPI starts a new request where the old one is still sending. */
        if (saved->places[index] != saved->handles[index])
            handles_rekey(&requests, number, HANDLE_KEY(saved->places[index]));
        set_active(&requests.entries[number], true);
        recorder_append(number);
    }
}

/* A call on a request that is not recorded stays a gap. */
static bool use(enum trace_op op, MPI_Request request, const MPI_Request *place)
{
    draft.request = find(request, place);
    draft.op = draft.request ? op : TRACE_GAP;
    return draft.request;
}

void requests_cancelled(const MPI_Request *request)
{
    if (use(TRACE_CANCEL, *request, request))
        requests.entries[draft.request].request.cancelled = true;
}

void requests_peeked(MPI_Request request, bool found, const MPI_Status *status)
{
    draft.op = TRACE_POLL;
    if (!found || !use(TRACE_PEEK, request, NULL))
        return;
    /* After this call, newer MPICHs give an empty status when a persistent receive is completed. */
    struct handle *entry = &requests.entries[draft.request];
    if (!entry->request.receives || !entry->request.active || entry->request.peeked)
        return;
    entry->request.peeked = true;
    entry->request.source = status->MPI_SOURCE;
    entry->request.tag = status->MPI_TAG;
    entry->request.bytes = bytes_of(status);
}

void requests_ready(MPI_Request request, int first, int last)
{
    use(TRACE_PREADY, request, NULL);
    recorder_append(first);
    recorder_append(last);
}

void requests_ready_list(MPI_Request request, int count, const int *partitions)
{
    for (int index = 0; index < count; index++)
        requests_ready(request, partitions[index], partitions[index]);
}

void requests_arrived(MPI_Request request, int partition, bool found)
{
    if (!found)
        draft.op = TRACE_POLL;
    else if (use(TRACE_PARRIVED, request, NULL))
        draft.number = partition;
}
