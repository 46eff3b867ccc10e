/* Which ranks are on which node. Nodes are numbered by their lowest rank. No MPI is called.
 *
 * Launchers mostly deal ranks to the nodes in turn, a block at a time: one rank, a socket's, or a
 * whole node's. Such a map is three numbers. Any other needs tables, of 12 bytes for each rank. */
#pragma once

#include "base/base.h"

struct node_map {
    int ranks, nodes;
    int block; /* 0 where there are tables instead */

    int *node_of, *index_of; /* by rank */
    int *rank_at;            /* by index */
    int *first_index;        /* by node, and one more */
};

/* A map with tables. It takes over the array. */
struct node_map node_map_listed(int *node_of, int ranks);
void node_map_free(struct node_map *map);

int node_map_node(const struct node_map *map, int rank);
int node_map_node_rank(const struct node_map *map, int rank);
int node_map_node_size(const struct node_map *map, int node);
int node_map_largest_node_size(const struct node_map *map);
int node_map_rank(const struct node_map *map, int node, int node_rank);

/* A rank's index among all, when they are sorted by node; and the reverse. */
int node_map_index(const struct node_map *map, int rank);
int node_map_rank_at(const struct node_map *map, int index);
