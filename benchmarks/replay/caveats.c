#include "replay/caveats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/library.h"

/* Whether other ranks can learn from the call how far this one has come. */
static bool signals_peers(int64_t op)
{
    return (op >= TRACE_SEND && op <= TRACE_MRECV) || op == TRACE_START || trace_shape_of(op) ||
           (op >= TRACE_FENCE && op <= TRACE_WIN_WAIT);
}

/* Fetching atomics and MPI_Win_sync show it. So does a small access that is repeated with no other
 * synchronisation in between: a get that waits for a flag, or a write that sets one again. */
static bool synchronises_through_windows(const struct trace *trace, const struct script *script)
{
    const int64_t flag_bytes = 64;
    int64_t *last_phases = memory_new(trace->call_count, sizeof *last_phases), phase = 1;
    bool found = false;
    for (int64_t index = 0; index < script->step_count && !found; index++) {
        const struct trace_call *call = script->steps[index].call;
        phase += signals_peers(call->op);
        found = call->op == TRACE_WIN_SYNC;
        if (!trace_is_one_sided(call->op) || call->in.peer == TRACE_NOBODY)
            continue;
        int64_t *last_phase = &last_phases[call - trace->calls];
        found =
            call->op > TRACE_ACCUMULATE || (call->in.bytes <= flag_bytes && *last_phase == phase);
        *last_phase = phase;
    }
    free(last_phases);
    return found;
}

/* Whether the library is the recording's, and this rank shares its node with the same others. */
static bool runs_as_recorded(const struct trace_header *header, const struct team *team)
{
    char *library = library_name(library_version());
    bool is_same = strncmp(library, header->library, sizeof header->library - 1) == 0;
    free(library);
    uint64_t *hosts = memory_new(team->size, sizeof *hosts);
    team_allgather(team, &header->host, sizeof *hosts, hosts);
    for (int rank = 0; rank < team->size; rank++)
        is_same &= (hosts[rank] == header->host) == (node_map_node(&team->map, rank) == team->node);
    free(hosts);
    return is_same;
}

void caveats_flag(struct run *run, const struct trace *trace, const struct script *script)
{
    const double tolerance = 0.05;
    struct result *result = run->result;
    if (!team_all(run->team, !synchronises_through_windows(trace, script)))
        result_flag(result, FLAG_FIXED_ORDER);
    if (team_all(run->team, runs_as_recorded(&trace->header, run->team)) &&
        run->point->progress == PROGRESS_NONE && run->point->work_scale == 1 &&
        fabs(result->total_us / result->recorded_us - 1) > tolerance)
        result_flag(result, FLAG_UNLIKE_RECORDING);
}
