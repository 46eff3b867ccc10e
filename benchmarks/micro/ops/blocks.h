/* The data of a collective: which blocks a rank holds, and what each must contain afterwards. */
#pragma once

#include "micro/ops/reduction.h"
#include "suite/point.h"

/* One buffer of every operation in flight. */
struct blocks_buffer {
    char *start;
    size_t slot_bytes;
};

struct blocks {
    unsigned traits; /* of enum collective_trait */
    int rank, ranks, root;
    int slots; /* operations in flight */
    size_t block_bytes;
    int peers, neighbours[2];
    int send_blocks, receive_blocks;
    bool sends_in_place, receives_in_place; /* this rank passes MPI_IN_PLACE for that buffer */
    struct blocks_buffer send, receive;
    struct reduction reduction; /* stays zeroed unless the collective reduces */
};

/* Leaves the buffers to blocks_allocate, and the reduction to the caller. */
struct blocks blocks_lay_out(unsigned traits, const struct point *point, int rank, int ranks);
double blocks_needed_bytes(const struct blocks *b);
void blocks_allocate(struct blocks *b);
void blocks_free(struct blocks *b);

int blocks_peer_rank(const struct blocks *b, int peer);

/* The arguments of one operation in flight. Either may be MPI_IN_PLACE. */
void *blocks_send_buffer(const struct blocks *b, int slot);
void *blocks_receive_buffer(const struct blocks *b, int slot);

/* As the hooks of a subject. */
void blocks_prepare(const struct blocks *b, uint32_t iteration);
bool blocks_check(const struct blocks *b, uint32_t iteration);
