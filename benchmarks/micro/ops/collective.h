/* Collective operations. collective_calls.c makes the calls, and collective.c measures them. */
#pragma once

#include "runtime/bytes.h"

/* The arguments of a call. A block is --size bytes; each array has an entry per peer. */
struct collective_call {
    void *send, *receive; /* either may be MPI_IN_PLACE */
    struct bytes block;
    int *counts, *offsets;     /* in elements */
    int *byte_offsets;         /* for alltoallw */
    MPI_Aint *address_offsets; /* for neighbor_alltoallw */
    MPI_Datatype *types;
    MPI_Op op;
    int root;
    bool is_root;
    MPI_Comm comm;
};

enum collective_trait {
    NO_DATA = 1 << 0,
    FROM_ROOT = 1 << 1,    /* only the root sends */
    TO_ROOT = 1 << 2,      /* only the root receives */
    PERSONALIZED = 1 << 3, /* a sender has a different block for each peer */
    REDUCES = 1 << 4,      /* a receiver gets one block, made of all those sent to it */
    PREFIX = 1 << 5,       /* a scan: it covers only the ranks up to the receiver */
    NOT_SELF = 1 << 6,     /* a rank receives nothing from itself */
    NEIGHBOURS = 1 << 7,   /* a rank's peers are its two neighbours in a ring */
    BYTE_OFFSETS = 1 << 8, /* displacements are ints that count bytes */
};

struct collective {
    const char *name, *persistent_name, *persistent_function;
    unsigned traits;
    void (*block)(const struct collective_call *call);
    void (*post)(const struct collective_call *call, MPI_Request *request);
    int (*create)(const struct collective_call *call, MPI_Request *request);
    bool (*can_create)(void);
};

/* NULL past the last. */
const struct collective *collective_get(int index);
