/* Prints how often a polling wait for many requests called MPI_Test beyond once for each poll and
 * each request, then this rank's CPU and its share of the cache. */
#include "relay_setup.h"

enum { REQUESTS = 100 };

static int tests, polls;

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    tests++;
    return PMPI_Test(request, flag, status);
}

/* Each poll finds one more message. */
static void send_one_by_one(void *unused, team_done_fn *done, void *argument)
{
    (void)unused;
    for (polls = 1; !done(argument); polls++)
        if (polls <= REQUESTS)
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
}

int main(void)
{
    struct team *team = begin_job();
    MPI_Request requests[REQUESTS];
    for (int index = 0; index < REQUESTS; index++)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &requests[index]);
    team_set_server(team, send_one_by_one, NULL);
    team_wait(team, REQUESTS, requests);
    team_set_server(team, NULL, NULL);
    int extra = MAX(tests - polls - REQUESTS, 0);
    printf("%d %d %zu\n", extra, team->cores.own, team_cache_share_bytes(team));
    return end_job(team);
}
