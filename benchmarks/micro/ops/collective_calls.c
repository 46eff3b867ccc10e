#include "micro/ops/collective.h"
#include "runtime/mpi4.h"

#define BLOCK c->block.count, c->block.type
#define BLOCKS c->counts, c->offsets, c->block.type
#define REDUCED c->block.type, c->op

/* X(name, Name, traits, arguments before the communicator) */
/* clang-format off */
#define COLLECTIVES(X) \
    X(barrier, Barrier, NO_DATA, ) \
    X(bcast, Bcast, FROM_ROOT | NOT_SELF, c->is_root ? c->send : c->receive, BLOCK, c->root,) \
    X(gather, Gather, TO_ROOT, c->send, BLOCK, c->receive, BLOCK, c->root,) \
    X(gatherv, Gatherv, TO_ROOT, c->send, BLOCK, c->receive, BLOCKS, c->root,) \
    X(scatter, Scatter, FROM_ROOT | PERSONALIZED, c->send, BLOCK, c->receive, BLOCK, c->root,) \
    X(scatterv, Scatterv, FROM_ROOT | PERSONALIZED, c->send, BLOCKS, c->receive, BLOCK, c->root,) \
    X(allgather, Allgather, 0, c->send, BLOCK, c->receive, BLOCK,) \
    X(allgatherv, Allgatherv, 0, c->send, BLOCK, c->receive, BLOCKS,) \
    X(alltoall, Alltoall, PERSONALIZED, c->send, BLOCK, c->receive, BLOCK,) \
    X(alltoallv, Alltoallv, PERSONALIZED, c->send, BLOCKS, c->receive, BLOCKS,) \
    X(alltoallw, Alltoallw, PERSONALIZED | BYTE_OFFSETS, \
      c->send, c->counts, c->byte_offsets, c->types, c->receive, c->counts, c->byte_offsets, c->types,) \
    X(reduce, Reduce, REDUCES | TO_ROOT, c->send, c->receive, c->block.count, REDUCED, c->root,) \
    X(allreduce, Allreduce, REDUCES, c->send, c->receive, c->block.count, REDUCED,) \
    X(reduce_scatter, Reduce_scatter, REDUCES | PERSONALIZED, c->send, c->receive, c->counts, REDUCED,) \
    X(reduce_scatter_block, Reduce_scatter_block, REDUCES | PERSONALIZED, \
      c->send, c->receive, c->block.count, REDUCED,) \
    X(scan, Scan, REDUCES | PREFIX, c->send, c->receive, c->block.count, REDUCED,) \
    X(exscan, Exscan, REDUCES | PREFIX | NOT_SELF, c->send, c->receive, c->block.count, REDUCED,) \
    X(neighbor_allgather, Neighbor_allgather, NEIGHBOURS, c->send, BLOCK, c->receive, BLOCK,) \
    X(neighbor_allgatherv, Neighbor_allgatherv, NEIGHBOURS, c->send, BLOCK, c->receive, BLOCKS,) \
    X(neighbor_alltoall, Neighbor_alltoall, NEIGHBOURS | PERSONALIZED, \
      c->send, BLOCK, c->receive, BLOCK,) \
    X(neighbor_alltoallv, Neighbor_alltoallv, NEIGHBOURS | PERSONALIZED, \
      c->send, BLOCKS, c->receive, BLOCKS,) \
    X(neighbor_alltoallw, Neighbor_alltoallw, NEIGHBOURS | PERSONALIZED, \
      c->send, c->counts, c->address_offsets, c->types, \
      c->receive, c->counts, c->address_offsets, c->types,)

#define DEFINE_CALLS(name, Name, traits, ...) \
    static void block_##name(const struct collective_call *c) \
    { \
        MPI_##Name(__VA_ARGS__ c->comm); \
    } \
    static void post_##name(const struct collective_call *c, MPI_Request *request) \
    { \
        MPI_I##name(__VA_ARGS__ c->comm, request); \
    }

#ifdef MPI4_PERSISTENT
#define DEFINE_CREATE(name, Name, traits, ...) \
    MPI4_WEAK(MPI4_PERSISTENT(Name)) \
    static int create_##name(const struct collective_call *c, MPI_Request *request) \
    { \
        return MPI4_PERSISTENT(Name)(__VA_ARGS__ c->comm, MPI_INFO_NULL, request); \
    } \
    static bool can_create_##name(void) \
    { \
        return MPI4_PERSISTENT(Name); \
    }
#define CREATE_HOOKS(name) create_##name, can_create_##name
#else
#define DEFINE_CREATE(...)
#define CREATE_HOOKS(name) NULL, NULL
#endif

#define ROW(name, Name, traits, ...) \
    {"i" #name, #name "_init", "MPI_" #Name "_init", traits, \
     block_##name, post_##name, CREATE_HOOKS(name)},

COLLECTIVES(DEFINE_CALLS)
COLLECTIVES(DEFINE_CREATE)
static const struct collective collectives[] = {COLLECTIVES(ROW)};
/* clang-format on */

const struct collective *collective_get(int index)
{
    return index < COUNT_OF(collectives) ? &collectives[index] : NULL;
}
