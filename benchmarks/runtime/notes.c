/* A synchronous send completes only once it is received. A rank whose sends have all completed
 * enters a nonblocking barrier, so when that ends no note is left on its way. */
#include "runtime/notes.h"

#include <stdlib.h>

#include "base/memory.h"

struct exchange_of_notes {
    MPI_Comm comm;
    MPI_Request *sends, barrier;
    int send_count, sent;
    bool in_barrier;
    struct note *in;
    int received;
};

static bool receive_one(struct exchange_of_notes *state)
{
    int found;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, TEAM_TAG_NOTE, state->comm, &found, &status);
    if (!found)
        return false;
    struct note note = {.peer = status.MPI_SOURCE};
    MPI_Recv(&note.value, 1, MPI_INT64_T, note.peer, TEAM_TAG_NOTE, state->comm, MPI_STATUS_IGNORE);
    MEMORY_APPEND(state->in, state->received, note);
    return true;
}

static bool all_have_arrived(void *argument)
{
    struct exchange_of_notes *state = argument;
    while (receive_one(state))
        continue;
    if (!state->in_barrier && team_test_from(&state->sent, state->send_count, state->sends)) {
        MPI_Ibarrier(state->comm, &state->barrier);
        state->in_barrier = true;
    }
    return state->in_barrier && team_test(1, &state->barrier);
}

static int by_peer(const void *a, const void *b)
{
    return ((const struct note *)a)->peer - ((const struct note *)b)->peer;
}

struct note *notes_exchange(const struct team *team, const struct note *out, int count,
                            int *received)
{
    struct exchange_of_notes state = {.comm = team->control,
                                      .sends = memory_new(count, sizeof(MPI_Request)),
                                      .send_count = count,
                                      .in = memory_new(1, sizeof *out)};
    for (int i = 0; i < count; i++)
        MPI_Issend(&out[i].value, 1, MPI_INT64_T, out[i].peer, TEAM_TAG_NOTE, state.comm,
                   &state.sends[i]);
    team_wait_until(team, all_have_arrived, &state);
    free(state.sends);
    /* Or a rank that is still probing could take a note of the next exchange. */
    team_barrier(team);
    qsort(state.in, (size_t)state.received, sizeof *state.in, by_peer);
    *received = state.received;
    return state.in;
}

const struct note *notes_from(int peer, const struct note *notes, int count)
{
    return bsearch(&(struct note){.peer = peer}, notes, (size_t)count, sizeof *notes, by_peer);
}
