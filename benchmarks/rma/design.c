#include "rma/design.h"

struct entry {
    const char *name;
    unsigned backends;
};

static const struct entry syncs[] = {
    [RMA_PLAIN] = {"plain", RMA_ON_MPI},
    [RMA_ASSERTED] = {"asserted", RMA_ON_MPI},
    [RMA_PSCW] = {"pscw", RMA_ON_MPI},
    [RMA_FLUSH] = {"flush", RMA_ON_MPI},
    [RMA_NOTIFIED] = {"notified", RMA_ON_MPI},
    [RMA_DEFERRED] = {"deferred", RMA_ON_RELAY},
    [RMA_NAIVE] = {"naive", RMA_ON_RELAY},
    [RMA_TARGETED] = {"targeted", RMA_ON_RELAY},
    [RMA_COUNTED] = {"counted", RMA_ON_RELAY},
    [RMA_FUSED] = {"fused", RMA_ON_RELAY},
    [RMA_LOCK] = {"lock", RMA_ON_BOTH},
    [RMA_LOCK_SHARED] = {"lock-shared", RMA_ON_BOTH},
    [RMA_LOCK_EXCLUSIVE] = {"lock-exclusive", RMA_ON_BOTH},
};

static const struct entry aggregates[] = {
    [RMA_AGGREGATE_OFF] = {"off", RMA_ON_BOTH},
    [RMA_AGGREGATE_ON] = {"on", RMA_ON_RELAY},
    [RMA_AGGREGATE_INDEXED] = {"indexed", RMA_ON_MPI},
};

static const struct entry strideds[] = {
    [RMA_PACKED] = {"packed", RMA_ON_RELAY},     [RMA_SEGMENTS] = {"segments", RMA_ON_RELAY},
    [RMA_ASSISTED] = {"assisted", RMA_ON_RELAY}, [RMA_AUTO] = {"auto", RMA_ON_RELAY},
    [RMA_DATATYPE] = {"datatype", RMA_ON_MPI},   [RMA_CONTIGUOUS] = {"contiguous", RMA_ON_BOTH},
};

const char *rma_backend_name(int index)
{
    static const char *const names[] = {"mpi", "relay"};
    return NAME_AT(names, index);
}

const char *rma_kind_name(int index)
{
    static const char *const names[] = {"put", "get", "accumulate", "fetch-and-op",
                                        "compare-and-swap"};
    return NAME_AT(names, index);
}

const char *rma_move_name(int index)
{
    return rma_kind_is_atomic(index) ? NULL : rma_kind_name(index);
}

const char *rma_window_name(int index)
{
    static const char *const names[] = {"allocated", "created"};
    return NAME_AT(names, index);
}

const char *rma_schedule_name(int index)
{
    static const char *const names[] = {"issue-order", "serial", "interleaved"};
    return NAME_AT(names, index);
}

const char *rma_sync_name(int index)
{
    return index < COUNT_OF(syncs) ? syncs[index].name : NULL;
}

const char *rma_aggregate_name(int index)
{
    return index < COUNT_OF(aggregates) ? aggregates[index].name : NULL;
}

const char *rma_strided_name(int index)
{
    return index < COUNT_OF(strideds) ? strideds[index].name : NULL;
}

unsigned rma_sync_backends(int sync)
{
    return syncs[sync].backends;
}

unsigned rma_aggregate_backends(int aggregate)
{
    return aggregates[aggregate].backends;
}

unsigned rma_strided_backends(int strided)
{
    return strideds[strided].backends;
}

bool rma_sync_is_quadratic(int sync, bool has_neighbours)
{
    bool tells_neighbours = sync == RMA_PSCW || sync == RMA_NOTIFIED || sync == RMA_FUSED;
    return sync == RMA_NAIVE || (tells_neighbours && !has_neighbours);
}
