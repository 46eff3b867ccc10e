/* Nodes of one rank each, as coroutines in simulated time. This file takes the place of the clock,
 * the team's waits and MPI's sends and receives, so that the code above them runs unchanged. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "base/memory.h"
#include "base/random.h"
#include "runtime/clock.h"
#include "runtime/team.h"

enum { NODES_MAX = 1024, STACK_BYTES = 32 * KIB, INBOX_MAX = 32, WORDS_MAX = 4 };

struct cluster {
    int nodes;
    double latency_us; /* of a typical message; paths differ from it by up to a fifth */
    double asymmetry;  /* the most by which a direction differs from its path's mean, as a share */
    double drift_ppm;  /* the most by which a clock runs fast or slow */
    uint64_t seed;
};

struct message {
    int source;
    double arrival_us, words[WORDS_MAX];
};

static struct node {
    ucontext_t context;
    struct team team;
    double true_us, offset_us, rate;
    struct message inbox[INBOX_MAX];
    int inbox_count;
    bool waits, connected[NODES_MAX];
} nodes[NODES_MAX], *self;

static struct simulation {
    struct cluster cluster;
    void (*program)(const struct team *team);
    uint64_t random;
    ucontext_t outside;
    struct node *ready[NODES_MAX];
    int ready_count, finished;
    struct reduction {
        int arrived;
        double latest_us, words[WORDS_MAX];
    } open, closed;
} simulation;

static void wake(struct node *node)
{
    if (node->waits)
        simulation.ready[simulation.ready_count++] = node;
    node->waits = false;
}

static void run_another(void)
{
    if (simulation.ready_count == 0 && simulation.finished < simulation.cluster.nodes)
        abort(); /* a deadlock */
    struct node *from = self;
    self = simulation.ready_count ? simulation.ready[--simulation.ready_count] : NULL;
    swapcontext(&from->context, self ? &self->context : &simulation.outside);
}

static void sleep_until_woken(void)
{
    self->waits = true;
    run_another();
}

/* In [-1, 1), and always the same for the same numbers. */
static double trait(int kind, int first, int second)
{
    uint64_t state = random_mix(simulation.cluster.seed) + (uint64_t)kind +
                     8 * (uint64_t)(first * NODES_MAX + second);
    return 2 * random_unit(&state) - 1;
}

/* A tenth of a latency as a rule, and twenty latencies for one message in a hundred. */
static double jitter_us(void)
{
    double mean = random_below(&simulation.random, 100) == 0 ? 20 : 0.1;
    return -log(1 - random_unit(&simulation.random)) * mean * simulation.cluster.latency_us;
}

/* Asymmetry comes in equal parts from the path, from each end, and from a bias towards higher
 * ranks. No ping-pong can see the ends' parts, and the bias adds up along a tree. */
static double flight_us(int from, int to)
{
    enum { LENGTH, PATH, END };
    const int low = MIN(from, to), high = MAX(from, to);
    double upwards = (trait(PATH, low, high) + trait(END, low, 0) - trait(END, high, 0) + 1) / 4;
    return simulation.cluster.latency_us * (1 + 0.2 * trait(LENGTH, low, high)) *
               (1 + simulation.cluster.asymmetry * (from < to ? upwards : -upwards)) +
           jitter_us();
}

double clock_relaxed_us(void)
{
    self->true_us += 0.02;
    return self->offset_us + self->rate * self->true_us;
}

double clock_now_us(void)
{
    return clock_relaxed_us();
}

void clock_spin_until(double time_us)
{
    self->true_us = fmax(self->true_us, (time_us - self->offset_us) / self->rate);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    (void)datatype, (void)tag, (void)comm, (void)request;
    const double connecting_us = 5000;
    struct message message = {.source = self->team.rank};
    message.arrival_us = self->true_us + flight_us(message.source, dest);
    message.arrival_us += self->connected[dest] ? 0 : connecting_us;
    self->connected[dest] = true;
    memcpy(message.words, buf, count);
    nodes[dest].inbox[nodes[dest].inbox_count++] = message;
    wake(&nodes[dest]);
    return MPI_SUCCESS;
}

/* Blocks, which leaves nothing for team_wait to do. */
int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    (void)datatype, (void)tag, (void)comm, (void)request;
    for (;; sleep_until_woken()) {
        for (int index = 0; index < self->inbox_count; index++) {
            struct message *message = &self->inbox[index];
            if (message->source != source)
                continue;
            memcpy(buf, message->words, count);
            self->true_us = fmax(self->true_us, message->arrival_us);
            memmove(message, message + 1, (--self->inbox_count - index) * sizeof *message);
            return MPI_SUCCESS;
        }
    }
}

void team_wait(const struct team *team, int count, MPI_Request *requests)
{
    (void)team, (void)count, (void)requests;
}

/* The maximum of doubles. It reaches each node a latency for each doubling after the last came. */
void team_allreduce(const struct team *team, void *values, int count, MPI_Datatype type, MPI_Op op)
{
    (void)type, (void)op;
    struct reduction *open = &simulation.open;
    const double *mine = values;
    for (int word = 0; word < count; word++)
        open->words[word] = open->arrived ? fmax(open->words[word], mine[word]) : mine[word];
    open->latest_us = fmax(open->latest_us, self->true_us);
    if (++open->arrived == team->size) {
        simulation.closed = *open;
        *open = (struct reduction){0};
        for (int node = 0; node < team->size; node++)
            wake(&nodes[node]);
    } else {
        sleep_until_woken();
    }
    memcpy(values, simulation.closed.words, count * sizeof *mine);
    self->true_us = simulation.closed.latest_us +
                    ceil(log2(team->size)) * simulation.cluster.latency_us + jitter_us();
}

static void run_node(void)
{
    simulation.program(&self->team);
    simulation.finished++;
    run_another();
}

static void boot(int rank, char *stack)
{
    const struct cluster *cluster = &simulation.cluster;
    enum { OFFSET = 3, DRIFT };
    struct node *node = &nodes[rank];
    *node = (struct node){
        .team = {.rank = rank,
                 .size = cluster->nodes,
                 .node = rank,
                 .nodes = cluster->nodes,
                 .node_size = 1,
                 .map = {.ranks = cluster->nodes, .nodes = cluster->nodes, .block = 1}},
        .offset_us = 1e9 * (1 + trait(OFFSET, rank, 0)),
        .rate = 1 + 1e-6 * cluster->drift_ppm * trait(DRIFT, rank, 0),
    };
    simulation.ready[simulation.ready_count++] = node;
    getcontext(&node->context);
    node->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&node->context, run_node, 0);
}

/* Runs the program on every node. In it, self->true_us is the true time. */
static void simulate(struct cluster cluster, void (*program)(const struct team *team))
{
    static char stacks[NODES_MAX][STACK_BYTES];
    simulation =
        (struct simulation){.cluster = cluster, .program = program, .random = cluster.seed};
    for (int rank = 0; rank < cluster.nodes; rank++)
        boot(rank, stacks[rank]);
    self = simulation.ready[--simulation.ready_count];
    swapcontext(&simulation.outside, &self->context);
}
