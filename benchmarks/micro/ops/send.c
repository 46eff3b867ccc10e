/* Two-sided operations: in each pair, --in-flight messages from the sender to the receiver. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/ops/flight.h"
#include "micro/ops/operation.h"
#include "micro/traffic/pairs.h"
#include "runtime/bytes.h"
#include "runtime/mpi4.h"

struct messages {
    struct flight flight; /* first: see flight.h */
    const struct send *send;
    struct pairing pairing;
    char *buffer;         /* one message after another */
    char *expected;       /* a vector's receiver: the sender's whole buffer, gaps included */
    size_t extent_bytes;  /* of a message */
    size_t segment_bytes; /* 0 if contiguous */
    int parts;            /* of a message: 1 unless partitioned */
    struct bytes whole, part;
};

struct send {
    const char *name;
    void (*post)(void *state);
    int (*create)(void *state, int slot); /* a request that lasts from round to round */
    bool synchronous, partitioned;
};

/* The arguments of a call. All tags are equal, so messages match in the order of their slots. */
#define BUFFER(m, slot) ((m)->buffer + (slot) * (m)->extent_bytes)
#define PEER(m, slot) (m)->pairing.partner, 0, (m)->flight.comms[slot]
#define MESSAGE(m, slot) BUFFER(m, slot), (m)->whole.count, (m)->whole.type, PEER(m, slot)
#define PARTITIONS(m, slot)                                                                        \
    BUFFER(m, slot), (m)->parts, (m)->part.count, (m)->part.type, PEER(m, slot)

static void post(void *state)
{
    const struct messages *m = state;
    for (int slot = 0; slot < m->flight.count; slot++) {
        MPI_Request *request = &m->flight.requests[slot];
        if (!m->pairing.sender)
            MPI_Irecv(MESSAGE(m, slot), request);
        else if (m->send->synchronous)
            MPI_Issend(MESSAGE(m, slot), request);
        else
            MPI_Isend(MESSAGE(m, slot), request);
    }
}

static void call_blocking(void *state)
{
    const struct messages *m = state;
    for (int slot = 0; slot < m->flight.count; slot++) {
        if (!m->pairing.sender)
            MPI_Recv(MESSAGE(m, slot), MPI_STATUS_IGNORE);
        else if (m->send->synchronous)
            MPI_Ssend(MESSAGE(m, slot));
        else
            MPI_Send(MESSAGE(m, slot));
    }
}

static int create_persistent(void *state, int slot)
{
    const struct messages *m = state;
    MPI_Request *request = &m->flight.requests[slot];
    return m->pairing.sender ? MPI_Send_init(MESSAGE(m, slot), request)
                             : MPI_Recv_init(MESSAGE(m, slot), request);
}

#ifdef MPI4_HAS_PARTITIONED
MPI4_WEAK(MPI_Psend_init)
MPI4_WEAK(MPI_Precv_init)
MPI4_WEAK(MPI_Pready)

static bool has_partitioned(void)
{
    return MPI_Psend_init && MPI_Precv_init && MPI_Pready;
}

static int create_partitioned(void *state, int slot)
{
    const struct messages *m = state;
    MPI_Request *request = &m->flight.requests[slot];
    return m->pairing.sender ? MPI_Psend_init(PARTITIONS(m, slot), MPI_INFO_NULL, request)
                             : MPI_Precv_init(PARTITIONS(m, slot), MPI_INFO_NULL, request);
}

static void mark_ready(void *state, int part)
{
    const struct flight *flight = state;
    for (int slot = 0; slot < flight->count; slot++)
        MPI_Pready(part, flight->requests[slot]);
}
#else
#define has_partitioned() false
#define create_partitioned NULL
#define mark_ready NULL
#endif

/* Open MPI duplicates MPI_COMM_WORLD during a process's first partitioned transfer, so that never
 * ends unless every rank makes one. Ranks without a partner make no other than this. */
static void start_partitioned_calls(const struct team *team)
{
#if defined(OPEN_MPI) && defined(MPI4_HAS_PARTITIONED)
    char bytes[2] = {0};
    MPI_Request requests[2];
    MPI_Psend_init(&bytes[0], 1, 1, MPI_BYTE, team->rank, 0, team->comm, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Precv_init(&bytes[1], 1, 1, MPI_BYTE, team->rank, 0, team->comm, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    team_wait(team, 2, requests);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#else
    (void)team;
#endif
}

static const struct send sends[] = {
    {"isend", .post = post},
    {"issend", .post = post, .synchronous = true},
    {"persistent", .post = flight_start, .create = create_persistent},
    {"partitioned", .post = flight_start, .create = create_partitioned, .partitioned = true},
};

/* Each partition of each message is a payload of its own, so that losing any one of them shows. */
static size_t count_pieces(const struct messages *m)
{
    return (size_t)m->flight.count * m->parts;
}

static struct payload contents(const struct messages *m, size_t piece, uint32_t iteration)
{
    return payload_of((uint64_t)piece << 32 | MIN(m->flight.team->rank, m->pairing.partner),
                      iteration);
}

static void prepare(void *state, uint32_t iteration)
{
    const struct messages *m = state;
    char *source = m->pairing.sender ? m->buffer : m->expected;
    size_t part_bytes = m->extent_bytes / m->parts;
    for (size_t piece = 0; source && piece < count_pieces(m); piece++)
        (iteration == 0 ? payload_fill : payload_stamp)(source + piece * part_bytes, part_bytes,
                                                        contents(m, piece, iteration));
}

static bool check_contiguous(void *state, uint32_t iteration)
{
    const struct messages *m = state;
    size_t part_bytes = m->extent_bytes / m->parts;
    for (size_t piece = 0; piece < count_pieces(m); piece++)
        if (!payload_check(m->buffer + piece * part_bytes, part_bytes,
                           contents(m, piece, iteration)))
            return false;
    return true;
}

static bool check_vector(void *state, uint32_t iteration)
{
    (void)iteration;
    const struct messages *m = state;
    for (size_t offset = 0; offset < m->flight.count * m->extent_bytes;
         offset += 2 * m->segment_bytes) {
        const char *gap = m->buffer + offset + m->segment_bytes;
        bool gap_is_zero = gap[0] == 0 && memcmp(gap, gap + 1, m->segment_bytes - 1) == 0;
        if (!gap_is_zero || memcmp(m->buffer + offset, m->expected + offset, m->segment_bytes) != 0)
            return false;
    }
    return true;
}

/* A vector's extent covers the last gap too, so that partitions follow one another. */
static struct bytes describe(size_t size_bytes, size_t segment_bytes)
{
    if (!segment_bytes)
        return bytes_describe(size_bytes);
    MPI_Datatype vector, resized;
    MPI_Type_create_hvector((int)(size_bytes / segment_bytes), (int)segment_bytes,
                            (MPI_Aint)(2 * segment_bytes), MPI_BYTE, &vector);
    MPI_Type_create_resized(vector, 0, (MPI_Aint)(2 * size_bytes), &resized);
    MPI_Type_commit(&resized);
    MPI_Type_free(&vector);
    return (struct bytes){1, resized};
}

static bool create_buffers(struct messages *m, struct run *run)
{
    const struct point *point = run->point;
    m->parts = m->send->partitioned ? (int)point->count : 1;
    if (m->parts == 0 || point->size_bytes % m->parts != 0)
        return error_skip(run->error, "the size does not divide into --count partitions");
    size_t part_bytes = point->size_bytes / m->parts;
    if (point->datatype == DATATYPE_VECTOR)
        m->segment_bytes = MIN((size_t)point->segment_bytes, part_bytes);
    if (m->segment_bytes && part_bytes % m->segment_bytes != 0)
        return error_skip(run->error, "%s is not a multiple of --segment",
                          m->send->partitioned ? "a partition" : "the size");
    if (m->segment_bytes && point->size_bytes / m->segment_bytes > INT_MAX)
        return error_skip(run->error, "a vector holds at most %d segments", INT_MAX);

    bool paired = m->pairing.partner >= 0,
         needs_expected = paired && m->segment_bytes && !m->pairing.sender;
    m->extent_bytes = paired ? point->size_bytes * (m->segment_bytes ? 2 : 1) : 0;
    size_t buffer_bytes = m->extent_bytes * point->in_flight;
    if (!run->is_first &&
        !team_fits(run->team, (double)buffer_bytes * (1 + needs_expected), run->error))
        return false;
    m->buffer = memory_buffer(buffer_bytes);
    m->expected = needs_expected ? memory_buffer(buffer_bytes) : NULL;
    m->whole = describe(point->size_bytes, m->segment_bytes);
    m->part = describe(part_bytes, m->segment_bytes);
    return true;
}

/* Completes a subject that says who works and who is timed. */
static void add_hooks(struct subject *subject, struct messages *m, const struct point *point)
{
    const bool is_sender = m->pairing.sender;
    subject->state = m;
    subject->prepare = prepare;
    subject->post = m->send->post;
    subject->test = flight_test;
    subject->test_completes = true;
    subject->advance = mark_ready;
    subject->parts = m->send->partitioned && is_sender ? m->parts : 0;
    subject->wait = flight_wait;
    subject->check = is_sender ? NULL : m->segment_bytes ? check_vector : check_contiguous;
    subject->posts_early =
        point->arrival == (is_sender ? ARRIVAL_SENDER_FIRST : ARRIVAL_RECEIVER_FIRST);
    /* A blocking call cannot be made ahead of its partner, and be over before the start. */
    if (subject->goal == GOAL_OVERLAP && point->arrival == ARRIVAL_TOGETHER)
        subject->blocking = call_blocking;
    subject->payload_bytes = (double)point->size_bytes * m->flight.count;
    subject->buffers[0] = (struct region){m->buffer, m->flight.count * m->extent_bytes};
}

static void measure(struct run *run, int operation, struct pairing pairing, struct subject subject)
{
    struct messages m = {.send = &sends[operation], .pairing = pairing};
    const bool paired = pairing.partner >= 0;
    if (!create_buffers(&m, run))
        return;
    if (m.send->partitioned)
        start_partitioned_calls(run->team);
    m.flight = flight_create(run, run->team->comm);
    if (paired)
        add_hooks(&subject, &m, run->point);
    if (flight_create_requests(&m.flight, run, paired ? m.send->create : NULL))
        run_measure(run, &subject);

    flight_free(&m.flight);
    bytes_free(&m.part);
    bytes_free(&m.whole);
    free(m.expected);
    free(m.buffer);
}

static void run(struct run *run, int operation)
{
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return;
    int timed_pairs = pairing.selected && pairing.sender;
    team_allreduce(run->team, &timed_pairs, 1, MPI_INT, MPI_SUM);
    bool works = pairs_works(run->point, &pairing);
    measure(run, operation, pairing,
            (struct subject){.works = works,
                             .timed = works && pairing.selected,
                             .operations = (double)timed_pairs * (double)run->point->in_flight});
}

/* Rank 0 waits, and its target is the side that works. */
static void run_busy(struct run *run, int operation, const struct busy *busy)
{
    const int rank = run->team->rank;
    struct pairing pairing = {
        .partner = rank == 0              ? busy->target
                   : rank == busy->target ? 0
                                          : -1,
        .sender = rank == (run->point->side == SIDE_SENDER ? busy->target : 0),
    };
    if (!run->is_first)
        run->result->path =
            team_paths(run->team, rank == 0 ? team_path_to(run->team, busy->target) : PATH_NONE);
    measure(run, operation, pairing,
            (struct subject){.goal = GOAL_COMPLETION,
                             .works = busy->works,
                             .timed = rank == 0,
                             .operations = (double)run->point->in_flight});
}

static const char *name(int operation)
{
    return operation < COUNT_OF(sends) ? sends[operation].name : NULL;
}

static const char *lacks(int operation)
{
    return sends[operation].partitioned && !has_partitioned() ? "MPI_Psend_init" : NULL;
}

static bool means(int operation, const struct point *point, enum axis axis)
{
    (void)point;
    switch (axis) {
    case AXIS_COUNT:
        return sends[operation].partitioned;
    case AXIS_RMA:
    case AXIS_IN_PLACE:
    case AXIS_REDUCE_TYPE:
    case AXIS_REDUCE_OP:
    case AXIS_ROOT:
        return false;
    default:
        return true;
    }
}

const struct operation_family send_family = {name, lacks, means, run, run_busy};
