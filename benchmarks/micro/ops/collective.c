/* Every collective, nonblocking or persistent, from its traits: who holds which blocks, and what
 * each block must contain afterwards. All ranks work. */
#include "micro/ops/collective.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/ops/operation.h"

struct state {
    struct collective_call call; /* first, since the post hooks take the state as a call */
    const struct team *team;
    unsigned traits;
    size_t block_bytes;
    int peers, neighbours[2];
    int send_blocks, receive_blocks;
};

static int peer_rank(const struct state *s, int peer)
{
    return s->traits & NEIGHBOURS ? s->neighbours[peer] : peer;
}

static struct payload block_of(const struct state *s, int from, int to, uint32_t iteration)
{
    return payload_of((uint64_t)from << 32 | (s->traits & PERSONALIZED ? to : 0), iteration);
}

static struct payload expected(const struct state *s, int block, uint32_t iteration)
{
    int rank = s->team->rank;
    if (!(s->traits & REDUCES))
        return block_of(s, s->traits & FROM_ROOT ? COLLECTIVE_ROOT : peer_rank(s, block), rank,
                        iteration);
    int senders = s->traits & PREFIX ? rank + !(s->traits & NOT_SELF) : s->team->size;
    struct payload sum = {0};
    for (int from = 0; from < senders; from++)
        sum = payload_sum(sum, block_of(s, from, rank, iteration));
    return sum;
}

static void prepare(void *state, uint32_t iteration)
{
    const struct state *s = state;
    for (int block = 0; block < s->send_blocks; block++)
        (iteration == 0 ? payload_fill : payload_stamp)(
            s->call.send + block * s->block_bytes, s->block_bytes,
            block_of(s, s->team->rank, peer_rank(s, block), iteration));
}

static bool check(void *state, uint32_t iteration)
{
    const struct state *s = state;
    for (int block = 0; block < s->receive_blocks; block++)
        if (!payload_check(s->call.receive + block * s->block_bytes, s->block_bytes,
                           expected(s, block, iteration)))
            return false;
    return true;
}

static void start(void *state)
{
    MPI_Start(&((struct state *)state)->call.request);
}

static bool test(void *state)
{
    return team_test(1, &((struct state *)state)->call.request);
}

static void finish(void *state)
{
    struct state *s = state;
    team_wait(s->team, 1, &s->call.request);
}

static void count_blocks(struct state *s)
{
    int rank = s->team->rank, size = s->team->size;
    bool is_root = s->call.is_root = rank == COLLECTIVE_ROOT;
    s->neighbours[0] = (rank + size - 1) % size;
    s->neighbours[1] = (rank + 1) % size;
    s->peers = s->traits & NEIGHBOURS ? MIN(size - 1, 2) : size;

    bool sends = is_root || !(s->traits & FROM_ROOT);
    bool receives = is_root ? !(s->traits & NOT_SELF) : !(s->traits & TO_ROOT);
    s->send_blocks = !sends ? 0 : s->traits & PERSONALIZED ? s->peers : 1;
    s->receive_blocks = !receives ? 0 : s->traits & (REDUCES | FROM_ROOT) ? 1 : s->peers;
}

/* Chooses the datatype. If a displacement would overflow an int, a block becomes one element. */
static bool describe_block(struct state *s, struct error *error)
{
    size_t all_bytes = s->block_bytes * s->peers, word_bytes = sizeof(uint32_t);
    if (s->traits & REDUCES) {
        if (s->block_bytes % word_bytes != 0)
            return error_skip(error, "a reduction sums 4-byte integers, so --size must be a "
                                     "multiple of 4");
        if ((s->traits & PERSONALIZED ? all_bytes : s->block_bytes) / word_bytes > INT_MAX)
            return error_skip(error, "a reduction takes at most %d elements", INT_MAX);
        s->call.block = (struct bytes){(int)(s->block_bytes / word_bytes), MPI_UNSIGNED};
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
    call->send = memory_buffer(s->send_blocks * s->block_bytes);
    /* The root of an exclusive scan gets nothing, but must still pass a buffer. */
    call->receive = memory_buffer(MAX(s->receive_blocks, 1) * s->block_bytes);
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
    if (call->request != MPI_REQUEST_NULL)
        MPI_Request_free(&call->request);
    if (s->traits & NEIGHBOURS)
        MPI_Comm_free(&call->comm);
    free(call->types);
    free(call->address_offsets);
    free(call->byte_offsets);
    free(call->offsets);
    free(call->counts);
    free(call->receive);
    free(call->send);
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

static void measure(struct run *run, struct state *s, int operation)
{
    const struct collective *collective = collective_of(operation);
    MPI_Comm_set_errhandler(s->call.comm, MPI_ERRORS_RETURN);
    int code = is_persistent(operation) ? collective->create(&s->call) : MPI_SUCCESS;
    MPI_Comm_set_errhandler(s->call.comm, MPI_ERRORS_ARE_FATAL);
    if (!operation_accepted(run, code))
        return;
    enum path mine = PATH_NONE;
    for (int peer = 0; peer < s->peers; peer++)
        if (peer_rank(s, peer) != s->team->rank)
            mine |= team_path_to(s->team, peer_rank(s, peer));
    run->result->path = team_paths(s->team, mine);
    run_measure(run, &(struct subject){
                         .state = s,
                         .prepare = prepare,
                         .post = is_persistent(operation) ? start : collective->post,
                         .test = test,
                         .wait = finish,
                         .check = check,
                         .works = true,
                         .timed = true,
                         .payload_bytes = (double)s->block_bytes,
                         .buffers = {{s->call.send, s->send_blocks * s->block_bytes},
                                     {s->call.receive, s->receive_blocks * s->block_bytes}},
                     });
}

static void run(struct run *run, int operation)
{
    struct state s = {
        .call.request = MPI_REQUEST_NULL,
        .team = run->team,
        .traits = collective_of(operation)->traits,
        .block_bytes = MAX(run->point->size_bytes, 0),
    };
    count_blocks(&s);
    if (!describe_block(&s, run->error))
        return;
    /* Libraries stage a reduction in buffers of their own, as large as the send buffer. */
    double blocks = s.send_blocks * (s.traits & REDUCES ? 3.0 : 1.0) + MAX(s.receive_blocks, 1);
    if (team_fits(run->team, blocks * (double)s.block_bytes, run->error)) {
        create_arguments(&s);
        measure(run, &s, operation);
        free_arguments(&s);
    }
    if (!(s.traits & REDUCES))
        bytes_free(&s.call.block);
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
    return (axis == AXIS_SIZE || axis == AXIS_BUFFERS) &&
           !(collective_of(operation)->traits & NO_DATA);
}

const struct operation_family collective_family = {name, lacks, means, run};
