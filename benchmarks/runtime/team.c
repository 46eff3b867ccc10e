#include "runtime/team.h"

#include <stdlib.h>

#include "base/memory.h"

static struct node_map list_nodes(const struct team *team, int leader)
{
    int *node_of = memory_new(team->size, sizeof *node_of), nodes = 0;
    MPI_Allgather(&leader, 1, MPI_INT, node_of, 1, MPI_INT, team->control);
    for (int rank = 0; rank < team->size; rank++)
        node_of[rank] = node_of[rank] == rank ? nodes++ : node_of[node_of[rank]];
    return node_map_listed(node_of, team->size);
}

/* If the ranks were dealt in blocks, the first block ends at the first rank of another node. */
static void map_nodes(struct team *team)
{
    int leader = team->rank;
    MPI_Bcast(&leader, 1, MPI_INT, 0, team->node_comm);
    int block = leader == 0 ? team->size : team->rank;
    team_allreduce(team, &block, 1, MPI_INT, MPI_MIN);
    team->nodes = leader == team->rank;
    team_allreduce(team, &team->nodes, 1, MPI_INT, MPI_SUM);
    team->map = (struct node_map){.ranks = team->size, .nodes = team->nodes, .block = block};
    if (!team_all(team, leader == node_map_node(&team->map, team->rank) * block))
        team->map = list_nodes(team, leader);
    team->node = node_map_node(&team->map, team->rank);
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
    map_nodes(team);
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
    node_map_free(&team->map);
    free(team);
}

enum path team_path_to(const struct team *team, int rank)
{
    return node_map_node(&team->map, rank) == team->node ? PATH_ON_NODE : PATH_OFF_NODE;
}
