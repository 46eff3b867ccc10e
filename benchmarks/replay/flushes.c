#include "replay/flushes.h"

#include "base/memory.h"

enum { NEEDS_NO_FLUSH, NEEDS_LOCAL_FLUSH, NEEDS_FLUSH };

struct flushes flushes_create(int targets)
{
    return (struct flushes){memory_new(targets, 1), .targets = targets};
}

void flushes_note_access(struct flushes *flushes, const struct trace_call *call)
{
    /* A call that fetches is over once it is complete at its origin, which a wait also tells. */
    bool fetches = call->op != TRACE_PUT && call->op != TRACE_ACCUMULATE;
    if (call->in.peer == TRACE_NOBODY || (fetches && call->request))
        return;
    uint8_t *needs = &flushes->needs[call->in.peer];
    flushes->needy += *needs == NEEDS_NO_FLUSH;
    *needs = MAX(*needs, fetches ? NEEDS_LOCAL_FLUSH : NEEDS_FLUSH);
}

void flushes_note_flush(struct flushes *flushes, const struct trace_call *call)
{
    bool is_local = call->op == TRACE_FLUSH_LOCAL || call->op == TRACE_FLUSH_LOCAL_ALL;
    bool is_single = call->op == TRACE_FLUSH_LOCAL || call->op == TRACE_FLUSH;
    int64_t end = is_single ? call->in.peer + 1 : flushes->targets;
    for (int64_t peer = is_single ? MAX(call->in.peer, 0) : 0; peer < end && flushes->needy;
         peer++) {
        uint8_t *needs = &flushes->needs[peer];
        if (*needs == NEEDS_LOCAL_FLUSH || (*needs == NEEDS_FLUSH && !is_local)) {
            *needs = NEEDS_NO_FLUSH;
            flushes->needy--;
        }
    }
}
