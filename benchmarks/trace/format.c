#include "trace/format.h"

#include <endian.h>
#include <string.h>

#include "base/random.h"

bool trace_group_of(const struct trace_call *call, struct trace_group *group)
{
    int64_t next = 0;
    for (int part = 0; part < TRACE_PARTS; part++) {
        if (next >= call->length || call->list[next] < 0 || call->list[next] >= call->length - next)
            return false;
        group->counts[part] = (int)call->list[next];
        group->values[part] = &call->list[next + 1];
        next += 1 + call->list[next];
    }
    return next == call->length;
}

const struct trace_shape *trace_shape_of(int64_t op)
{
#define SIDE(blocks, ranks)                                                                        \
    {                                                                                              \
        TRACE_##blocks, TRACE_##ranks                                                              \
    }
#define ONE SIDE(ONE_BLOCK, ON_ALL)
#define EQUAL SIDE(EQUAL_BLOCKS, ON_ALL)
#define LISTED SIDE(LISTED_BLOCKS, ON_ALL)
    static const struct trace_shape shapes[] = {
        [TRACE_BCAST] = {SIDE(ONE_BLOCK, ON_ROOT), .in = SIDE(ONE_BLOCK, OFF_ROOT)},
        [TRACE_GATHER] = {ONE, .in = SIDE(EQUAL_BLOCKS, ON_ROOT)},
        [TRACE_GATHERV] = {ONE, .in = SIDE(LISTED_BLOCKS, ON_ROOT)},
        [TRACE_SCATTER] = {SIDE(EQUAL_BLOCKS, ON_ROOT), .in = ONE},
        [TRACE_SCATTERV] = {SIDE(LISTED_BLOCKS, ON_ROOT), .in = ONE},
        [TRACE_ALLGATHER] = {ONE, .in = EQUAL},
        [TRACE_ALLGATHERV] = {ONE, .in = LISTED},
        [TRACE_ALLTOALL] = {EQUAL, .in = EQUAL},
        [TRACE_ALLTOALLV] = {LISTED, .in = LISTED},
        [TRACE_REDUCE] = {ONE, SIDE(ONE_BLOCK, ON_ROOT), .reduces = true},
        [TRACE_ALLREDUCE] = {ONE, ONE, .reduces = true},
        [TRACE_SCAN] = {ONE, ONE, .reduces = true},
        [TRACE_EXSCAN] = {ONE, ONE, .reduces = true},
        [TRACE_REDUCE_SCATTER_BLOCK] = {EQUAL, EQUAL, .reduces = true},
        [TRACE_REDUCE_SCATTER] = {LISTED, LISTED, .reduces = true},
        [TRACE_NEIGHBOR_ALLGATHER] = {ONE, EQUAL, .neighbors = true},
        [TRACE_NEIGHBOR_ALLGATHERV] = {ONE, LISTED, .neighbors = true},
        [TRACE_NEIGHBOR_ALLTOALL] = {EQUAL, EQUAL, .neighbors = true},
        [TRACE_NEIGHBOR_ALLTOALLV] = {LISTED, LISTED, .neighbors = true},
    };
    return op >= TRACE_BARRIER && op < COUNT_OF(shapes) ? &shapes[op] : NULL;
}

static struct trace_share share_of(struct trace_side side, bool is_present, int peers)
{
    if (!is_present || side.blocks == TRACE_NO_BLOCK)
        return (struct trace_share){TRACE_NO_BLOCK, 0};
    return (struct trace_share){side.blocks, side.blocks == TRACE_ONE_BLOCK ? 1 : peers};
}

struct trace_exchange trace_exchange_of(const struct trace_call *call,
                                        const struct trace_comm *comm)
{
    const struct trace_shape *shape = trace_shape_of(call->op);
    const bool is_inter = comm->remote_size > 0, takes_part = call->out.peer != TRACE_NOBODY;
    const bool is_root = is_inter ? call->flags & TRACE_IS_ROOT : call->out.peer == comm->rank;
    /* The root of an intercommunicator has no block of its own. */
    const bool is_on[] = {[TRACE_ON_ALL] = takes_part && !(is_inter && is_root),
                          [TRACE_ON_ROOT] = is_root,
                          [TRACE_OFF_ROOT] = takes_part && !is_root};
    /* What a reduction scatters is divided among the local group. */
    const int peers = is_inter && !shape->reduces ? comm->remote_size : comm->size;
    struct trace_exchange exchange = {
        share_of(shape->out, is_on[shape->out.ranks],
                 shape->neighbors ? comm->destinations : peers),
        share_of(shape->in, is_on[shape->in.ranks], shape->neighbors ? comm->sources : peers),
        is_root};
    if (call->flags & TRACE_IN_PLACE && call->op == TRACE_ALLTOALLV)
        exchange.out = (struct trace_share){TRACE_NO_BLOCK, 0};
    return exchange;
}

const char *trace_obstacle_text(int index)
{
    static const char *const texts[TRACE_OBSTACLES] = {
        [TRACE_CALL_FAILED] = "returned an error",
        [TRACE_CONCURRENT] = "ran while another thread was in MPI",
        [TRACE_UNKNOWN_HANDLE] = "uses a handle of another job, or of an unrecorded call",
        [TRACE_UNKNOWN_MATCH] = "leaves it unknown which message a receive matched",
    };
    return NAME_AT(texts, index);
}

uint64_t trace_checksum(uint64_t previous, const uint8_t *bytes, size_t count)
{
    uint64_t sum = previous + count;
    for (size_t done = 0; done < count; done += sizeof sum) {
        uint64_t word = 0;
        if (count - done >= sizeof word)
            memcpy(&word, bytes + done, sizeof word);
        else
            memcpy(&word, bytes + done, count - done);
        sum = random_mix(sum ^ le64toh(word));
    }
    return sum;
}
