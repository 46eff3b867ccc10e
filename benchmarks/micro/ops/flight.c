#include "micro/ops/flight.h"

#include <stdlib.h>

#include "base/memory.h"
#include "runtime/library.h"

struct flight flight_create(const struct run *run, MPI_Comm comm)
{
    const int count = (int)run->point->in_flight;
    struct flight flight = {
        .team = run->team,
        .count = count,
        .requests = memory_new(count, sizeof(MPI_Request)),
        .comms = memory_new(count, sizeof(MPI_Comm)),
        .distinct_comms = (int)run->point->communicators,
    };
    flight.comms[0] = comm;
    for (int slot = 1; slot < flight.distinct_comms; slot++)
        MPI_Comm_dup(comm, &flight.comms[slot]);
    for (int slot = 0; slot < count; slot++) {
        flight.comms[slot] = flight.comms[slot % flight.distinct_comms];
        flight.requests[slot] = MPI_REQUEST_NULL;
    }
    return flight;
}

void flight_free(struct flight *flight)
{
    for (int slot = 0; slot < flight->count; slot++)
        if (flight->requests[slot] != MPI_REQUEST_NULL)
            MPI_Request_free(&flight->requests[slot]);
    for (int slot = 1; slot < flight->distinct_comms; slot++)
        MPI_Comm_free(&flight->comms[slot]);
    free(flight->comms);
    free(flight->requests);
}

bool flight_create_requests(struct flight *flight, struct run *run,
                            int (*create)(void *state, int slot))
{
    /* Creating a request may be collective, so a rank goes on after an error. */
    for (int slot = 0; create && slot < flight->count; slot++) {
        MPI_Comm_set_errhandler(flight->comms[slot], MPI_ERRORS_RETURN);
        int code = create(flight, slot);
        MPI_Comm_set_errhandler(flight->comms[slot], MPI_ERRORS_ARE_FATAL);
        if (code != MPI_SUCCESS)
            error_skip(run->error, "the library refused it: %s", library_error_text(code));
    }
    return run->is_first || team_agree(run->team, run->error);
}

/* One by one: MPI_Startall may start them in any order, and messages match in the order started. */
void flight_start(void *state)
{
    struct flight *flight = state;
    for (int slot = 0; slot < flight->count; slot++)
        MPI_Start(&flight->requests[slot]);
}

bool flight_test(void *state)
{
    struct flight *flight = state;
    return team_test_from(&flight->complete, flight->count, flight->requests);
}

void flight_wait(void *state)
{
    struct flight *flight = state;
    team_wait(flight->team, flight->count, flight->requests);
    flight->complete = 0;
}
