#include "rma/relay/requests.h"

#include <stdlib.h>

#include "base/memory.h"

struct continuation {
    requests_callback_fn *callback; /* NULL in a hole */
    void *argument;
};

static void grow(struct requests *requests)
{
    requests->capacity = MAX(2 * requests->capacity, 16);
    size_t count = (size_t)requests->capacity;
    requests->handles = memory_resize(requests->handles, count, sizeof(MPI_Request));
    requests->continuations =
        memory_resize(requests->continuations, count, sizeof(struct continuation));
    requests->due = memory_resize(requests->due, count, sizeof(struct continuation));
    requests->indices = memory_resize(requests->indices, count, sizeof(int));
    requests->statuses = memory_resize(requests->statuses, count, sizeof(MPI_Status));
}

MPI_Request *requests_add(struct requests *requests, requests_callback_fn *callback, void *argument)
{
    if (requests->end == requests->capacity)
        grow(requests);
    requests->count++;
    requests->continuations[requests->end] = (struct continuation){callback, argument};
    return &requests->handles[requests->end++];
}

/* Adds what has completed to those that are due, and returns how many they now are. Keeping the
 * order of posting means that messages are mostly handled in the order sent. */
static int test_span(struct requests *requests, int begin, int end, int due)
{
    int completed = 0;
    if (begin < end)
        MPI_Testsome(end - begin, requests->handles + begin, &completed, requests->indices,
                     requests->statuses);
    for (int i = begin; completed > 0 && i < end; i++) {
        struct continuation *continuation = &requests->continuations[i];
        if (continuation->callback && requests->handles[i] == MPI_REQUEST_NULL) {
            requests->due[due++] = *continuation;
            continuation->callback = NULL;
        }
    }
    return due;
}

static int test_spans(struct requests *requests)
{
    int middle = requests->oldest + REQUESTS_SPAN;
    int newest = MIN(requests->untested, requests->end - REQUESTS_SPAN);
    requests->untested = requests->end;
    if (newest - middle <= REQUESTS_SPAN)
        return test_span(requests, requests->oldest, requests->end, 0);
    int turn = requests->next_turn < newest ? MAX(requests->next_turn, middle) : middle;
    requests->next_turn = MIN(turn + REQUESTS_SPAN, newest);
    int due = test_span(requests, requests->oldest, middle, 0);
    due = test_span(requests, turn, requests->next_turn, due);
    return test_span(requests, newest, requests->end, due);
}

/* Only once half are holes, so that each completion pays for moving one request. */
static void close_holes(struct requests *requests)
{
    while (requests->oldest < requests->end && !requests->continuations[requests->oldest].callback)
        requests->oldest++;
    if (2 * requests->count > requests->end)
        return;
    int kept = 0, next_turn = 0;
    for (int i = requests->oldest; i < requests->end; i++) {
        if (!requests->continuations[i].callback)
            continue;
        next_turn += i < requests->next_turn;
        requests->handles[kept] = requests->handles[i];
        requests->continuations[kept++] = requests->continuations[i];
    }
    requests->oldest = 0;
    requests->next_turn = next_turn;
    requests->untested = requests->end = kept;
}

bool requests_poll(struct requests *requests)
{
    int due = requests->count > 0 ? test_spans(requests) : 0;
    if (due == 0)
        return false;
    requests->count -= due;
    close_holes(requests);
    for (int i = 0; i < due; i++)
        requests->due[i].callback(requests->due[i].argument);
    return true;
}

void requests_free(struct requests *requests)
{
    free(requests->handles);
    free(requests->continuations);
    free(requests->due);
    free(requests->indices);
    free(requests->statuses);
}
