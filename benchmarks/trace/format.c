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

enum trace_blocks trace_blocks_on(struct trace_side side, bool is_root)
{
    bool present = side.ranks == TRACE_ON_ALL || (side.ranks == TRACE_ON_ROOT) == is_root;
    return present ? side.blocks : TRACE_NO_BLOCK;
}

const char *trace_obstacle_text(int index)
{
    static const char *const texts[TRACE_OBSTACLES] = {
        [TRACE_CALL_FAILED] = "returned an error",
        [TRACE_CONCURRENT] = "ran while another thread was in MPI",
        [TRACE_UNKNOWN_HANDLE] = "uses a handle of another job, or of an unrecorded call",
        [TRACE_INTER_COLLECTIVE] = "is a collective on an intercommunicator",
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
