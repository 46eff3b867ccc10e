#include "preload/describe.h"

#include "preload/datatypes.h"
#include "preload/groups.h"
#include "preload/recorder.h"
#include "preload/requests.h"
#include "trace/assertions.h"

static struct handles messages;

static int64_t peer_of(int rank)
{
    return rank == MPI_PROC_NULL ? TRACE_NOBODY : rank == MPI_ANY_SOURCE ? TRACE_ANY : rank;
}

void describe_send(enum trace_op op, const void *buffer, int64_t count, MPI_Datatype type, int peer,
                   int tag, MPI_Comm comm)
{
    draft.op = op;
    groups_use_comm(comm);
    draft.out.peer = peer_of(peer);
    if (peer == MPI_PROC_NULL)
        return;
    draft.out.tag = tag;
    datatypes_describe(&draft.out, buffer, count, type);
}

void describe_receive(enum trace_op op, const void *buffer, int64_t count, MPI_Datatype type,
                      int peer, int tag, MPI_Comm comm, const MPI_Status *status)
{
    draft.op = op;
    groups_use_comm(comm);
    draft.in.peer = peer_of(peer);
    if (peer == MPI_PROC_NULL)
        return;
    draft.in.tag = tag == MPI_ANY_TAG ? TRACE_ANY : tag;
    datatypes_describe(&draft.in, buffer, count, type);
    if (status)
        requests_read_status(status, &draft.in);
}

void describe_probe(bool found, int peer, MPI_Comm comm, const MPI_Message *message,
                    const MPI_Status *status)
{
    if (!found) {
        draft.op = TRACE_POLL;
        return;
    }
    describe_receive(message ? TRACE_MPROBE : TRACE_PROBE, NULL, 0, MPI_BYTE, peer, 0, comm,
                     status);
    if (!message)
        return;
    struct handle *entry = recorder_add(&messages, HANDLE_KEY(*message), NULL, &draft.number);
    entry->message.object = draft.object;
    entry->message.source = draft.in.peer;
    entry->message.tag = draft.in.tag;
    entry->message.bytes = draft.in.bytes;
}

void describe_matched_receive(const void *buffer, int64_t count, MPI_Datatype type,
                              MPI_Message message)
{
    int32_t number = handles_find(&messages, HANDLE_KEY(message));
    if (!number) {
        recorder_obstruct(TRACE_UNKNOWN_HANDLE);
        return;
    }
    const struct handle *entry = &messages.entries[number];
    draft.op = TRACE_MRECV;
    draft.number = number;
    draft.object = entry->message.object;
    datatypes_describe(&draft.in, buffer, count, type);
    draft.in.peer = entry->message.source;
    draft.in.tag = entry->message.tag;
    draft.in.bytes = entry->message.bytes;
    if (draft.in.bytes <= draft.in.block_bytes)
        draft.in.block_bytes = draft.in.stride_bytes = 0;
    handles_remove(&messages, number);
}

static void describe_side(struct trace_data *data, const struct side *side,
                          struct trace_share share, bool reduces)
{
    if (share.blocks == TRACE_NO_BLOCK || (side->buffer == MPI_IN_PLACE && !reduces))
        return;
    bool is_listed = share.blocks == TRACE_LISTED_BLOCKS;
    for (int peer = 0; peer < (is_listed ? share.count : 1); peer++) {
        int64_t count = !is_listed ? side->count
                        : side->count_bytes == sizeof(int)
                            ? ((const int *)side->counts)[peer]
                            : ((const MPI_Count *)side->counts)[peer];
        struct trace_data block = {0};
        int64_t element_bytes = datatypes_describe(&block, side->buffer, count,
                                                   side->types ? side->types[peer] : side->type);
        if (reduces && element_bytes)
            draft.element_bytes = element_bytes;
        if (block.bytes)
            data->address = block.address;
        if (is_listed)
            recorder_append(block.bytes);
        else
            data->bytes = block.bytes;
    }
}

void describe_collective(enum trace_op op, MPI_Comm comm, int root, const struct side *out,
                         const struct side *in)
{
    const struct handle *entry = groups_use_comm(comm);
    if (!entry)
        return;
    draft.op = op;
    draft.out.peer = root == MPI_ROOT ? 0 : peer_of(root);
    draft.flags = root == MPI_ROOT ? TRACE_IS_ROOT : 0;
    /* Libraries skip a collective whose count is 0, so even idle members must agree on that. */
    if (root == MPI_PROC_NULL)
        draft.out.tag = out->count != 0;
    struct trace_exchange exchange = trace_exchange_of(&draft, &entry->comm);
    if ((exchange.out.blocks && out->buffer == MPI_IN_PLACE) ||
        (exchange.in.blocks && in->buffer == MPI_IN_PLACE))
        draft.flags |= TRACE_IN_PLACE;
    bool reduces = trace_shape_of(op)->reduces;
    describe_side(&draft.out, out, exchange.out, reduces);
    draft.number = draft.length;
    describe_side(&draft.in, in, exchange.in, reduces);
}

void describe_operator(MPI_Op op)
{
    const MPI_Op predefined[] = {MPI_SUM, MPI_MAX, MPI_MIN,  MPI_PROD, MPI_LAND,   MPI_BAND,
                                 MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    int index = 0;
    while (index < COUNT_OF(predefined) && predefined[index] != op)
        index++;
    draft_has_user_operator = index == COUNT_OF(predefined);
}

void describe_origin(const void *buffer, int64_t count, MPI_Datatype type)
{
    datatypes_describe(&draft.out, buffer, count, type);
}

void describe_target(enum trace_op op, MPI_Win window, int peer, MPI_Aint displacement,
                     int64_t count, MPI_Datatype type)
{
    describe_epoch(op, window, peer, 0);
    draft.element_bytes = datatypes_describe(&draft.in, NULL, count, type);
    /* The displacement is in the target's units, so the type's own offset is kept apart. */
    draft.in.tag = draft.in.address <= INT32_MAX ? draft.in.address : 0;
    draft.in.address = peer == MPI_PROC_NULL ? 0 : displacement & (INT64_MAX / 2);
}

void describe_atomic(MPI_Op op, const void *result)
{
    draft.flags = op == MPI_REPLACE ? TRACE_REPLACE : op == MPI_NO_OP ? TRACE_NO_OP : 0;
    draft.number = (int64_t)((uintptr_t)result & (INT64_MAX / 2));
}

void describe_epoch(enum trace_op op, MPI_Win window, int peer, int assertions)
{
    draft.op = op;
    groups_use_window(window);
    draft.in.peer = peer_of(peer);
    draft.flags = assertions_to_flags(assertions);
}
