/* Every collective, nonblocking or persistent, from its traits: who holds which blocks, and what
 * each block must contain afterwards. */
#include "micro/ops/collective.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/ops/flight.h"
#include "micro/ops/operation.h"
#include "micro/ops/reduction.h"

/* One buffer of every operation in flight. */
struct buffer {
    char *start;
    size_t slot_bytes;
};

struct state {
    struct flight flight; /* first: see flight.h */
    const struct team *team;
    const struct collective *collective;
    unsigned traits;
    struct collective_call call;   /* all but the buffers */
    struct collective_call *calls; /* of each operation in flight */
    struct reduction reduction;
    size_t block_bytes;
    int peers, neighbours[2];
    int send_blocks, receive_blocks;
    bool sends_in_place, receives_in_place; /* this rank passes MPI_IN_PLACE for that buffer */
    struct buffer send, receive;
};

static int peer_rank(const struct state *s, int peer)
{
    return s->traits & NEIGHBOURS ? s->neighbours[peer] : peer;
}

static char *block_in(const struct state *s, struct buffer buffer, int slot, int block)
{
    return buffer.start + slot * buffer.slot_bytes + block * s->block_bytes;
}

/* In place, a gather's one block already lies where the rank would receive it. */
static char *source_of(const struct state *s, int slot, int block)
{
    if (!s->sends_in_place)
        return block_in(s, s->send, slot, block);
    return block_in(s, s->receive, slot,
                    s->traits & (REDUCES | PERSONALIZED) ? block : s->team->rank);
}

/* Tells apart the blocks of one sender. */
static uint32_t key_of(const struct state *s, int slot, int to)
{
    return s->traits & PERSONALIZED ? (uint32_t)slot * s->team->size + to : (uint32_t)slot;
}

static struct payload contents(int from, uint32_t key, uint32_t iteration)
{
    return payload_of((uint64_t)from << 32 | key, iteration);
}

static void prepare(void *state, uint32_t iteration)
{
    const struct state *s = state;
    const bool is_overwritten = s->sends_in_place && (s->traits & (REDUCES | PERSONALIZED));
    const bool whole = iteration == 0 || is_overwritten;
    for (int slot = 0; slot < s->flight.count; slot++) {
        for (int block = 0; block < s->send_blocks; block++) {
            char *source = source_of(s, slot, block);
            uint32_t key = key_of(s, slot, peer_rank(s, block));
            if (s->traits & REDUCES)
                reduction_write(&s->reduction,
                                (struct reduction_block){source, s->block_bytes, key, iteration},
                                s->team->rank, whole);
            else
                (whole ? payload_fill : payload_stamp)(source, s->block_bytes,
                                                       contents(s->team->rank, key, iteration));
        }
    }
}

static bool check_block(const struct state *s, int slot, int block, uint32_t iteration)
{
    const int rank = s->team->rank;
    char *received = block_in(s, s->receive, slot, block);
    uint32_t key = key_of(s, slot, rank);
    if (s->traits & REDUCES)
        return reduction_check(&s->reduction,
                               (struct reduction_block){received, s->block_bytes, key, iteration},
                               s->traits & PREFIX ? rank + !(s->traits & NOT_SELF) : s->team->size);
    int from = s->traits & FROM_ROOT ? s->call.root : peer_rank(s, block);
    return payload_check(received, s->block_bytes, contents(from, key, iteration));
}

static bool check(void *state, uint32_t iteration)
{
    const struct state *s = state;
    for (int slot = 0; slot < s->flight.count; slot++)
        for (int block = 0; block < s->receive_blocks; block++)
            if (!check_block(s, slot, block, iteration))
                return false;
    return true;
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

static void count_blocks(struct state *s, bool in_place)
{
    int rank = s->team->rank, size = s->team->size;
    bool is_root = s->call.is_root = rank == s->call.root;
    s->neighbours[0] = (rank + size - 1) % size;
    s->neighbours[1] = (rank + 1) % size;
    s->peers = s->traits & NEIGHBOURS ? MIN(size - 1, 2) : size;

    /* Where there is a root, only the root passes MPI_IN_PLACE. */
    in_place &= is_root || !(s->traits & (FROM_ROOT | TO_ROOT));
    s->receives_in_place = in_place && (s->traits & FROM_ROOT);
    s->sends_in_place = in_place && !s->receives_in_place;

    bool sends = is_root || !(s->traits & FROM_ROOT);
    bool receives = is_root ? !(s->traits & NOT_SELF) : !(s->traits & TO_ROOT);
    receives &= !s->receives_in_place;
    s->send_blocks = !sends ? 0 : s->traits & PERSONALIZED ? s->peers : 1;
    s->receive_blocks = !receives ? 0 : s->traits & (REDUCES | FROM_ROOT) ? 1 : s->peers;

    s->send.slot_bytes = s->sends_in_place ? 0 : s->send_blocks * s->block_bytes;
    /* The root of an exclusive scan gets nothing, but must still pass a buffer. */
    s->receive.slot_bytes =
        MAX(s->receive_blocks, s->sends_in_place ? s->send_blocks : 1) * s->block_bytes;
}

/* Chooses the datatype. If a displacement would overflow an int, a block becomes one element. */
static bool describe_block(struct state *s, struct error *error)
{
    size_t all_bytes = s->block_bytes * s->peers;
    if (s->traits & REDUCES) {
        size_t element_bytes = s->reduction.element_bytes;
        if ((s->traits & PERSONALIZED ? all_bytes : s->block_bytes) / element_bytes > INT_MAX)
            return error_skip(error, "a reduction takes at most %d elements", INT_MAX);
        s->call.block =
            (struct bytes){(int)(s->block_bytes / element_bytes), s->reduction.datatype};
        s->call.op = s->reduction.handle;
    } else if ((s->traits & BYTE_OFFSETS) && all_bytes - s->block_bytes > INT_MAX) {
        return error_skip(error, "its byte displacements would not fit an int");
    } else {
        bool has_offsets = (s->traits & (FROM_ROOT | PERSONALIZED)) != FROM_ROOT;
        s->call.block = has_offsets && all_bytes > INT_MAX ? bytes_as_one(s->block_bytes)
                                                           : bytes_describe(s->block_bytes);
    }
    return true;
}

static void create_arguments(struct state *s)
{
    struct collective_call *call = &s->call;
    call->counts = memory_new(s->peers, sizeof *call->counts);
    call->offsets = memory_new(s->peers, sizeof *call->offsets);
    call->byte_offsets = memory_new(s->peers, sizeof *call->byte_offsets);
    call->address_offsets = memory_new(s->peers, sizeof *call->address_offsets);
    call->types = memory_new(s->peers, sizeof(MPI_Datatype));
    for (int peer = 0; peer < s->peers; peer++) {
        call->counts[peer] = call->block.count;
        call->offsets[peer] = (int)MIN((int64_t)peer * call->block.count, INT_MAX);
        call->address_offsets[peer] = (MPI_Aint)(peer * s->block_bytes);
        call->byte_offsets[peer] = (int)MIN(call->address_offsets[peer], INT_MAX);
        call->types[peer] = call->block.type;
    }

    call->comm = s->team->comm;
    const int weights[] = {1, 1};
    if (s->traits & NEIGHBOURS)
        MPI_Dist_graph_create_adjacent(s->team->comm, s->peers, s->neighbours, weights, s->peers,
                                       s->neighbours, weights, MPI_INFO_NULL, false, &call->comm);
}

static void free_arguments(struct state *s)
{
    struct collective_call *call = &s->call;
    if (s->traits & NEIGHBOURS)
        MPI_Comm_free(&call->comm);
    free(call->types);
    free(call->address_offsets);
    free(call->byte_offsets);
    free(call->offsets);
    free(call->counts);
}

static void create_calls(struct state *s, const struct run *run)
{
    const int count = (int)run->point->in_flight;
    s->send.start = memory_buffer(count * s->send.slot_bytes);
    s->receive.start = memory_buffer(count * s->receive.slot_bytes);
    create_arguments(s);
    s->flight = flight_create(run, s->call.comm);
    s->calls = memory_new(count, sizeof *s->calls);
    for (int slot = 0; slot < count; slot++) {
        struct collective_call *call = &s->calls[slot];
        *call = s->call;
        call->send = s->sends_in_place ? MPI_IN_PLACE : block_in(s, s->send, slot, 0);
        call->receive = s->receives_in_place ? MPI_IN_PLACE : block_in(s, s->receive, slot, 0);
        call->comm = s->flight.comms[slot];
    }
}

static void free_calls(struct state *s)
{
    free(s->calls);
    flight_free(&s->flight);
    free_arguments(s);
    free(s->receive.start);
    free(s->send.start);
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
    return s->traits == (REDUCES | TO_ROOT) && point->in_place == IN_PLACE_ON && point->root > 0;
#else
    (void)s, (void)point;
    return false;
#endif
}

static void measure(struct run *run, struct state *s, bool persists, const struct busy *busy)
{
    if (!flight_create_requests(&s->flight, run, persists ? create_request : NULL))
        return;
    enum path mine = PATH_NONE;
    for (int peer = 0; peer < s->peers; peer++)
        if (peer_rank(s, peer) != s->team->rank)
            mine |= team_path_to(s->team, peer_rank(s, peer));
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
                    .payload_bytes = (double)count * (double)s->block_bytes,
                    .operations = count,
                    .buffers = {{s->send.start, count * s->send.slot_bytes},
                                {s->receive.start, count * s->receive.slot_bytes}},
                });
}

static bool fits(const struct state *s, struct run *run)
{
    /* Libraries stage a reduction in buffers of their own, as large as what is sent. */
    double staged_bytes = s->traits & REDUCES ? 2.0 * s->send_blocks * (double)s->block_bytes : 0;
    double slot_bytes = (double)s->send.slot_bytes + (double)s->receive.slot_bytes + staged_bytes;
    return team_fits(run->team, (double)run->point->in_flight * slot_bytes, run->error);
}

static void run_busy(struct run *run, int operation, const struct busy *busy)
{
    const struct point *point = run->point;
    struct state s = {
        .team = run->team,
        .collective = collective_of(operation),
        .traits = collective_of(operation)->traits,
        .call.root = (int)MAX(point->root, 0),
        .block_bytes = MAX(point->size_bytes, 0),
    };
    if (s.call.root >= run->team->size) {
        error_skip(run->error, "--root must be below the number of ranks, %d", run->team->size);
        return;
    }
    if ((s.traits & REDUCES) &&
        !reduction_create(&s.reduction, point->reduce_type, point->reduce_op, run->team->size,
                          s.block_bytes, run->error))
        return;
    count_blocks(&s, point->in_place == IN_PLACE_ON);
    bool is_described = describe_block(&s, run->error);
    if (is_described && fits(&s, run)) {
        create_calls(&s, run);
        measure(run, &s, is_persistent(operation), busy);
        free_calls(&s);
    }
    if (s.traits & REDUCES)
        reduction_free(&s.reduction);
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
