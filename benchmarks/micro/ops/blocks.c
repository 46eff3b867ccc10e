#include "micro/ops/blocks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "micro/ops/collective.h"

struct blocks blocks_lay_out(unsigned traits, const struct point *point, int rank, int ranks)
{
    struct blocks b = {
        .traits = traits,
        .rank = rank,
        .ranks = ranks,
        .root = (int)MAX(point->root, 0),
        .slots = (int)point->in_flight,
        .block_bytes = MAX(point->size_bytes, 0),
        .peers = traits & NEIGHBOURS ? MIN(ranks - 1, 2) : ranks,
        .neighbours = {(rank + ranks - 1) % ranks, (rank + 1) % ranks},
    };
    const bool is_root = rank == b.root;

    /* Where there is a root, only the root passes MPI_IN_PLACE. */
    bool in_place =
        point->in_place == IN_PLACE_ON && (is_root || !(traits & (FROM_ROOT | TO_ROOT)));
    b.receives_in_place = in_place && (traits & FROM_ROOT);
    b.sends_in_place = in_place && !b.receives_in_place;

    bool sends = is_root || !(traits & FROM_ROOT);
    bool receives = is_root ? !(traits & NOT_SELF) : !(traits & TO_ROOT);
    receives &= !b.receives_in_place;
    b.send_blocks = !sends ? 0 : traits & PERSONALIZED ? b.peers : 1;
    b.receive_blocks = !receives ? 0 : traits & (REDUCES | FROM_ROOT) ? 1 : b.peers;

    b.send.slot_bytes = b.sends_in_place ? 0 : b.send_blocks * b.block_bytes;
    /* The root of an exclusive scan gets nothing, but must still pass a buffer. */
    b.receive.slot_bytes =
        MAX(b.receive_blocks, b.sends_in_place ? b.send_blocks : 1) * b.block_bytes;
    return b;
}

double blocks_needed_bytes(const struct blocks *b)
{
    /* Libraries stage a reduction in buffers of their own, as large as what is sent. */
    double staged_bytes = b->traits & REDUCES ? 2.0 * b->send_blocks * (double)b->block_bytes : 0;
    return b->slots * ((double)b->send.slot_bytes + (double)b->receive.slot_bytes + staged_bytes);
}

void blocks_allocate(struct blocks *b)
{
    b->send.start = memory_buffer(b->slots * b->send.slot_bytes);
    b->receive.start = memory_buffer(b->slots * b->receive.slot_bytes);
}

void blocks_free(struct blocks *b)
{
    free(b->receive.start);
    free(b->send.start);
}

int blocks_peer_rank(const struct blocks *b, int peer)
{
    return b->traits & NEIGHBOURS ? b->neighbours[peer] : peer;
}

static char *block_in(const struct blocks *b, struct blocks_buffer buffer, int slot, int block)
{
    return buffer.start + slot * buffer.slot_bytes + block * b->block_bytes;
}

void *blocks_send_buffer(const struct blocks *b, int slot)
{
    return b->sends_in_place ? MPI_IN_PLACE : block_in(b, b->send, slot, 0);
}

void *blocks_receive_buffer(const struct blocks *b, int slot)
{
    return b->receives_in_place ? MPI_IN_PLACE : block_in(b, b->receive, slot, 0);
}

/* In place, a gather's one block already lies where the rank would receive it. */
static char *source_of(const struct blocks *b, int slot, int block)
{
    if (!b->sends_in_place)
        return block_in(b, b->send, slot, block);
    return block_in(b, b->receive, slot, b->traits & (REDUCES | PERSONALIZED) ? block : b->rank);
}

/* Tells apart the blocks of one sender. */
static uint32_t key_of(const struct blocks *b, int slot, int to)
{
    return b->traits & PERSONALIZED ? (uint32_t)slot * b->ranks + to : (uint32_t)slot;
}

void blocks_prepare(const struct blocks *b, uint32_t iteration)
{
    const bool is_overwritten = b->sends_in_place && (b->traits & (REDUCES | PERSONALIZED));
    for (int slot = 0; slot < b->slots; slot++) {
        for (int block = 0; block < b->send_blocks; block++) {
            struct reduction_block sent = {
                .address = source_of(b, slot, block),
                .size_bytes = b->block_bytes,
                .key = key_of(b, slot, blocks_peer_rank(b, block)),
                .iteration = iteration,
                .first_rank = b->rank,
                .ranks = 1,
            };
            reduction_write(&b->reduction, &sent, iteration == 0 || is_overwritten);
        }
    }
}

/* A block that is only moved is a reduction over its one sender. */
static bool check_block(const struct blocks *b, int slot, int block, uint32_t iteration)
{
    struct reduction_block received = {
        .address = block_in(b, b->receive, slot, block),
        .size_bytes = b->block_bytes,
        .key = key_of(b, slot, b->rank),
        .iteration = iteration,
        .ranks = 1,
    };
    if (b->traits & REDUCES)
        received.ranks = b->traits & PREFIX ? b->rank + !(b->traits & NOT_SELF) : b->ranks;
    else
        received.first_rank = b->traits & FROM_ROOT ? b->root : blocks_peer_rank(b, block);
    return reduction_check(&b->reduction, &received);
}

bool blocks_check(const struct blocks *b, uint32_t iteration)
{
    for (int slot = 0; slot < b->slots; slot++)
        for (int block = 0; block < b->receive_blocks; block++)
            if (!check_block(b, slot, block, iteration))
                return false;
    return true;
}
