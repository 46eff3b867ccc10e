#include "runtime/team.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/host.h"

static void number_nodes(struct team *team)
{
    int leader = team->rank;
    MPI_Bcast(&leader, 1, MPI_INT, 0, team->node_comm);
    team->node_of = memory_new(team->size, sizeof *team->node_of);
    MPI_Allgather(&leader, 1, MPI_INT, team->node_of, 1, MPI_INT, team->control);
    for (int rank = 0; rank < team->size; rank++) {
        leader = team->node_of[rank];
        team->node_of[rank] = leader == rank ? team->nodes++ : team->node_of[leader];
    }
    team->node = team->node_of[team->rank];
}

/* Takes over the communicator. */
static struct team *assemble(MPI_Comm comm)
{
    struct team *team = memory_new(1, sizeof *team);
    team->comm = comm;
    MPI_Comm_dup(comm, &team->control);
    MPI_Comm_rank(comm, &team->rank);
    MPI_Comm_size(comm, &team->size);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &team->node_comm);
    MPI_Comm_rank(team->node_comm, &team->node_rank);
    MPI_Comm_size(team->node_comm, &team->node_size);
    number_nodes(team);
    return team;
}

struct team *team_create(MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    struct team *team = assemble(copy);
    team->cores = cores_survey(team->node_comm);
    int any[] = {team->cores.crowded, team->cores.shared};
    team_allreduce(team, any, COUNT_OF(any), MPI_INT, MPI_MAX);
    team->any_crowded = any[0];
    team->any_shared_core = any[1];
    return team;
}

struct team *team_subset(const struct team *team, bool member)
{
    MPI_Comm comm;
    MPI_Comm_split(team->control, member ? 0 : MPI_UNDEFINED, team->rank, &comm);
    if (!member)
        return NULL;
    struct team *subset = assemble(comm);
    subset->cores = team->cores;
    subset->any_crowded = team->any_crowded;
    subset->any_shared_core = team->any_shared_core;
    return subset;
}

void team_free(struct team *team)
{
    if (!team)
        return;
    MPI_Comm_free(&team->node_comm);
    MPI_Comm_free(&team->control);
    MPI_Comm_free(&team->comm);
    free(team->node_of);
    free(team);
}

void team_set_server(struct team *team, team_serve_fn *serve_until, void *server)
{
    team->serve_until = serve_until;
    team->server = server;
}

bool team_may_block(const struct team *team)
{
    return !team->serve_until && !team->cores.crowded;
}

enum path team_path_to(const struct team *team, int rank)
{
    return team->node_of[rank] == team->node ? PATH_ON_NODE : PATH_OFF_NODE;
}

enum path team_paths(const struct team *team, enum path mine)
{
    int paths = mine;
    team_allreduce(team, &paths, 1, MPI_INT, MPI_BOR);
    return paths;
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

struct pending {
    int count;
    MPI_Request *requests;
};

bool team_test(int count, MPI_Request *requests)
{
    /* One by one, since MPI_Testall looks at every request on each call. */
    int done = true;
    for (int index = 0; index < count && done; index++)
        MPI_Test(&requests[index], &done, MPI_STATUS_IGNORE);
    return done;
}

static bool all_complete(void *argument)
{
    const struct pending *pending = argument;
    return team_test(pending->count, pending->requests);
}

void team_wait(const struct team *team, int count, MPI_Request *requests)
{
    if (!team_may_block(team)) {
        team_wait_until(team, all_complete, &(struct pending){count, requests});
    } else if (count == 1) {
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    } else {
        /* volatile: GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small. */
        MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
        MPI_Waitall(count, requests, ignore);
    }
}

void team_barrier(const struct team *team)
{
    MPI_Request request;
    MPI_Ibarrier(team->control, &request);
    team_wait(team, 1, &request);
}

void team_allreduce(const struct team *team, void *values, int count, MPI_Datatype type, MPI_Op op)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, team->control, &request);
    team_wait(team, 1, &request);
}

void team_broadcast(const struct team *team, void *data, int size_bytes, int root)
{
    MPI_Request request;
    MPI_Ibcast(data, size_bytes, MPI_BYTE, root, team->control, &request);
    team_wait(team, 1, &request);
}

void team_allgather(const struct team *team, const void *mine, int size_bytes, void *all)
{
    MPI_Request request;
    MPI_Iallgather(mine, size_bytes, MPI_BYTE, all, size_bytes, MPI_BYTE, team->control, &request);
    team_wait(team, 1, &request);
}

void team_alltoall(const struct team *team, const void *out, int size_bytes, void *in)
{
    MPI_Request request;
    MPI_Ialltoall(out, size_bytes, MPI_BYTE, in, size_bytes, MPI_BYTE, team->control, &request);
    team_wait(team, 1, &request);
}

bool team_all(const struct team *team, bool mine)
{
    int all = mine;
    team_allreduce(team, &all, 1, MPI_INT, MPI_MIN);
    return all;
}

bool team_agree(const struct team *team, struct error *error)
{
    /* MPI_MAXLOC breaks ties towards the lower index. */
    int worst[2] = {(int)error->status, team->rank};
    team_allreduce(team, worst, 1, MPI_2INT, MPI_MAXLOC);
    if (worst[0] == STATUS_OK)
        return true;
    error->status = worst[0];
    team_broadcast(team, error->reason, sizeof error->reason, worst[1]);
    return false;
}

bool team_fits(const struct team *team, double my_bytes, struct error *error)
{
    double node_bytes = 0;
    MPI_Request request;
    MPI_Ireduce(&my_bytes, &node_bytes, 1, MPI_DOUBLE, MPI_SUM, 0, team->node_comm, &request);
    team_wait(team, 1, &request);

    /* A tenth is left for the library's own buffers. */
    double allowed_bytes = 0.9 * host_process_free_bytes();
    if (my_bytes > allowed_bytes)
        error_skip(error, "needs %.4g GiB of memory in a process that ulimit leaves %.4g GiB",
                   my_bytes / GIB, allowed_bytes / GIB);
    if (team->node_rank == 0 && node_bytes > 16.0 * MIB) {
        double usable_bytes = 0.9 * host_free_bytes();
        if (node_bytes > usable_bytes)
            error_skip(error, "needs %.4g GiB of memory on a node that has %.4g GiB to give",
                       node_bytes / GIB, usable_bytes / GIB);
    }
    return team_agree(team, error);
}
