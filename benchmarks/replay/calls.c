#include "replay/calls.h"

#include "runtime/mpi4.h"
#include "trace/assertions.h"

bool calls_can_persist(const struct trace_call *call)
{
#ifndef MPI4_HAS_PARTITIONED
    if (trace_shape_of(call->op))
        return false;
#endif
    /* Each start of a wildcard must match what it matched then. */
    return call->op != TRACE_RECV || (call->in.peer != TRACE_ANY && call->in.tag != TRACE_ANY);
}

#define SEND(Name, Iname)                                                                          \
    (a->form == TRACE_BLOCKING ? MPI_##Name(OUT, comm)                                             \
                               : (a->form == TRACE_NONBLOCKING ? MPI_##Iname : MPI_##Name##_init)( \
                                     OUT, comm, a->request))

void calls_message(const struct arguments *a)
{
    const struct trace_call *call = a->step->call;
    const struct transfer *t = a->step->transfer;
    const struct layout *sent = &t->sent[a->sizes], *received = &t->received[a->sizes];
    const struct trace_data matched = script_received(a->step);
    const int to = objects_rank_of(call->out.peer), tag = (int)call->out.tag;
    const int from = objects_rank_of(matched.peer), from_tag = (int)matched.tag;
    const bool blocks = a->form == TRACE_BLOCKING, replaces = call->flags & TRACE_IN_PLACE;
    MPI_Comm comm = a->object->comm;
#define OUT t->out, sent->count, sent->type, to, tag
#define BUFFER t->in, received->count, received->type
#define IN BUFFER, from, from_tag
    switch (call->op) {
    case TRACE_SEND:
        SEND(Send, Isend);
        break;
    case TRACE_SSEND:
        SEND(Ssend, Issend);
        break;
    case TRACE_BSEND:
        SEND(Bsend, Ibsend);
        break;
    case TRACE_RECV:
        if (blocks)
            MPI_Recv(IN, comm, MPI_STATUS_IGNORE);
        else
            (a->form == TRACE_NONBLOCKING ? MPI_Irecv : MPI_Recv_init)(IN, comm, a->request);
        break;
    case TRACE_SENDRECV:
        if (blocks && replaces)
            MPI_Sendrecv_replace(BUFFER, to, tag, from, from_tag, comm, MPI_STATUS_IGNORE);
        else if (blocks)
            MPI_Sendrecv(OUT, IN, comm, MPI_STATUS_IGNORE);
#ifdef MPI4_HAS_PARTITIONED
        else if (replaces)
            MPI_Isendrecv_replace(BUFFER, to, tag, from, from_tag, comm, a->request);
        else
            MPI_Isendrecv(OUT, IN, comm, a->request);
#endif
        break;
#ifdef MPI4_HAS_PARTITIONED
    case TRACE_PSEND:
        MPI_Psend_init(t->out, (int)call->number, sent->count, MPI_BYTE, to, tag, comm,
                       MPI_INFO_NULL, a->request);
        break;
    case TRACE_PRECV:
        MPI_Precv_init(t->in, (int)call->number, received->count, MPI_BYTE, from, from_tag, comm,
                       MPI_INFO_NULL, a->request);
        break;
#endif
    case TRACE_PROBE:
        MPI_Probe(from, from_tag, comm, MPI_STATUS_IGNORE);
        break;
    case TRACE_MPROBE:
        MPI_Mprobe(from, from_tag, comm, &a->messages[call->number], MPI_STATUS_IGNORE);
        break;
    default:
        if (blocks)
            MPI_Mrecv(BUFFER, &a->messages[call->number], MPI_STATUS_IGNORE);
        else
            MPI_Imrecv(BUFFER, &a->messages[call->number], a->request);
    }
#undef OUT
#undef IN
}

#ifdef MPI4_HAS_PARTITIONED
#define PERSISTENT(Name, ...) MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, a->request)
#else
#define PERSISTENT(Name, ...) MPI_ERR_OTHER /* see calls_can_persist */
#endif

#define COLLECTIVE(op, Name, Iname, ...)                                                           \
    case TRACE_##op:                                                                               \
        (void)(a->form == TRACE_BLOCKING      ? MPI_##Name(__VA_ARGS__)                            \
               : a->form == TRACE_NONBLOCKING ? MPI_##Iname(__VA_ARGS__, a->request)               \
                                              : PERSISTENT(Name, __VA_ARGS__));                    \
        break

/* Reductions are an exclusive or, whose result is known in any order. */
void calls_collective(const struct arguments *a)
{
    const struct trace_call *call = a->step->call;
    const struct transfer *t = a->step->transfer;
    const bool in_place = call->flags & TRACE_IN_PLACE;
    const bool scatters = call->op == TRACE_SCATTER || call->op == TRACE_SCATTERV;
    const struct layout *r = &t->received[a->sizes];
    const struct layout *s = in_place && !scatters ? r : &t->sent[a->sizes];
    void *out = in_place && !scatters ? MPI_IN_PLACE : t->out;
    void *in = in_place && scatters ? MPI_IN_PLACE : t->in;
    const int root = call->flags & TRACE_IS_ROOT ? MPI_ROOT : objects_rank_of(call->out.peer);
    /* Of a broadcast or a reduction, in which a member may only send, only receive, or idle. */
    const int count = root == MPI_PROC_NULL ? (int)call->out.tag : MAX(s->count, r->count);
    MPI_Comm comm = a->object->comm;
    MPI_Datatype type = t->element;
#define OUT out, s->count, type
#define IN in, r->count, type
#define OUT_V out, s->counts, s->offsets, type
#define IN_V in, r->counts, r->offsets, type
#define REDUCED out, in, count, type, MPI_BXOR
    switch (call->op) {
        COLLECTIVE(BARRIER, Barrier, Ibarrier, comm);
        COLLECTIVE(BCAST, Bcast, Ibcast, t->is_root ? out : in, count, type, root, comm);
        COLLECTIVE(GATHER, Gather, Igather, OUT, IN, root, comm);
        COLLECTIVE(GATHERV, Gatherv, Igatherv, OUT, IN_V, root, comm);
        COLLECTIVE(SCATTER, Scatter, Iscatter, OUT, IN, root, comm);
        COLLECTIVE(SCATTERV, Scatterv, Iscatterv, OUT_V, IN, root, comm);
        COLLECTIVE(ALLGATHER, Allgather, Iallgather, OUT, IN, comm);
        COLLECTIVE(ALLGATHERV, Allgatherv, Iallgatherv, OUT, IN_V, comm);
        COLLECTIVE(ALLTOALL, Alltoall, Ialltoall, OUT, IN, comm);
        COLLECTIVE(ALLTOALLV, Alltoallv, Ialltoallv, OUT_V, IN_V, comm);
        COLLECTIVE(REDUCE, Reduce, Ireduce, REDUCED, root, comm);
        COLLECTIVE(ALLREDUCE, Allreduce, Iallreduce, REDUCED, comm);
        COLLECTIVE(SCAN, Scan, Iscan, REDUCED, comm);
        COLLECTIVE(EXSCAN, Exscan, Iexscan, REDUCED, comm);
        COLLECTIVE(REDUCE_SCATTER_BLOCK, Reduce_scatter_block, Ireduce_scatter_block, REDUCED,
                   comm);
        COLLECTIVE(REDUCE_SCATTER, Reduce_scatter, Ireduce_scatter, out, in, r->counts, type,
                   MPI_BXOR, comm);
        COLLECTIVE(NEIGHBOR_ALLGATHER, Neighbor_allgather, Ineighbor_allgather, OUT, IN, comm);
        COLLECTIVE(NEIGHBOR_ALLGATHERV, Neighbor_allgatherv, Ineighbor_allgatherv, OUT, IN_V, comm);
        COLLECTIVE(NEIGHBOR_ALLTOALL, Neighbor_alltoall, Ineighbor_alltoall, OUT, IN, comm);
        COLLECTIVE(NEIGHBOR_ALLTOALLV, Neighbor_alltoallv, Ineighbor_alltoallv, OUT_V, IN_V, comm);
    }
}

#define ONE_SIDED(Name, Rname, ...)                                                                \
    (void)(a->form == TRACE_BLOCKING ? MPI_##Name(__VA_ARGS__, window)                             \
                                     : MPI_##Rname(__VA_ARGS__, window, a->request))

/* Every operation leaves OBJECTS_WINDOW_BYTE where it writes. */
void calls_one_sided(const struct arguments *a)
{
    static const uint64_t zero;
    const struct trace_call *call = a->step->call;
    const struct transfer *t = a->step->transfer;
    const struct layout *origin = &t->sent[a->sizes], *target = &t->received[a->sizes];
    const int peer = objects_rank_of(call->in.peer);
    MPI_Op op = call->flags & TRACE_NO_OP     ? MPI_NO_OP
                : call->flags & TRACE_REPLACE ? MPI_REPLACE
                                              : MPI_BOR;
    MPI_Win window = a->object->window;
#define BOTH_SIDES origin->count, origin->type, TARGET
#define TARGET peer, a->displacement, target->count, target->type
    if (call->op == TRACE_PUT)
        ONE_SIDED(Put, Rput, t->out, BOTH_SIDES);
    else if (call->op == TRACE_GET)
        ONE_SIDED(Get, Rget, t->in, BOTH_SIDES);
    else if (call->op == TRACE_ACCUMULATE)
        ONE_SIDED(Accumulate, Raccumulate, t->out, BOTH_SIDES, op);
    else if (call->op == TRACE_GET_ACCUMULATE)
        ONE_SIDED(Get_accumulate, Rget_accumulate, t->out, origin->count, origin->type, t->in,
                  (int)(target->bytes / t->element_bytes), t->element, TARGET, op);
    else if (call->op == TRACE_FETCH_AND_OP)
        MPI_Fetch_and_op(t->out, t->in, t->element, peer, a->displacement, op, window);
    else
        MPI_Compare_and_swap(t->out, &zero, t->in, t->element, peer, a->displacement, window);
}

void calls_epoch(const struct arguments *a)
{
    static int (*const on_window[TRACE_OPS])(MPI_Win) = {
        [TRACE_WIN_COMPLETE] = MPI_Win_complete,           [TRACE_WIN_WAIT] = MPI_Win_wait,
        [TRACE_UNLOCK_ALL] = MPI_Win_unlock_all,           [TRACE_FLUSH_ALL] = MPI_Win_flush_all,
        [TRACE_FLUSH_LOCAL_ALL] = MPI_Win_flush_local_all, [TRACE_WIN_SYNC] = MPI_Win_sync};
    static int (*const on_target[TRACE_OPS])(int,
                                             MPI_Win) = {[TRACE_UNLOCK] = MPI_Win_unlock,
                                                         [TRACE_FLUSH] = MPI_Win_flush,
                                                         [TRACE_FLUSH_LOCAL] = MPI_Win_flush_local};
    const struct trace_call *call = a->step->call;
    const int peer = objects_rank_of(call->in.peer), assertions = assertions_of_flags(call->flags);
    MPI_Win window = a->object->window;
    if (on_window[call->op])
        on_window[call->op](window);
    else if (on_target[call->op])
        on_target[call->op](peer, window);
    else if (call->op == TRACE_FENCE)
        MPI_Win_fence(assertions, window);
    else if (call->op == TRACE_WIN_POST)
        MPI_Win_post(a->step->transfer->group, assertions, window);
    else if (call->op == TRACE_WIN_START)
        MPI_Win_start(a->step->transfer->group, assertions, window);
    else if (call->op == TRACE_LOCK)
        MPI_Win_lock(call->flags & TRACE_EXCLUSIVE ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, peer,
                     assertions, window);
    else
        MPI_Win_lock_all(assertions, window);
}
