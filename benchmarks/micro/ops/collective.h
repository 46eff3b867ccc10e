/* Collective operations: the calls (collective_calls.c), and the data that they move
 * (collective.c). */
#pragma once

#include "runtime/bytes.h"

enum { COLLECTIVE_ROOT = 0 };

/* The arguments of a call. A block is --size bytes; each array has an entry per peer. */
struct collective_call {
    char *send, *receive;
    struct bytes block;
    int *counts, *offsets;     /* in elements */
    int *byte_offsets;         /* for alltoallw */
    MPI_Aint *address_offsets; /* for neighbor_alltoallw */
    MPI_Datatype *types;
    bool is_root;
    MPI_Comm comm;
    MPI_Request request;
};

enum collective_trait {
    MOVES_NOTHING = 1 << 0,
    FROM_ROOT = 1 << 1,    /* only the root sends */
    TO_ROOT = 1 << 2,      /* only the root receives */
    PERSONAL = 1 << 3,     /* a sender has another block for each peer */
    SUMS = 1 << 4,         /* a receiver gets one block, the sum of those sent to it */
    UP_TO_SELF = 1 << 5,   /* and only from the ranks up to itself */
    NOT_SELF = 1 << 6,     /* it gets nothing from itself */
    NEIGHBOURS = 1 << 7,   /* the peers are the two beside it in a ring, not all ranks */
    BYTE_OFFSETS = 1 << 8, /* displacements are bytes in an int */
};

struct collective {
    const char *name, *persistent_name, *persistent_function;
    unsigned traits;
    void (*post)(void *call);
    int (*create)(struct collective_call *call);
    bool (*can_create)(void);
};

/* NULL past the last. */
const struct collective *collective_get(int index);
