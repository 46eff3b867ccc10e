#include "rma/relay/requests.h"

#include <stdlib.h>

#include "base/memory.h"

struct continuation {
    requests_callback_fn *callback;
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
    if (requests->count == requests->capacity)
        grow(requests);
    requests->continuations[requests->count] = (struct continuation){callback, argument};
    return &requests->handles[requests->count++];
}

bool requests_poll(struct requests *requests)
{
    int completed = 0;
    if (requests->count > 0)
        MPI_Testsome(requests->count, requests->handles, &completed, requests->indices,
                     requests->statuses);
    if (completed <= 0)
        return false;

    /* Keeping the order of posting means that messages are mostly handled in the order sent. */
    int kept = 0, due = 0;
    for (int i = 0; i < requests->count; i++) {
        if (requests->handles[i] == MPI_REQUEST_NULL) {
            requests->due[due++] = requests->continuations[i];
        } else {
            requests->handles[kept] = requests->handles[i];
            requests->continuations[kept++] = requests->continuations[i];
        }
    }
    requests->count = kept;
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
