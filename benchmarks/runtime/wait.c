/* How the members of a team wait. */
#include "runtime/team.h"

void team_set_server(struct team *team, team_serve_fn *serve_until, void *server)
{
    team->serve_until = serve_until;
    team->server = server;
}

bool team_may_block(const struct team *team)
{
    return !team->serve_until && !team->cores.crowded;
}

void team_relax(const struct team *team)
{
    if (team->cores.crowded)
        sched_yield();
    else
        spin_pause();
}

void team_wait_until(const struct team *team, team_done_fn *done, void *argument)
{
    if (team->serve_until) {
        team->serve_until(team->server, done, argument);
        return;
    }
    while (!done(argument))
        team_relax(team);
}

bool team_test_from(int *completed, int count, MPI_Request *requests)
{
    /* One by one, since MPI_Testall looks at every request on each call. */
    for (; *completed < count; ++*completed) {
        int done;
        MPI_Test(&requests[*completed], &done, MPI_STATUS_IGNORE);
        if (!done)
            return false;
    }
    return true;
}

bool team_test(int count, MPI_Request *requests)
{
    return team_test_from(&(int){0}, count, requests);
}

struct pending {
    int completed, count;
    MPI_Request *requests;
};

static bool all_complete(void *argument)
{
    struct pending *pending = argument;
    return team_test_from(&pending->completed, pending->count, pending->requests);
}

void team_wait(const struct team *team, int count, MPI_Request *requests)
{
    if (!team_may_block(team)) {
        team_wait_until(team, all_complete, &(struct pending){0, count, requests});
    } else if (count == 1) {
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    } else {
        /* volatile: GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small. */
        MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
        MPI_Waitall(count, requests, ignore);
    }
}
