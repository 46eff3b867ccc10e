#include "runtime/node_map.h"

#include <stdlib.h>

#include "base/memory.h"

struct node_map node_map_listed(int *node_of, int ranks)
{
    struct node_map map = {.ranks = ranks,
                           .node_of = node_of,
                           .index_of = memory_new(ranks, sizeof(int)),
                           .rank_at = memory_new(ranks, sizeof(int))};
    for (int rank = 0; rank < ranks; rank++)
        map.nodes = MAX(map.nodes, node_of[rank] + 1);
    map.first_index = memory_new(map.nodes + 1, sizeof(int));
    for (int rank = 0; rank < ranks; rank++)
        map.index_of[rank] = map.first_index[node_of[rank] + 1]++;
    for (int node = 0; node < map.nodes; node++)
        map.first_index[node + 1] += map.first_index[node];
    for (int rank = 0; rank < ranks; rank++) {
        map.index_of[rank] += map.first_index[node_of[rank]];
        map.rank_at[map.index_of[rank]] = rank;
    }
    return map;
}

void node_map_free(struct node_map *map)
{
    free(map->node_of);
    free(map->index_of);
    free(map->rank_at);
    free(map->first_index);
}

/* How many ranks the nodes before this one hold. */
static int first_index(const struct node_map *map, int node)
{
    if (!map->block)
        return map->first_index[node];
    int round = map->block * map->nodes, before = node * map->block;
    return map->ranks / round * before + MIN(map->ranks % round, before);
}

int node_map_node(const struct node_map *map, int rank)
{
    return map->block ? rank / map->block % map->nodes : map->node_of[rank];
}

int node_map_node_rank(const struct node_map *map, int rank)
{
    if (!map->block)
        return map->index_of[rank] - map->first_index[map->node_of[rank]];
    return rank / map->block / map->nodes * map->block + rank % map->block;
}

int node_map_node_size(const struct node_map *map, int node)
{
    return first_index(map, node + 1) - first_index(map, node);
}

int node_map_largest_node_size(const struct node_map *map)
{
    int largest = 0;
    for (int node = 0; node < map->nodes; node++)
        largest = MAX(largest, node_map_node_size(map, node));
    return largest;
}

int node_map_rank(const struct node_map *map, int node, int node_rank)
{
    if (!map->block)
        return map->rank_at[map->first_index[node] + node_rank];
    return (node_rank / map->block * map->nodes + node) * map->block + node_rank % map->block;
}

int node_map_index(const struct node_map *map, int rank)
{
    return first_index(map, node_map_node(map, rank)) + node_map_node_rank(map, rank);
}

int node_map_rank_at(const struct node_map *map, int index)
{
    int node = 0, past = map->nodes;
    while (past - node > 1) {
        int middle = (node + past) / 2;
        if (first_index(map, middle) <= index)
            node = middle;
        else
            past = middle;
    }
    return node_map_rank(map, node, index - first_index(map, node));
}
