#include "micro/traffic/pairs.h"

struct pairs pairs_of(const struct node_map *map, enum placement placement)
{
    int largest = node_map_largest_node_size(map);
    bool across =
        placement == PLACEMENT_ACROSS || (placement != PLACEMENT_WITHIN && map->nodes > 1);
    /* Sorted by node, two ranks this far apart cannot be on one. */
    return (struct pairs){map, across ? MAX(largest, (map->ranks + 1) / 2) : 0};
}

int pairs_partner(struct pairs pairs, int rank)
{
    const struct node_map *map = pairs.map;
    if (pairs.distance == 0) {
        int node = node_map_node(map, rank), other = node_map_node_rank(map, rank) ^ 1;
        return other < node_map_node_size(map, node) ? node_map_rank(map, node, other) : -1;
    }
    int index = node_map_index(map, rank);
    int other = index < pairs.distance ? index + pairs.distance : index - pairs.distance;
    return other < map->ranks ? node_map_rank_at(map, other) : -1;
}

bool pairs_find(struct run *run, struct pairing *pairing)
{
    const struct team *team = run->team;
    const struct point *point = run->point;
    struct pairs all = pairs_of(&team->map, point->placement);
    int partner = pairs_partner(all, team->rank), pairs = 0, number = 0;
    for (int rank = 0; rank < team->size; rank++) {
        bool sends = pairs_partner(all, rank) > rank;
        pairs += sends;
        number += sends && rank < MIN(team->rank, partner);
    }

    if (pairs == 0)
        return error_skip(run->error, point->placement == PLACEMENT_ACROSS
                                          ? "pairs across nodes need two nodes"
                                          : "no node has two ranks to pair");
    if (point->pair >= pairs)
        return error_skip(run->error, "the ranks form only %d pair%s", pairs, pairs > 1 ? "s" : "");
    *pairing = (struct pairing){
        .partner = partner,
        .sender = team->rank < partner,
        .selected = partner >= 0 && (point->pair < 0 || point->pair == number),
    };
    run->result->path = team_paths(team, partner < 0 ? PATH_NONE : team_path_to(team, partner));
    return true;
}

bool pairs_works(const struct point *point, const struct pairing *pairing)
{
    return pairing->partner >= 0 && point->side != (pairing->sender ? SIDE_RECEIVER : SIDE_SENDER);
}
