#include "replay/transfers.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "runtime/library.h"
#include "runtime/mpi4.h"

struct vector {
    int64_t blocks, block_bytes, stride_bytes, element_bytes;
    MPI_Datatype type;
};

struct builder {
    struct transfers *transfers;
    struct objects *objects;
    struct error *error;
    int largest_tag;
};

static int checked_count(struct builder *builder, int64_t count)
{
    if (count > INT_MAX)
        error_skip(builder->error, "a call moves more than 2 GiB, which is not replayed");
    return count > INT_MAX ? 0 : (int)count;
}

/* The widest unsigned integer that divides every size in `sizes`, which is their bitwise or. */
static void choose_element(struct transfer *transfer, int64_t sizes)
{
    int width = __builtin_ctzll(sizes | 8);
    const MPI_Datatype types[] = {MPI_BYTE, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T};
    transfer->element = types[width];
    transfer->element_bytes = 1 << width;
}

static MPI_Datatype vector_type(struct builder *builder, struct vector wanted, MPI_Datatype element)
{
    struct transfers *transfers = builder->transfers;
    for (int64_t index = transfers->vector_count - 1; index >= 0; index--) {
        const struct vector *known = &transfers->vectors[index];
        if (known->blocks == wanted.blocks && known->block_bytes == wanted.block_bytes &&
            known->stride_bytes == wanted.stride_bytes &&
            known->element_bytes == wanted.element_bytes)
            return known->type;
    }
    MPI_Type_create_hvector(checked_count(builder, wanted.blocks),
                            checked_count(builder, wanted.block_bytes / wanted.element_bytes),
                            wanted.stride_bytes, element, &wanted.type);
    MPI_Type_commit(&wanted.type);
    MEMORY_APPEND(transfers->vectors, transfers->vector_count, wanted);
    return wanted.type;
}

/* Fills both sizes. Returns the bytes that the data spans. */
static int64_t lay_out(struct builder *builder, const struct transfer *transfer,
                       struct layout layouts[SIZES], const struct trace_data *data)
{
    int element_bytes = transfer->element_bytes;
    for (int sizes = 0; sizes < SIZES; sizes++) {
        int64_t bytes = sizes == SIZES_MINIMAL ? MIN(data->bytes, element_bytes) : data->bytes;
        layouts[sizes] = (struct layout){checked_count(builder, bytes / element_bytes),
                                         transfer->element, .bytes = bytes};
    }
    if (!data->block_bytes || data->bytes <= data->block_bytes)
        return data->bytes;

    /* Whole pages beyond the first between two blocks would cost only memory. */
    int64_t hole_bytes = data->stride_bytes - data->block_bytes;
    hole_bytes = hole_bytes < 8 * KIB ? hole_bytes : 4 * KIB + hole_bytes % (4 * KIB);
    hole_bytes -= hole_bytes % element_bytes;
    struct vector vector = {DIVIDE_UP(data->bytes, data->block_bytes), data->block_bytes,
                            data->block_bytes + hole_bytes, .element_bytes = element_bytes};
    layouts[SIZES_RECORDED] =
        (struct layout){1, vector_type(builder, vector, transfer->element), .bytes = data->bytes,
                        .block_bytes = vector.block_bytes, .stride_bytes = vector.stride_bytes};
    return (vector.blocks - 1) * vector.stride_bytes + vector.block_bytes;
}

static void ask(struct builder *builder, char **user, int64_t space, int64_t address, int64_t bytes)
{
    buffers_ask(&builder->transfers->buffers, (struct span){space, address, bytes, user});
}

static int64_t receiving_space(const struct trace_call *call)
{
    return SPACE_RECEIVED + 2 * call->request + (call->flags & TRACE_IN_PLACE);
}

/* Both sides must have the same bytes in all, however each divides them. */
static void divide_into_partitions(struct builder *builder, struct layout layouts[SIZES],
                                   int64_t partitions)
{
    int64_t bytes = layouts[SIZES_RECORDED].bytes;
    layouts[SIZES_MINIMAL].bytes = MIN(bytes, builder->transfers->partitions);
    for (int sizes = 0; sizes < SIZES; sizes++)
        layouts[sizes] = (struct layout){(int)(layouts[sizes].bytes / partitions), MPI_BYTE,
                                         .bytes = layouts[sizes].bytes};
}

static void plan_message(struct builder *builder, struct transfer *transfer)
{
    const struct step *step = transfer->step;
    const struct trace_call *call = step->call;
    struct trace_data in = script_received(step);
    if (MAX(in.tag, call->out.tag) > builder->largest_tag)
        error_skip(builder->error, "the trace has a tag above this library's largest, %d",
                   builder->largest_tag);
    /* A persistent receive has the same room at each start. */
    in = call->form == TRACE_PERSISTENT ? call->in : in;
    if (call->flags & TRACE_IN_PLACE && call->out.peer != TRACE_NOBODY)
        in = call->out;
    choose_element(transfer, 1);
    int64_t out_bytes = lay_out(builder, transfer, transfer->sent, &call->out);
    int64_t in_bytes = lay_out(builder, transfer, transfer->received, &in);
    if (trace_sends(call->op))
        ask(builder, &transfer->out, SPACE_SENT, call->out.address, out_bytes);
    if (!trace_sends(call->op) || call->op == TRACE_SENDRECV)
        ask(builder, &transfer->in, receiving_space(call), in.address, in_bytes);
    if (call->op == TRACE_PSEND || call->op == TRACE_PRECV)
        divide_into_partitions(
            builder, call->op == TRACE_PSEND ? transfer->sent : transfer->received, call->number);
}

/* Returns the bytes of all blocks. */
static int64_t lay_out_blocks(struct builder *builder, const struct transfer *transfer,
                              struct layout layouts[SIZES], const struct trace_data *data,
                              const int64_t *list, struct trace_share share)
{
    const int blocks = share.count;
    lay_out(builder, transfer, layouts, &(struct trace_data){.bytes = data->bytes});
    for (int sizes = 0; sizes < SIZES; sizes++) {
        struct layout *layout = &layouts[sizes];
        layout->bytes *= blocks;
        if (share.blocks != TRACE_LISTED_BLOCKS)
            continue;
        layout->counts = memory_new(2 * blocks, sizeof *layout->counts);
        layout->offsets = layout->counts + blocks;
        int64_t offset = 0;
        for (int block = 0; block < blocks; block++) {
            int64_t count = list[block] / transfer->element_bytes;
            layout->counts[block] =
                checked_count(builder, sizes == SIZES_MINIMAL ? MIN(count, 1) : count);
            layout->offsets[block] = checked_count(builder, offset);
            offset += layout->counts[block];
        }
        layout->bytes = offset * transfer->element_bytes;
    }
    return layouts[SIZES_RECORDED].bytes;
}

/* Saturates: no message is that large. */
static int64_t common_multiple(int64_t a, int64_t b)
{
    int64_t divisor = a;
    for (int64_t rest = b; rest;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return a > INT_MAX || b > INT_MAX ? MAX(a, b) : a / MAX(divisor, 1) * b;
}

/* The two groups of an intercommunicator must scatter reductions of one length. */
static void equal_minimal_totals(const struct transfer *transfer, struct layout *layout,
                                 const struct trace_comm *comm)
{
    int total = 0;
    if (layout->counts) {
        for (int block = 0; block < comm->size; block++) {
            layout->counts[block] *= total == 0;
            total += layout->counts[block];
        }
    } else {
        layout->count *= (int)(common_multiple(comm->size, comm->remote_size) / comm->size);
        total = layout->count * comm->size;
    }
    layout->bytes = (int64_t)total * transfer->element_bytes;
}

static void plan_collective(struct builder *builder, struct transfer *transfer,
                            const struct group *group)
{
    const struct trace_call *call = transfer->step->call;
    const struct trace_shape *shape = trace_shape_of(call->op);
    choose_element(transfer, shape->reduces ? call->element_bytes : 1);
    struct trace_exchange exchange = trace_exchange_of(call, &group->comm);
    ask(builder, &transfer->out, SPACE_SENT, call->out.address,
        lay_out_blocks(builder, transfer, transfer->sent, &call->out, call->list, exchange.out));
    ask(builder, &transfer->in, receiving_space(call), call->in.address,
        lay_out_blocks(builder, transfer, transfer->received, &call->in, call->list + call->number,
                       exchange.in));
    transfer->is_root = exchange.is_root;
    if (group->comm.remote_size && call->op >= TRACE_REDUCE_SCATTER_BLOCK && shape->reduces) {
        equal_minimal_totals(transfer, &transfer->sent[SIZES_MINIMAL], &group->comm);
        equal_minimal_totals(transfer, &transfer->received[SIZES_MINIMAL], &group->comm);
    }
}

bool transfers_writes_window(const struct trace_call *call)
{
    return call->op != TRACE_GET && !(call->flags & TRACE_NO_OP);
}

static void plan_one_sided(struct builder *builder, struct transfer *transfer,
                           struct object *object)
{
    const struct trace_call *call = transfer->step->call;
    bool is_atomic = call->op >= TRACE_ACCUMULATE;
    choose_element(transfer,
                   is_atomic ? call->element_bytes | call->out.block_bytes | call->in.block_bytes
                             : 1);
    /* Bytes are no integers, which the atomic calls need. */
    if (is_atomic && transfer->element_bytes == 1)
        transfer->element = MPI_UINT8_T;
    int64_t origin_bytes = lay_out(builder, transfer, transfer->sent, &call->out);
    transfer->target_bytes = lay_out(builder, transfer, transfer->received, &call->in);
    if (call->op == TRACE_GET) {
        ask(builder, &transfer->in, SPACE_GOT, call->out.address, origin_bytes);
    } else {
        ask(builder, &transfer->out, SPACE_PUT, call->out.address, origin_bytes);
        ask(builder, &transfer->in, transfers_writes_window(call) ? SPACE_FETCHED : SPACE_GOT,
            call->number, call->op > TRACE_ACCUMULATE ? call->in.bytes : 0);
    }
    if (call->in.peer == TRACE_NOBODY)
        return;
    transfer->offset = call->in.address * object->units[call->in.peer] + call->in.tag;
    transfer->offset -= transfer->offset % transfer->element_bytes;
    objects_use(object, call->in.peer, transfer->offset, transfer->target_bytes);
}

static bool needs_transfer(const struct step *step)
{
    int64_t op = step->call->op;
    return step->verb != VERB_SKIP && step->verb != VERB_CANCELLED &&
           ((op >= TRACE_SEND && op <= TRACE_MRECV) ||
            (op >= TRACE_BARRIER && op <= TRACE_WIN_START && op != TRACE_FENCE));
}

static void check_library(const struct trace_call *call, struct error *error)
{
    (void)call, (void)error;
#ifndef MPI4_HAS_PARTITIONED
    if (call->op == TRACE_PSEND || call->op == TRACE_PRECV)
        error_skip(error, "the trace has partitioned transfers, which this library lacks");
    if (call->op == TRACE_SENDRECV && call->form != TRACE_BLOCKING)
        error_skip(error, "the trace has MPI_Isendrecv, which this library lacks");
#endif
}

static struct transfer *plan(struct builder *builder, const struct step *step)
{
    const struct trace_call *call = step->call;
    struct object *object = &builder->objects->all[step->group];
    struct transfer *transfer = memory_new(1, sizeof *transfer);
    *transfer = (struct transfer){step, .group = MPI_GROUP_EMPTY};
    struct transfers *transfers = builder->transfers;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    MEMORY_APPEND(transfers->all, transfers->count, transfer);
    check_library(call, builder->error);
    if (call->op <= TRACE_MRECV)
        plan_message(builder, transfer);
    else if (trace_shape_of(call->op))
        plan_collective(builder, transfer, object->group);
    else if (trace_is_one_sided(call->op))
        plan_one_sided(builder, transfer, object);
    else if (call->length > 0)
        transfer->group = objects_subgroup(object->comm, call->list, (int)call->length);
    return transfer;
}

static int64_t common_partitions(const struct script *script, const struct team *team)
{
    int64_t common = 1, *all = memory_new(team->size, sizeof *all);
    for (int64_t index = 0; index < script->step_count; index++) {
        const struct trace_call *call = script->steps[index].call;
        if (call->op == TRACE_PSEND || call->op == TRACE_PRECV)
            common = common_multiple(common, call->number);
    }
    team_allgather(team, &common, sizeof common, all);
    for (int rank = 0; rank < team->size; rank++)
        common = common_multiple(common, all[rank]);
    free(all);
    return common;
}

static void reserve_place(struct builder *builder, struct step *step)
{
    const struct trace_call *call = step->call;
    step->place = -1;
    if (!trace_is_one_sided(call->op) || !transfers_writes_window(call) ||
        call->in.peer == TRACE_NOBODY)
        return;
    step->place = objects_reserve_place(&builder->objects->all[step->group], call->in.peer,
                                        step->transfer->target_bytes);
    step->transfer->lacks_place |= step->place < 0;
}

static void plan_steps(struct builder *builder, struct script *script, const struct trace *trace)
{
    struct transfers *transfers = builder->transfers;
    struct transfer **latest = memory_new(trace->call_count, sizeof(struct transfer *));
    for (int64_t index = 0; index < script->step_count; index++) {
        struct step *step = &script->steps[index];
        if (!needs_transfer(step))
            continue;
        struct transfer **known = &latest[step->call - trace->calls];
        if (!*known || (*known)->step->group != step->group ||
            script_received((*known)->step).bytes != script_received(step).bytes)
            *known = plan(builder, step);
        step->transfer = *known;
        reserve_place(builder, step);
        double bytes = (double)(*known)->sent[SIZES_RECORDED].bytes;
        transfers->moved_bytes += bytes;
        transfers->buffered_bytes += step->call->op == TRACE_BSEND ? bytes + MPI_BSEND_OVERHEAD : 0;
    }
    free(latest);
}

bool transfers_create(struct transfers *transfers, struct script *script, const struct trace *trace,
                      struct objects *objects, const struct team *team, struct error *error)
{
    *transfers = (struct transfers){.partitions = common_partitions(script, team)};
    plan_steps(&(struct builder){transfers, objects, error, library_largest_tag()}, script, trace);
    if (!team_agree(team, error) || !team_fits(team, buffers_merge(&transfers->buffers), error))
        return false;
    buffers_allocate(&transfers->buffers);
    if (!objects_create_windows(objects, team, error))
        return false;
    for (int64_t index = 0; index < transfers->count; index++) {
        struct transfer *transfer = transfers->all[index];
        const struct trace_call *call = transfer->step->call;
        if (trace_is_one_sided(call->op) && call->in.peer != TRACE_NOBODY)
            transfer->displacement =
                objects_displacement(&objects->all[transfer->step->group], call->in.peer,
                                     transfer->offset, transfers_writes_window(call));
    }
    return true;
}

void transfers_destroy(struct transfers *transfers)
{
    for (int64_t index = 0; index < transfers->count; index++) {
        struct transfer *transfer = transfers->all[index];
        for (int sizes = 0; sizes < SIZES; sizes++) {
            free(transfer->sent[sizes].counts);
            free(transfer->received[sizes].counts);
        }
        if (transfer->group != MPI_GROUP_EMPTY)
            MPI_Group_free(&transfer->group);
        free(transfer);
    }
    for (int64_t index = 0; index < transfers->vector_count; index++)
        MPI_Type_free(&transfers->vectors[index].type);
    buffers_free(&transfers->buffers);
    free(transfers->vectors);
    free(transfers->all);
}
