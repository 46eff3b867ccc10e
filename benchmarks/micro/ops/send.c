/* Two-sided operations: in each pair, one message from the sender to the receiver. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/ops/operation.h"
#include "micro/traffic/pairs.h"
#include "runtime/bytes.h"
#include "runtime/mpi4.h"

struct message {
    const struct team *team;
    struct pairing pairing;
    char *buffer;
    char *expected;       /* a vector's receiver: the sender's whole buffer, gaps included */
    size_t extent_bytes;  /* of the buffer */
    size_t segment_bytes; /* 0 if contiguous */
    int parts;            /* 1 unless partitioned */
    struct bytes part;
    MPI_Request request;
};

#define ENVELOPE(m) (m)->part.count, (m)->part.type, (m)->pairing.partner, 0, (m)->team->comm

static int receive(struct message *m)
{
    return MPI_Irecv(m->buffer, ENVELOPE(m), &m->request);
}

static void post_isend(void *state)
{
    struct message *m = state;
    m->pairing.sender ? MPI_Isend(m->buffer, ENVELOPE(m), &m->request) : receive(m);
}

static void post_issend(void *state)
{
    struct message *m = state;
    m->pairing.sender ? MPI_Issend(m->buffer, ENVELOPE(m), &m->request) : receive(m);
}

static void start(void *state)
{
    MPI_Start(&((struct message *)state)->request);
}

static int create_persistent(struct message *m)
{
    return m->pairing.sender ? MPI_Send_init(m->buffer, ENVELOPE(m), &m->request)
                             : MPI_Recv_init(m->buffer, ENVELOPE(m), &m->request);
}

#ifdef MPI4_HAS_PARTITIONED
MPI4_WEAK(MPI_Psend_init)
MPI4_WEAK(MPI_Precv_init)
MPI4_WEAK(MPI_Pready)

static bool has_partitioned(void)
{
    return MPI_Psend_init && MPI_Precv_init && MPI_Pready;
}

static int create_partitioned(struct message *m)
{
    return m->pairing.sender
               ? MPI_Psend_init(m->buffer, m->parts, ENVELOPE(m), MPI_INFO_NULL, &m->request)
               : MPI_Precv_init(m->buffer, m->parts, ENVELOPE(m), MPI_INFO_NULL, &m->request);
}

static void mark_ready(void *state, int part)
{
    MPI_Pready(part, ((struct message *)state)->request);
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

static const struct send {
    const char *name;
    void (*post)(void *state);
    int (*create)(struct message *message); /* a request that lasts from round to round */
    bool partitioned;
} sends[] = {
    {"isend", .post = post_isend},
    {"issend", .post = post_issend},
    {"persistent", .post = start, .create = create_persistent},
    {"partitioned", .post = start, .create = create_partitioned, .partitioned = true},
};

/* Each partition is a payload of its own, so that losing any one of them shows. */
static struct payload contents(const struct message *m, int part, uint32_t iteration)
{
    return payload_of((uint64_t)part << 32 | MIN(m->team->rank, m->pairing.partner), iteration);
}

static void prepare(void *state, uint32_t iteration)
{
    struct message *m = state;
    char *source = m->pairing.sender ? m->buffer : m->expected;
    size_t part_bytes = m->extent_bytes / m->parts;
    for (int part = 0; source && part < m->parts; part++)
        (iteration == 0 ? payload_fill : payload_stamp)(source + part * part_bytes, part_bytes,
                                                        contents(m, part, iteration));
}

static bool test(void *state)
{
    return team_test(1, &((struct message *)state)->request);
}

static void finish(void *state)
{
    struct message *m = state;
    team_wait(m->team, 1, &m->request);
}

static bool check_contiguous(void *state, uint32_t iteration)
{
    const struct message *m = state;
    size_t part_bytes = m->extent_bytes / m->parts;
    for (int part = 0; part < m->parts; part++)
        if (!payload_check(m->buffer + part * part_bytes, part_bytes, contents(m, part, iteration)))
            return false;
    return true;
}

static bool check_vector(void *state, uint32_t iteration)
{
    (void)iteration;
    const struct message *m = state;
    for (size_t offset = 0; offset < m->extent_bytes; offset += 2 * m->segment_bytes) {
        const char *gap = m->buffer + offset + m->segment_bytes;
        bool gap_is_zero = gap[0] == 0 && memcmp(gap, gap + 1, m->segment_bytes - 1) == 0;
        if (!gap_is_zero || memcmp(m->buffer + offset, m->expected + offset, m->segment_bytes) != 0)
            return false;
    }
    return true;
}

/* The extent covers the last gap too, so that partitions follow one another. */
static struct bytes vector_type(size_t size_bytes, size_t segment_bytes)
{
    MPI_Datatype vector, resized;
    MPI_Type_create_hvector((int)(size_bytes / segment_bytes), (int)segment_bytes,
                            (MPI_Aint)(2 * segment_bytes), MPI_BYTE, &vector);
    MPI_Type_create_resized(vector, 0, (MPI_Aint)(2 * size_bytes), &resized);
    MPI_Type_commit(&resized);
    MPI_Type_free(&vector);
    return (struct bytes){1, resized};
}

static bool create_buffers(struct message *m, struct run *run, const struct send *send)
{
    const struct point *point = run->point;
    m->parts = send->partitioned ? (int)point->count : 1;
    if (m->parts == 0 || point->size_bytes % m->parts != 0)
        return error_skip(run->error, "the size does not divide into --count partitions");
    size_t part_bytes = point->size_bytes / m->parts;
    if (point->datatype == DATATYPE_VECTOR)
        m->segment_bytes = MIN((size_t)point->segment_bytes, part_bytes);
    if (m->segment_bytes && part_bytes % m->segment_bytes != 0)
        return error_skip(run->error, "%s is not a multiple of --segment",
                          send->partitioned ? "a partition" : "the size");
    if (m->segment_bytes && part_bytes / m->segment_bytes > INT_MAX)
        return error_skip(run->error, "a vector holds at most %d segments", INT_MAX);

    bool paired = m->pairing.partner >= 0,
         needs_expected = paired && m->segment_bytes && !m->pairing.sender;
    m->extent_bytes = paired ? point->size_bytes * (m->segment_bytes ? 2 : 1) : 0;
    if (!team_fits(run->team, (double)m->extent_bytes * (1 + needs_expected), run->error))
        return false;
    m->buffer = memory_buffer(m->extent_bytes);
    m->expected = needs_expected ? memory_buffer(m->extent_bytes) : NULL;
    m->part =
        m->segment_bytes ? vector_type(part_bytes, m->segment_bytes) : bytes_describe(part_bytes);
    return true;
}

static struct subject subject_of(struct message *m, const struct point *point,
                                 const struct send *send)
{
    const struct pairing *pairing = &m->pairing;
    if (pairing->partner < 0)
        return (struct subject){0};
    bool calls_pready = send->partitioned && pairing->sender;
    return (struct subject){
        .state = m,
        .prepare = prepare,
        .post = send->post,
        .test = test,
        .advance = mark_ready,
        .parts = calls_pready ? m->parts : 0,
        .wait = finish,
        .check = pairing->sender    ? NULL
                 : m->segment_bytes ? check_vector
                                    : check_contiguous,
        .works = pairs_works(point, pairing),
        .timed = pairs_works(point, pairing) && pairing->selected,
        .posts_early =
            point->arrival == (pairing->sender ? ARRIVAL_SENDER_FIRST : ARRIVAL_RECEIVER_FIRST),
        .payload_bytes = (double)point->size_bytes,
        .buffers = {{m->buffer, m->extent_bytes}},
    };
}

static void run(struct run *run, int operation)
{
    const struct send *send = &sends[operation];
    struct message m = {.team = run->team, .request = MPI_REQUEST_NULL};
    if (!pairs_find(run, &m.pairing) || !create_buffers(&m, run, send))
        return;
    if (send->partitioned)
        start_partitioned_calls(m.team);

    MPI_Comm_set_errhandler(m.team->comm, MPI_ERRORS_RETURN);
    int code = send->create && m.pairing.partner >= 0 ? send->create(&m) : MPI_SUCCESS;
    MPI_Comm_set_errhandler(m.team->comm, MPI_ERRORS_ARE_FATAL);
    if (operation_accepted(run, code)) {
        struct subject subject = subject_of(&m, run->point, send);
        run_measure(run, &subject);
    }

    if (m.request != MPI_REQUEST_NULL)
        MPI_Request_free(&m.request);
    bytes_free(&m.part);
    free(m.expected);
    free(m.buffer);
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
    return axis == AXIS_COUNT ? sends[operation].partitioned : axis != AXIS_RMA;
}

const struct operation_family send_family = {name, lacks, means, run};
