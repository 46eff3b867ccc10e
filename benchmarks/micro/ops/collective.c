/* Measures any collective, nonblocking or persistent, from its traits. */
#include "micro/ops/collective.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "micro/ops/blocks.h"
#include "micro/ops/flight.h"
#include "micro/ops/operation.h"

struct state {
    struct flight flight; /* first: see flight.h */
    const struct team *team;
    const struct collective *collective;
    struct blocks blocks;
    struct collective_call call;   /* all but the buffers */
    struct collective_call *calls; /* of each operation in flight */
};

static void prepare(void *state, uint32_t iteration)
{
    blocks_prepare(&((struct state *)state)->blocks, iteration);
}

static bool check(void *state, uint32_t iteration)
{
    return blocks_check(&((struct state *)state)->blocks, iteration);
}

static void post(void *state)
{
    const struct state *s = state;
    for (int slot = 0; slot < s->flight.count; slot++)
        s->collective->post(&s->calls[slot], &s->flight.requests[slot]);
}

static void call_blocking(void *state)
{
    const struct state *s = state;
    for (int slot = 0; slot < s->flight.count; slot++)
        s->collective->block(&s->calls[slot]);
}

static int create_request(void *state, int slot)
{
    const struct state *s = state;
    return s->collective->create(&s->calls[slot], &s->flight.requests[slot]);
}

/* Chooses the datatype. If a displacement would overflow an int, a block becomes one element. */
static bool describe_block(struct state *s, struct error *error)
{
    const struct reduction *reduction = &s->blocks.reduction;
    const size_t block_bytes = s->blocks.block_bytes, all_bytes = block_bytes * s->blocks.peers;
    if (s->collective->traits & REDUCES) {
        size_t element_bytes = reduction->element_bytes;
        if ((s->collective->traits & PERSONALIZED ? all_bytes : block_bytes) / element_bytes >
            INT_MAX)
            return error_skip(error, "a reduction takes at most %d elements", INT_MAX);
        s->call.block = (struct bytes){(int)(block_bytes / element_bytes), reduction->datatype};
        s->call.op = reduction->handle;
    } else if ((s->collective->traits & BYTE_OFFSETS) && all_bytes - block_bytes > INT_MAX) {
        return error_skip(error, "its byte displacements would not fit an int");
    } else {
        bool has_offsets = (s->collective->traits & (FROM_ROOT | PERSONALIZED)) != FROM_ROOT;
        s->call.block = has_offsets && all_bytes > INT_MAX ? bytes_as_one(block_bytes)
                                                           : bytes_describe(block_bytes);
    }
    return true;
}

static void create_arguments(struct state *s)
{
    struct collective_call *call = &s->call;
    const int peers = s->blocks.peers, *neighbours = s->blocks.neighbours;
    call->counts = memory_new(peers, sizeof *call->counts);
    call->offsets = memory_new(peers, sizeof *call->offsets);
    call->byte_offsets = memory_new(peers, sizeof *call->byte_offsets);
    call->address_offsets = memory_new(peers, sizeof *call->address_offsets);
    call->types = memory_new(peers, sizeof(MPI_Datatype));
    for (int peer = 0; peer < peers; peer++) {
        call->counts[peer] = call->block.count;
        call->offsets[peer] = (int)MIN((int64_t)peer * call->block.count, INT_MAX);
        call->address_offsets[peer] = (MPI_Aint)(peer * s->blocks.block_bytes);
        call->byte_offsets[peer] = (int)MIN(call->address_offsets[peer], INT_MAX);
        call->types[peer] = call->block.type;
    }

    call->comm = s->team->comm;
    const int weights[] = {1, 1};
    if (s->collective->traits & NEIGHBOURS)
        MPI_Dist_graph_create_adjacent(s->team->comm, peers, neighbours, weights, peers, neighbours,
                                       weights, MPI_INFO_NULL, false, &call->comm);
}

static void free_arguments(struct state *s)
{
    struct collective_call *call = &s->call;
    if (s->collective->traits & NEIGHBOURS)
        MPI_Comm_free(&call->comm);
    free(call->types);
    free(call->address_offsets);
    free(call->byte_offsets);
    free(call->offsets);
    free(call->counts);
}

static void create_calls(struct state *s, const struct run *run)
{
    const int count = s->blocks.slots;
    blocks_allocate(&s->blocks);
    create_arguments(s);
    s->flight = flight_create(run, s->call.comm);
    s->calls = memory_new(count, sizeof *s->calls);
    for (int slot = 0; slot < count; slot++) {
        struct collective_call *call = &s->calls[slot];
        *call = s->call;
        call->send = blocks_send_buffer(&s->blocks, slot);
        call->receive = blocks_receive_buffer(&s->blocks, slot);
        call->comm = s->flight.comms[slot];
    }
}

static void free_calls(struct state *s)
{
    free(s->calls);
    flight_free(&s->flight);
    free_arguments(s);
    blocks_free(&s->blocks);
}

/* Operations 2k and 2k + 1 are the nonblocking and the persistent form of collective k. */
static const struct collective *collective_of(int operation)
{
    return collective_get(operation / 2);
}

static bool is_persistent(int operation)
{
    return operation % 2;
}

/* See docs/library-faults.md. */
static bool blocking_call_crashes(const struct state *s, const struct point *point)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40300000
    return s->collective->traits == (REDUCES | TO_ROOT) && point->in_place == IN_PLACE_ON &&
           point->root > 0;
#else
    (void)s, (void)point;
    return false;
#endif
}

static void measure(struct run *run, struct state *s, bool persists, const struct busy *busy)
{
    if (!flight_create_requests(&s->flight, run, persists ? create_request : NULL))
        return;
    const struct blocks *blocks = &s->blocks;
    enum path mine = PATH_NONE;
    for (int peer = 0; peer < blocks->peers; peer++)
        if (blocks_peer_rank(blocks, peer) != s->team->rank)
            mine |= team_path_to(s->team, blocks_peer_rank(blocks, peer));
    run->result->path = team_paths(s->team, mine);
    const int count = s->flight.count;
    run_measure(run,
                &(struct subject){
                    .state = s,
                    .prepare = prepare,
                    .post = persists ? flight_start : post,
                    .test = flight_test,
                    .wait = flight_wait,
                    .blocking = busy || blocking_call_crashes(s, run->point) ? NULL : call_blocking,
                    .check = check,
                    .goal = busy ? GOAL_COMPLETION : GOAL_OVERLAP,
                    .works = !busy || busy->works,
                    .timed = !busy || !busy->works,
                    .test_completes = true,
                    .payload_bytes = (double)count * (double)blocks->block_bytes,
                    .operations = count,
                    .buffers = {{blocks->send.start, count * blocks->send.slot_bytes},
                                {blocks->receive.start, count * blocks->receive.slot_bytes}},
                });
}

static void run_busy(struct run *run, int operation, const struct busy *busy)
{
    const struct point *point = run->point;
    const struct team *team = run->team;
    const struct collective *collective = collective_of(operation);
    struct state s = {
        .team = team,
        .collective = collective,
        .blocks = blocks_lay_out(collective->traits, point, team->rank, team->size),
    };
    s.call =
        (struct collective_call){.root = s.blocks.root, .is_root = team->rank == s.blocks.root};
    if (s.call.root >= team->size) {
        error_skip(run->error, "--root must be below the number of ranks, %d", team->size);
        return;
    }
    if ((collective->traits & REDUCES) &&
        !reduction_create(&s.blocks.reduction, point->reduce_type, point->reduce_op, team->size,
                          s.blocks.block_bytes, run->error))
        return;
    bool is_described = describe_block(&s, run->error);
    if (is_described && team_fits(team, blocks_needed_bytes(&s.blocks), run->error)) {
        create_calls(&s, run);
        measure(run, &s, is_persistent(operation), busy);
        free_calls(&s);
    }
    if (collective->traits & REDUCES)
        reduction_free(&s.blocks.reduction);
    else if (is_described)
        bytes_free(&s.call.block);
}

static void run(struct run *run, int operation)
{
    run_busy(run, operation, NULL);
}

static const char *name(int operation)
{
    const struct collective *collective = collective_of(operation);
    if (!collective)
        return NULL;
    return is_persistent(operation) ? collective->persistent_name : collective->name;
}

static const char *lacks(int operation)
{
    const struct collective *collective = collective_of(operation);
    bool can_create = collective->can_create && collective->can_create();
    return is_persistent(operation) && !can_create ? collective->persistent_function : NULL;
}

static bool means(int operation, const struct point *point, enum axis axis)
{
    (void)point;
    const unsigned traits = collective_of(operation)->traits;
    const bool is_broadcast = (traits & (FROM_ROOT | PERSONALIZED)) == FROM_ROOT;
    switch (axis) {
    case AXIS_SIZE:
    case AXIS_BUFFERS:
        return !(traits & NO_DATA);
    case AXIS_IN_PLACE:
        return !(traits & (NO_DATA | NEIGHBOURS)) && !is_broadcast;
    case AXIS_REDUCE_TYPE:
    case AXIS_REDUCE_OP:
        return traits & REDUCES;
    case AXIS_ROOT:
        return traits & (FROM_ROOT | TO_ROOT);
    default:
        return axis == AXIS_IN_FLIGHT || axis == AXIS_COMMUNICATORS;
    }
}

const struct operation_family collective_family = {name, lacks, means, run, run_busy};
