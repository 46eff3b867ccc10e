/* Where each worker is. It is worked out when asked for, and the latest answers are kept. */
#pragma once

#include "runtime/team.h"

struct location {
    int rank; /* among the workers */
    int world_rank, node;
    int node_rank, node_workers;
    int next_on_node; /* the workers of a node form a ring */
    int server;       /* the rank of the world that takes its batches: itself or its ghost */
};

enum { LOCATIONS_KEPT = 64 };

struct locations {
    const struct node_map *world;
    struct node_map workers;
    struct location kept[LOCATIONS_KEPT];
};

/* The rank in its node of a worker's ghost. A node's ghosts come after its workers. */
static inline int locations_ghost_of(int node_rank, int node_workers, int node_size)
{
    return node_workers + node_rank % (node_size - node_workers);
}

/* Collective over the world. A ghost's `workers` is NULL. */
struct locations *locations_create(const struct team *world, const struct team *workers);
void locations_free(struct locations *locations);

/* locations_find, without its shortcut. */
struct location locations_work_out(const struct locations *locations, int rank);

static inline struct location locations_find(struct locations *locations, int rank)
{
    struct location *kept = &locations->kept[(unsigned)rank % LOCATIONS_KEPT];
    if (kept->rank != rank)
        *kept = locations_work_out(locations, rank);
    return *kept;
}
