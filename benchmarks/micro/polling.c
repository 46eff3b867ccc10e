/* COMB's polling method. In each pair the worker keeps a queue of messages in flight, and after
 * every interval of work reposts those that have been answered. Its partner only answers.
 *
 * Checking a message as it arrives would cost the CPU time that is being measured. Instead each
 * rank sends on what it has just received, so damage to any message lasts until the final check.
 * The worker also counts the trips in a message's first and last byte, so that a lost one shows. */
#include <stdlib.h>

#include "base/memory.h"
#include "measure/payload.h"
#include "micro/traffic/pairs.h"
#include "runtime/bytes.h"
#include "runtime/clock.h"

enum { TAG_DATA, TAG_STOP };

struct slot {
    MPI_Request requests[2]; /* receive, send */
    uint8_t *out, *in;
    bool stopped;

    /* The worker's: the answers so far, and when the first and the latest were seen. */
    int64_t answers;
    double first_us, latest_us;
};

struct queue {
    const struct team *team;
    struct pairing pairing;
    int depth;
    size_t size_bytes;
    struct bytes message;
    uint8_t *buffers; /* two messages for each slot */
    struct slot *slots;
    int open_slots; /* the partner's slots that have not been told to stop */
};

static void post_receive(struct queue *q, int slot)
{
    MPI_Irecv(q->slots[slot].in, q->message.count, q->message.type, q->pairing.partner, MPI_ANY_TAG,
              q->team->comm, &q->slots[slot].requests[0]);
}

static void post_send(struct queue *q, int slot, int tag)
{
    MPI_Isend(q->slots[slot].out, tag == TAG_DATA ? q->message.count : 0, q->message.type,
              q->pairing.partner, tag, q->team->comm, &q->slots[slot].requests[1]);
}

static void swap_buffers(struct slot *slot)
{
    uint8_t *arrived = slot->in;
    slot->in = slot->out;
    slot->out = arrived;
}

static void count_trips(const struct queue *q, uint8_t *message, int trips)
{
    if (q->size_bytes > 0)
        message[0] += trips;
    if (q->size_bytes > 1)
        message[q->size_bytes - 1] += trips;
}

static void worker_post(void *state)
{
    struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++) {
        q->slots[slot].answers = 0;
        post_receive(q, slot);
        post_send(q, slot, TAG_DATA);
    }
}

static bool worker_test(void *state)
{
    struct queue *q = state;
    double now_us = 0;
    for (int index = 0; index < q->depth; index++) {
        struct slot *slot = &q->slots[index];
        if (!team_test(2, slot->requests))
            continue;
        slot->latest_us = now_us = now_us > 0 ? now_us : clock_relaxed_us();
        slot->first_us = slot->answers++ ? slot->first_us : now_us;
        count_trips(q, slot->in, 1);
        swap_buffers(slot);
        post_receive(q, index);
        post_send(q, index, TAG_DATA);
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

/* From whole round trips, between a slot's first and latest answer. Dividing by the length of the
 * work would lose the messages still in flight at its end. */
static struct flow flow(void *state)
{
    const struct queue *q = state;
    struct flow flow = {.round_trips = INT64_MAX};
    for (const struct slot *slot = q->slots; slot < q->slots + q->depth; slot++) {
        flow.round_trips = MIN(flow.round_trips, slot->answers);
        if (slot->answers > 1)
            flow.bandwidth_mb_s += 2.0 * (double)q->size_bytes * (double)(slot->answers - 1) /
                                   (slot->latest_us - slot->first_us);
    }
    return flow;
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
            swap_buffers(&q->slots[slot]);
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

/* Any message may arrive in any slot, so all of a pair's are alike. */
static struct payload contents(const struct queue *q, uint32_t iteration)
{
    return payload_of(MIN(q->team->rank, q->pairing.partner), iteration);
}

static void worker_prepare(void *state, uint32_t iteration)
{
    const struct queue *q = state;
    for (int slot = 0; slot < q->depth; slot++)
        (iteration == 0 ? payload_fill : payload_stamp)(q->slots[slot].out, q->size_bytes,
                                                        contents(q, iteration));
}

/* Of the last message that each slot received. Trips are counted modulo 256. */
static bool check(void *state, uint32_t iteration)
{
    const struct queue *q = state;
    uint8_t first_byte, missing_trips = 0;
    payload_fill(&first_byte, 1, contents(q, iteration));
    for (const struct slot *slot = q->slots; slot < q->slots + q->depth && q->size_bytes; slot++) {
        uint8_t *message = q->pairing.sender ? slot->in : slot->out,
                trips = message[0] - first_byte;
        missing_trips += slot->answers - trips;
        count_trips(q, message, -trips);
        if (!payload_check(message, q->size_bytes, contents(q, iteration)))
            return false;
    }
    return !q->pairing.sender || missing_trips == 0;
}

static struct subject subject_of(struct queue *q)
{
    struct subject subject = {.state = q, .goal = GOAL_AVAILABILITY};
    if (q->pairing.partner < 0)
        return subject;
    subject.check = check;
    subject.buffers[0] = (struct region){q->buffers, 2 * q->size_bytes * q->depth};
    subject.post = q->pairing.sender ? worker_post : partner_post;
    subject.wait = q->pairing.sender ? wait_for_all : partner_wait;
    if (q->pairing.sender) {
        subject.prepare = worker_prepare;
        subject.test = worker_test;
        subject.settle = worker_stop;
        subject.flow = flow;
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
    if (point->work.amount >= 0 && point->work.amount < 2 * point->poll_interval_us)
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
    q.buffers = memory_buffer(2 * q.size_bytes * q.depth);
    q.slots = memory_new(q.depth, sizeof *q.slots);
    for (int slot = 0; slot < q.depth; slot++)
        q.slots[slot] = (struct slot){.requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL},
                                      .out = q.buffers + slot * q.size_bytes,
                                      .in = q.buffers + (q.depth + slot) * q.size_bytes};

    struct subject subject = subject_of(&q);
    run_measure(run, &subject);

    free(q.slots);
    free(q.buffers);
    bytes_free(&q.message);
}

const struct benchmark polling_benchmark = {
    .name = "polling",
    .summary = "bandwidth against CPU availability, as the work between polls grows",
    .min_ranks = 2,
    .polls = true,
    .axes =
        {
            [AXIS_SIZE] = {.defaults = "1K,16K,256K"},
            [AXIS_COUNT] = {.defaults = "4"},
            [AXIS_PLACEMENT] = {.defaults = "auto"},
            [AXIS_PAIR] = {.defaults = ""},
            [AXIS_PROGRESS] = {.defaults = "none"},
            [AXIS_POLL_INTERVAL] = {.defaults = "1us..1024us"},
            [AXIS_HELPER_CORE] = {.defaults = "auto"},
            [AXIS_HELPER_WAIT] = {.defaults = "auto"},
            AXES_OF_WORK(""),
        },
    .run = run,
};
