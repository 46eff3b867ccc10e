/* How kernels communicate: the only code that knows --exchange and the one-sided designs.
 *
 * A kernel allocates the arrays that others address, describes its transfers once, in plans, and
 * then repeats
 *
 *     exchange_start(plan);  compute, with exchange_tick between slices;  exchange_finish(plan);
 *
 * The origin describes both ends of a transfer; the layer tells the peer, where that must know.
 * Starting a plan says that this rank's bytes in it, as origin and as target, may now be read or
 * overwritten. Until the finish the rank must not write them, nor read those that are to change.
 * All other bytes of the array stay free to use. Sizes may exceed INT_MAX. */
#pragma once

#include "rma/rma.h"

struct exchange;
struct exchange_plan;

/* False for the blocking version, whose exchange_start completes the plan. A kernel should then
 * not split its work to overlap. */
bool exchange_overlaps(const struct exchange *exchange);

/* For work that is costly to split: also false where it is known that nothing will move the data
 * while this rank computes. */
bool exchange_may_hide(const struct exchange *exchange);

/* For buffers that only serve to overlap: also false on one node with no helper. A transfer is then
 * a copy by the same CPUs, and more buffers only crowd the caches. */
bool exchange_pays_for_buffers(const struct exchange *exchange);

/* Whether gets on one array are served in the order of their plans, and neither starting nor
 * finishing a plan waits for another. A library may send two-sided messages side by side. */
bool exchange_fetches_in_order(const struct exchange *exchange);

/* Collective; sizes may differ by rank. A zeroed array, aligned to 64 bytes, that plans may
 * target. It lasts as long as the exchange. NULL on every rank, with the error set, if there
 * is no room. An origin may be any memory, but node peers can help only with these arrays. */
void *exchange_array(struct exchange *exchange, size_t size_bytes);

/* Plans. Every rank creates, commits, starts and finishes each plan, even one in which it has no
 * part, and all in the same order. Several may be in flight; on one array, a design with epochs
 * then completes the earlier before it starts the later, and a passive one may complete the later
 * along with the earlier. Plans last as long as the exchange. */

/* Transfers of one kind on the peers' parts of `array`: RMA_PUT pushes, RMA_GET pulls, and
 * RMA_ACCUMULATE adds doubles. Only gets, or accumulates, may touch the same target bytes. */
struct exchange_plan *exchange_plan(struct exchange *exchange, void *array, enum rma_kind kind);

/* Add a transfer between `origin` and the peer's array at offset_bytes. A peer may be this rank,
 * and may come up many times. Empty transfers are dropped. The arguments are copied. */
void exchange_add(struct exchange_plan *plan, void *origin, size_t size_bytes, int peer,
                  size_t offset_bytes);
void exchange_add_strided(struct exchange_plan *plan, void *origin, const struct rma_shape *shape,
                          int peer, size_t offset_bytes);
void exchange_add_pieces(struct exchange_plan *plan, void *origin, const struct rma_piece *pieces,
                         size_t count, int peer);

/* Before the commit, on every rank: promises that between two calls of exchange_barrier nothing
 * but this kind of transfer touches the plan's target bytes. Under --sync lock the plan then never
 * waits for a peer to start or finish it, and its accumulates arrive only by the next barrier. */
void exchange_loosen(struct exchange_plan *plan);

/* Collective, with no plan in flight. Ends the description. */
void exchange_commit(struct exchange_plan *plan);

/* One member's part in an all-to-all with another. */
struct exchange_share {
    size_t out_offset_bytes, out_bytes; /* what goes to it, from `origin` */
    size_t target_offset_bytes;         /* where that lands: its in_offset_bytes for this rank */
    size_t in_offset_bytes, in_bytes;   /* what comes from it, into this rank's array */
};

/* Collective, and needs no commit. A plan in which the ranks that pass the same `group`, from 0 up,
 * all push to each other: MPI's own all-to-all, in the blocking version. None of this rank's shares
 * may end beyond reach_bytes, at the origin or in the array. */
struct exchange_plan *exchange_all_to_all(struct exchange *exchange, void *array, int group,
                                          size_t reach_bytes);

/* Sets what such a plan moves from now on: one share for each member, in rank order, this rank
 * included. All members call it, but it does not wait and may precede every start. The shares are
 * copied. */
void exchange_share(struct exchange_plan *plan, void *origin, const struct exchange_share *shares);

void exchange_start(struct exchange_plan *plan);
void exchange_finish(struct exchange_plan *plan);

/* Optional, between the two, on every rank: waits only until what comes to this rank may be read.
 * Word that its own data has arrived can be held up behind later plans. */
void exchange_await(struct exchange_plan *plan);

/* Call between slices of computation, every 5 to 20 microseconds. Cheap, and allowed at any time.
 */
void exchange_tick(struct exchange *exchange);

/* Whether ticks do anything, for work that is slower when cut into slices. */
bool exchange_polls(const struct exchange *exchange);

/* Small collectives over all ranks, as in team.h, that count as communication time. */
void exchange_allreduce(struct exchange *exchange, void *values, int count, MPI_Datatype type,
                        MPI_Op op);
double exchange_sum(struct exchange *exchange, double value);
void exchange_alltoall(struct exchange *exchange, const void *out, int size_bytes, void *in);

/* Collective, with no plan in flight. Afterwards all earlier transfers have arrived everywhere,
 * and all earlier stores to the arrays can be fetched. */
void exchange_barrier(struct exchange *exchange);

/* For the driver. `kind` is an enum exchange_kind; only one-sided needs `rma`, and blocking has
 * no `progress`. Both calls are collective. */
struct exchange_setup {
    int kind;
    int sync;
    const struct team *team;
    struct progress *progress;
    struct rma *rma;
    struct error *error;
};

struct exchange *exchange_create(struct exchange_setup setup);
void exchange_free(struct exchange *exchange);

/* Bracket the timed section. The second returns this rank's time in the calls above. */
void exchange_begin(struct exchange *exchange);
double exchange_end(struct exchange *exchange);

/* Collective. Where the partners of the plans are. */
enum path exchange_path(const struct exchange *exchange);
