#include "micro/traffic/pairs.h"

#include <stdlib.h>

#include "base/memory.h"

/* The ranks, node by node, and in order within each node. */
static int *sort_by_node(const int *node_of, int ranks, int *largest_node_size)
{
    int *first = memory_new(ranks + 1, sizeof *first), *sorted = memory_new(ranks, sizeof *sorted);
    *largest_node_size = 0;
    for (int rank = 0; rank < ranks; rank++) {
        int size = ++first[node_of[rank] + 1];
        *largest_node_size = MAX(*largest_node_size, size);
    }
    for (int node = 0; node < ranks; node++)
        first[node + 1] += first[node];
    for (int rank = 0; rank < ranks; rank++)
        sorted[first[node_of[rank]]++] = rank;
    free(first);
    return sorted;
}

int pairs_assign(const int *node_of, int ranks, enum placement placement, int *partner_of)
{
    int largest, pairs = 0, *sorted = sort_by_node(node_of, ranks, &largest);
    bool across =
        placement == PLACEMENT_ACROSS || (placement != PLACEMENT_WITHIN && largest < ranks);
    /* Two ranks this far apart in the sorted list cannot be on one node. */
    int distance = across ? MAX(largest, (ranks + 1) / 2) : 1;

    for (int rank = 0; rank < ranks; rank++)
        partner_of[rank] = -1;
    for (int position = 0; position + distance < ranks; position++) {
        int a = sorted[position], b = sorted[position + distance];
        if (partner_of[a] >= 0 || (node_of[a] != node_of[b]) != across)
            continue;
        partner_of[a] = b;
        partner_of[b] = a;
        pairs++;
    }
    free(sorted);
    return pairs;
}

bool pairs_find(struct run *run, struct pairing *pairing)
{
    const struct team *team = run->team;
    const struct point *point = run->point;
    int *partner_of = memory_new(team->size, sizeof *partner_of);
    int pairs = pairs_assign(team->node_of, team->size, point->placement, partner_of);
    int partner = partner_of[team->rank], number = 0;
    for (int rank = 0; rank < MIN(team->rank, partner); rank++)
        number += partner_of[rank] > rank;
    free(partner_of);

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
