/* Divides a team into pairs of a sender and a receiver. */
#pragma once

#include "suite/benchmark.h"

struct pairing {
    int partner;   /* negative for a rank that is left over */
    bool sender;   /* the lower rank of the two */
    bool selected; /* in the pair that --pair names, or in any pair if it names none */
};

/* Collective. Follows the point's --placement and --pair, and sets the result's path. Where that
 * gives no pair, skips the point and returns false, on every rank. */
bool pairs_find(struct run *run, struct pairing *pairing);

/* Whether --side makes this rank work. */
bool pairs_works(const struct point *point, const struct pairing *pairing);

/* How a placement pairs the ranks of a map. These two call no MPI. */
struct pairs {
    const struct node_map *map;
    int distance; /* between the indices of partners; 0 for neighbours within a node */
};

struct pairs pairs_of(const struct node_map *map, enum placement placement);

/* -1 for a rank that is left over. */
int pairs_partner(struct pairs pairs, int rank);
