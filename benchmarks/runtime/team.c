#include "runtime/team.h"

#include <stdlib.h>

#include "base/memory.h"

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

enum path team_path_to(const struct team *team, int rank)
{
    return team->node_of[rank] == team->node ? PATH_ON_NODE : PATH_OFF_NODE;
}
