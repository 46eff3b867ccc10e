/* The relay: one-sided communication on node-shared memory and MPI's two-sided messages.
 *
 * Memory model
 *
 * 1. A window has one copy, in memory that its whole node maps. Its owner uses loads and stores.
 *    An operation is applied by the origin, the target, a helper thread or a node peer of either.
 * 2. Opening an epoch publishes its number with a release store. Whoever applies an operation,
 *    on-node copies included, first reads that number with an acquire load. So an operation sees
 *    all that the owner stored before opening, and none lands early.
 * 3. Whoever has applied something counts it, with a release, in the owner's control block. Closing
 *    returns once this rank's operations are locally complete and it has acquired the counts that
 *    it expects. A get is applied once its reply is sent. The fences differ only in when data
 *    leaves, how the expected count arrives, and the barrier. A rank may send its counts as soon
 *    as it has started its last operation, so its targets may close before it does.
 * 4. A passive window is always open. A flush returns once the operations are applied, and ends
 *    with a full fence; rma_refresh is the matching fence of the owner.
 * 5. Operations with no close or flush between them are not ordered. An accumulate holds the
 *    target's `accumulating` flag while it adds, and never across an MPI call. A fetch-and-op or a
 *    compare-and-swap is one sequentially consistent instruction on the word, whoever applies it.
 *    Like a get, it is applied once its reply is sent, and by rule 6 it is never repeated.
 * 6. Each operation is applied exactly once. The batches from one origin to one target are
 *    numbered, and a server begins batch n by moving their shared word from n - 1 to n. Nothing
 *    relies on the order in which headers arrive.
 * 7. No rank blocks in MPI while it has an epoch open or a passive window: each wait goes through
 *    engine_wait, which serves others meanwhile. Only one thread of a process is ever inside the
 *    relay.
 * 8. A window's lock is a word in its owner's control block, taken with an acquire and given up
 *    with a release. An origin on the node does both itself, around its operations and their
 *    flush. From another node, the first batch takes the lock before it is claimed, and by rule 6
 *    the others wait behind it. The server gives the lock up once the last batch and all before it
 *    are finished, and then acknowledges them. So each holder sees all that earlier holders did.
 *
 * This header holds the state that the files share. docs/relay.md lists their layers. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/lazy_array.h"
#include "rma/backend.h"
#include "rma/datatypes.h"
#include "rma/relay/locations.h"
#include "rma/relay/requests.h"
#include "rma/relay/shared.h"
#include "rma/relay/staging.h"
#include "rma/relay/wire.h"

/* Words that different cores write are kept this far apart: lines are fetched in pairs. */
enum { RELAY_LINE_BYTES = 128 };

/* What a target's node knows of the batches from one origin. Only `claimed` is contended: the rest
 * belongs to the rank that is serving, and passes to the next with the acknowledgement. */
struct pair {
    _Atomic uint64_t claimed;
    uint64_t credit_used;
    uint32_t ack_requests;
    uint16_t unfinished;
    bool unlocks; /* once none is unfinished */
};

/* In shared memory, for each worker and window. The counts only grow. */
struct control {
    alignas(RELAY_LINE_BYTES) _Atomic uint64_t epoch;
    alignas(RELAY_LINE_BYTES) _Atomic uint64_t applied; /* batches */
    _Atomic uint64_t notifications;                     /* origins that have finished an epoch */
    _Atomic uint64_t announced;                         /* the batches that they said they sent */
    alignas(RELAY_LINE_BYTES) atomic_bool accumulating;
    _Atomic int32_t lock;                          /* see atomics.h */
    alignas(RELAY_LINE_BYTES) struct pair pairs[]; /* by origin; only where ranks steal */
};

/* A node peer is a worker on this rank's node. This is its part of one window's shared memory. */
struct node_peer {
    struct control *control;
    struct copy_queue *copies;
    char *base;
};

/* This rank as an origin, towards one target. */
struct peer {
    char *direct;       /* its window, if it is on this node and known to be open */
    struct batch *open; /* still taking records */
    bool touched;       /* since the last close, or flush of all */
    bool backlogged;
    uint8_t lock_due;    /* an enum rma_lock, for the next batch to take */
    uint32_t incomplete; /* batches and queued copies that are not locally complete */

    STAILQ_HEAD(, batch) outbox; /* sealed, but not yet sent */
    struct batch *offered;       /* sent, and open to the claim of any rank on the target's node */
    int last_server;             /* of an offered batch */
    uint64_t sealed, acked;      /* batch numbers */
    uint64_t last_write, last_ack_request, epoch_start;      /* batch numbers too */
    uint64_t credit_used, credit_requested, credit_returned; /* flow control: see outbox.c */

    /* Ordering the handshakes of payloads that cross: see outbox.c. */
    bool holding;
    STAILQ_HEAD(, batch) held; /* sent, but without their payloads */
    uint64_t held_epoch;       /* the last in which this rank held them */
    uint64_t heard_epoch;      /* the last in which the target sent or fetched a payload here */
};

/* A list of workers, with room for all that can be on it. */
struct ranks {
    int *at;
    int count;
};

/* A rank's part of a sum over all ranks. `summed` becomes true during a poll. */
struct sum {
    uint64_t mine;
    bool summed;
};

enum epoch_stage {
    EPOCH_CLOSED,
    EPOCH_OPEN,
    EPOCH_ENDED, /* this rank starts no more operations, and has begun to tell the others */
};

struct window {
    struct rma_window common;
    struct relay *relay;
    struct rma_design design;
    int slot; /* in relay->windows; the same on every rank */
    struct shared shared;
    struct node_peer *node_peers; /* by rank in the node */
    const struct node_peer *own;  /* this rank among them; NULL on a ghost */
    uint64_t epoch;               /* stays 0 on a passive window */

    /* As an origin. */
    struct lazy_array peers; /* of struct peer, by rank */
    struct ranks touched, backlog;
    bool deferring; /* sealed batches wait for the fence */
    size_t incomplete, batch_bytes;
    uint64_t last_sequence; /* batches and copies are numbered, for handles */
    uint64_t acks_due;
    LIST_HEAD(, batch) transferring; /* sealed batches that still need the origin's memory */
    struct staging_pool staging;
    size_t oldest_copy; /* the first that is not retired */

    /* As the only server of a target. */
    struct lazy_array pairs; /* of struct pair */

    /* For closing an epoch. */
    enum epoch_stage stage;
    struct sum due;         /* what this epoch adds to `expected` */
    uint64_t *counts;       /* by target, to be summed over the origins; NULL until needed */
    struct ranks to_notify; /* node peers that have yet to get this rank's notification */
    uint64_t expected;
    bool asked_for_acks; /* of every target, for the serial schedule to wait for */

    /* For draining it: batches, duplicates included. */
    uint64_t sent, received, unfinished;
};

/* The batches that this rank serves, and whose transfers are in flight. */
struct services {
    int count, claims; /* the second counts those that were offered */
    struct staging_pool staging;
    bool declining; /* see server_decline_offers */
    bool served;    /* during this poll */
};

struct relay {
    struct rma common;
    const struct progress_strategy *strategy;
    struct team *world;
    MPI_Comm comm;       /* of the world */
    MPI_Comm fence_comm; /* of the workers */

    int rank, size; /* among the workers; a ghost's rank is negative */
    int node_rank, node_workers, max_node_workers;
    struct locations *locations;

    struct window **windows; /* NULL in a free slot */
    int slots;

    bool eager;         /* see eager.h */
    int unserved_waits; /* in a row: see engine.c */
    struct requests requests;
    struct server *server;   /* NULL on a single node */
    struct helpers *helpers; /* NULL unless ranks help each other */
    struct services services;
    struct datatypes datatypes;
    const struct crossover *crossover;
    double served_us;
    struct rma_tally tally;
    const _Atomic double *ghost_cpu_us; /* in shared memory; NULL without a ghost */
};

static inline struct location relay_location(const struct relay *relay, int rank)
{
    return locations_find(relay->locations, rank);
}

static inline bool relay_is_on_node(const struct relay *relay, int rank)
{
    return relay_location(relay, rank).node == relay->world->node;
}

/* Whether batches to this target may be claimed by its node peers. */
static inline bool relay_offers_to(const struct relay *relay, int target)
{
    return relay->strategy->steals && relay_location(relay, target).next_on_node != target;
}

static inline struct peer *window_peer(struct window *window, int rank)
{
    return lazy_array_at(&window->peers, rank);
}

static inline const struct node_peer *window_node_peer(const struct window *window, int rank)
{
    return &window->node_peers[relay_location(window->relay, rank).node_rank];
}

static inline _Atomic int32_t *window_lock_word(const struct window *window, int rank)
{
    return &window_node_peer(window, rank)->control->lock;
}

static inline bool node_peer_has_opened(const struct node_peer *owner, uint64_t epoch)
{
    return atomic_load_explicit(&owner->control->epoch, memory_order_acquire) >= epoch;
}

/* The operations that a handle names: those up to a number, on a set of targets modulo 64. */
struct selection {
    uint64_t sequence, targets;
};

static inline uint64_t selection_bit(int target)
{
    return (uint64_t)1 << target % 64;
}

static inline bool selection_has(struct selection selection, uint64_t sequence, int target)
{
    return sequence <= selection.sequence && (selection.targets & selection_bit(target));
}
