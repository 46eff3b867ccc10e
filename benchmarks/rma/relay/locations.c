#include "rma/relay/locations.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Ghosts need the workers' map too. The first rank of the world is a worker, and has it. */
static struct node_map copy_map(const struct team *world, const struct team *workers)
{
    struct node_map map = workers ? workers->map : (struct node_map){0};
    const int *own_node_of = map.node_of;
    team_broadcast(world, &map, sizeof map, 0);
    if (map.block)
        return map;
    int *node_of = memory_new(map.ranks, sizeof *node_of);
    if (own_node_of)
        memcpy(node_of, own_node_of, (size_t)map.ranks * sizeof *node_of);
    team_broadcast(world, node_of, map.ranks * (int)sizeof *node_of, 0);
    return node_map_listed(node_of, map.ranks);
}

struct locations *locations_create(const struct team *world, const struct team *workers)
{
    struct locations *locations = memory_new(1, sizeof *locations);
    locations->world = &world->map;
    locations->workers = copy_map(world, workers);
    for (int i = 0; i < LOCATIONS_KEPT; i++)
        locations->kept[i].rank = -1;
    return locations;
}

void locations_free(struct locations *locations)
{
    node_map_free(&locations->workers);
    free(locations);
}

/* Every node has a worker as its first rank, so both maps number the nodes alike. */
struct location locations_work_out(const struct locations *locations, int rank)
{
    const struct node_map *workers = &locations->workers, *world = locations->world;
    int node = node_map_node(workers, rank), node_rank = node_map_node_rank(workers, rank);
    int count = node_map_node_size(workers, node), node_size = node_map_node_size(world, node);
    int server = node_size > count ? locations_ghost_of(node_rank, count, node_size) : node_rank;
    return (struct location){.rank = rank,
                             .world_rank = node_map_rank(world, node, node_rank),
                             .node = node,
                             .node_rank = node_rank,
                             .node_workers = count,
                             .next_on_node = node_map_rank(workers, node, (node_rank + 1) % count),
                             .server = node_map_rank(world, node, server)};
}
