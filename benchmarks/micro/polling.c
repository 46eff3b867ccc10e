/* COMB's polling method. In each pair the worker keeps a queue of messages in flight, and after
 * every interval of work reposts those that have been answered. Its partner only answers. */
#include <stdlib.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/traffic/pairs.h"
#include "runtime/bytes.h"

enum { TAG_DATA, TAG_STOP };

struct slot {
    MPI_Request requests[2]; /* receive, send */
    bool stopped;
};

struct queue {
    const struct team *team;
    struct pairing pairing;
    int depth;
    size_t size_bytes;
    struct bytes message;
    char *out, *in; /* a message for each slot */
    struct slot *slots;
    int64_t answered;
    int open_slots; /* the partner's slots that have not been told to stop */
};

static void post_receive(struct queue *q, int slot)
{
    MPI_Irecv(q->in + slot * q->size_bytes, q->message.count, q->message.type, q->pairing.partner,
              MPI_ANY_TAG, q->team->comm, &q->slots[slot].requests[0]);
}

static void post_send(struct queue *q, int slot, int tag)
{
    MPI_Isend(q->out + slot * q->size_bytes, tag == TAG_DATA ? q->message.count : 0,
              q->message.type, q->pairing.partner, tag, q->team->comm, &q->slots[slot].requests[1]);
}

static void worker_post(void *state)
{
    struct queue *q = state;
    q->answered = 0;
    for (int slot = 0; slot < q->depth; slot++) {
        post_receive(q, slot);
        post_send(q, slot, TAG_DATA);
    }
}

static bool worker_test(void *state)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++) {
        if (!team_test(2, q->slots[slot].requests))
            continue;
        q->answered++;
        post_receive(q, slot);
        post_send(q, slot, TAG_DATA);
    }
    return false;
}

static void wait_for_all(void *state)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++)
        team_wait(q->team, 2, q->slots[slot].requests);
}

static void worker_stop(void *state)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++)
        post_send(q, slot, TAG_STOP);
    wait_for_all(q);
}

/* Only answered messages count: an eager send completes before anything has moved. */
static double moved_bytes(void *state)
{
    const struct queue *q = state;
    return 2.0 * (double)q->answered * (double)q->size_bytes;
}

static void partner_post(void *state)
{
    struct queue *q = state;
    q->open_slots = q->depth;
    for (int slot = 0; slot < q->depth; slot++) {
        q->slots[slot].stopped = false;
        post_receive(q, slot);
    }
}

static bool partner_test(void *state)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++) {
        MPI_Request *requests = q->slots[slot].requests;
        if (q->slots[slot].stopped || !team_test(1, &requests[1]))
            continue;
        MPI_Status status;
        int arrived;
        MPI_Test(&requests[0], &arrived, &status);
        if (arrived && status.MPI_TAG == TAG_STOP) {
            q->slots[slot].stopped = true;
            q->open_slots--;
        } else if (arrived) {
            post_send(q, slot, TAG_DATA);
            post_receive(q, slot);
        }
    }
    return q->open_slots == 0;
}

static void partner_wait(void *state)
{
    team_wait_until(((struct queue *)state)->team, partner_test, state);
}

/* Any message may arrive in any slot, so a rank sends the same contents from all of them. */
static void prepare(void *state, uint32_t iteration)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++)
        (iteration == 0 ? payload_fill : payload_stamp)(
            q->out + slot * q->size_bytes, q->size_bytes, payload_of(q->team->rank, iteration));
}

static bool check(void *state, uint32_t iteration)
{
    const struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++)
        if (!payload_check(q->in + slot * q->size_bytes, q->size_bytes,
                           payload_of(q->pairing.partner, iteration)))
            return false;
    return true;
}

static struct subject subject_of(struct queue *q)
{
    struct subject subject = {.state = q, .goal = GOAL_AVAILABILITY};
    if (q->pairing.partner < 0)
        return subject;
    subject.prepare = prepare;
    subject.check = check;
    subject.buffers[0] = (struct region){q->out, q->depth * q->size_bytes};
    subject.buffers[1] = (struct region){q->in, q->depth * q->size_bytes};
    subject.post = q->pairing.sender ? worker_post : partner_post;
    subject.wait = q->pairing.sender ? wait_for_all : partner_wait;
    if (q->pairing.sender) {
        subject.test = worker_test;
        subject.settle = worker_stop;
        subject.moved_bytes = moved_bytes;
        subject.works = true;
        subject.timed = q->pairing.selected;
    }
    return subject;
}

static bool can_run(struct run *run)
{
    const struct point *point = run->point;
    const int max_depth = 4096;
    if (point->count < 1 || point->count > max_depth)
        return error_skip(run->error, "the queue's depth, --count, must be 1 to %d", max_depth);
    if (point->work.relative)
        return error_skip(run->error, "the work must be a time, since the messages never end");
    if (point->work.amount < 2 * point->poll_interval_us)
        return error_skip(run->error, "the work must last at least two poll intervals");
    return team_fits(run->team, 2.0 * (double)point->count * (double)point->size_bytes, run->error);
}

static void run(struct run *run)
{
    struct queue q = {
        .team = run->team, .depth = (int)run->point->count, .size_bytes = run->point->size_bytes};
    if (!pairs_find(run, &q.pairing) || !can_run(run))
        return;
    q.message = bytes_describe(q.size_bytes);
    q.out = memory_buffer(q.depth * q.size_bytes);
    q.in = memory_buffer(q.depth * q.size_bytes);
    q.slots = memory_new(q.depth, sizeof *q.slots);
    for (int slot = 0; slot < q.depth; slot++)
        q.slots[slot].requests[0] = q.slots[slot].requests[1] = MPI_REQUEST_NULL;

    struct subject subject = subject_of(&q);
    run_measure(run, &subject);

    free(q.slots);
    free(q.in);
    free(q.out);
    bytes_free(&q.message);
}

const struct benchmark polling_benchmark = {
    .name = "polling",
    .summary = "bandwidth against CPU availability, as the work between polls grows",
    .min_ranks = 2,
    .polls = true,
    .axes =
        {
            [AXIS_SIZE] = {"1K,16K,256K"},
            [AXIS_COUNT] = {"4"},
            [AXIS_PLACEMENT] = {"auto"},
            [AXIS_PAIR] = {""},
            [AXIS_PROGRESS] = {"none"},
            [AXIS_POLL_INTERVAL] = {"1us..1024us"},
            [AXIS_HELPER_CORE] = {"auto"},
            [AXIS_HELPER_WAIT] = {"spin"},
            AXES_OF_WORK("4096us"),
        },
    .run = run,
};
