/* Random plans under each exchange method, against a model that every rank runs for all ranks.
 * With the argument `huge`, one transfer of more than INT_MAX bytes instead. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/exchange/exchange.h"
#include "library_faults.h"
#include "suite/point.h"

/* In doubles. Each transfer has a slot of its own at both ends, so none overlaps another. */
enum { SLOT = 9000, TRANSFERS = 4, PLANS = 2, PIECES = 5, SEEDS = 6, TURNS = 2 };
enum form { CONTIGUOUS, STRIDED, SCATTERED, FORMS };

struct method {
    const char *name;
    int kind, backend, sync;
};

/* As pieces, which is how the model sees all three forms. */
struct transfer {
    enum form form;
    int peer;
    size_t slot;
    struct rma_shape shape;
    struct rma_piece pieces[PIECES * PIECES];
    size_t count;
};

static size_t doubles_below(uint64_t *random, size_t bound)
{
    return random_below(random, bound) * sizeof(double);
}

static struct transfer draw(uint64_t seed, int ranks, int origin, int plan, int index)
{
    struct transfer transfer = {.slot = (size_t)(origin * PLANS + plan) * TRANSFERS + index};
    uint64_t random = random_mix(seed) + transfer.slot;
    transfer.form = random_below(&random, FORMS);
    transfer.peer = (int)random_below(&random, ranks);
    struct rma_shape *shape = &transfer.shape;
    size_t most = transfer.form == CONTIGUOUS ? 1 : PIECES;
    size_t room = random_below(&random, 2) ? SLOT / most / most - 8 : 3;
    shape->segment_bytes = doubles_below(&random, room);
    for (int level = 0; level < 2; level++) {
        shape->count[level] = 1 + random_below(&random, most);
        size_t *strides[] = {shape->origin_stride_bytes, shape->target_stride_bytes};
        for (int end = 0; end < 2; end++)
            strides[end][level] =
                doubles_below(&random, 2) +
                (level ? shape->count[0] * strides[end][0] : shape->segment_bytes);
    }
    for (size_t plane = 0; plane < shape->count[1]; plane++)
        for (size_t i = 0; i < shape->count[0]; i++)
            transfer.pieces[transfer.count++] = (struct rma_piece){
                plane * shape->origin_stride_bytes[1] + i * shape->origin_stride_bytes[0],
                plane * shape->target_stride_bytes[1] + i * shape->target_stride_bytes[0] +
                    transfer.slot * SLOT * sizeof(double),
                transfer.form == SCATTERED ? doubles_below(&random, shape->segment_bytes / 8 + 1)
                                           : shape->segment_bytes};
    return transfer;
}

static void describe(struct exchange_plan *plan, double *origins, const struct transfer *transfer)
{
    double *origin = origins + transfer->slot * SLOT;
    size_t offset_bytes = transfer->slot * SLOT * sizeof(double);
    if (transfer->form == CONTIGUOUS)
        exchange_add(plan, origin, transfer->shape.segment_bytes, transfer->peer, offset_bytes);
    else if (transfer->form == STRIDED)
        exchange_add_strided(plan, origin, &transfer->shape, transfer->peer, offset_bytes);
    else
        exchange_add_pieces(plan, origin, transfer->pieces, transfer->count, transfer->peer);
}

static double initial(int rank, bool is_target, int turn, size_t index)
{
    return (double)(((index * 64 + rank) * 2 + is_target) * TURNS + turn);
}

/* Applies to `expected`, this rank's origins and then its array, a transfer of any origin. */
static void model(double *expected[2], int rank, int origin, enum rma_kind kind, int turn,
                  const struct transfer *transfer)
{
    for (size_t i = 0; i < transfer->count; i++) {
        const struct rma_piece *piece = &transfer->pieces[i];
        size_t here = transfer->slot * SLOT + piece->origin_offset_bytes / sizeof(double);
        size_t there = piece->target_offset_bytes / sizeof(double);
        for (size_t j = 0; j < piece->size_bytes / sizeof(double); j++, here++, there++) {
            if (kind == RMA_GET && rank == origin)
                expected[0][here] = initial(transfer->peer, true, turn, there);
            else if (kind != RMA_GET && rank == transfer->peer)
                expected[1][there] =
                    initial(origin, false, turn, here) + (kind == RMA_PUT ? 0 : expected[1][there]);
        }
    }
}

static bool plays_right(struct exchange *exchange, const struct team *team, uint64_t seed)
{
    enum rma_kind kind = seed % 3;
    size_t length = (size_t)team->size * PLANS * TRANSFERS * SLOT;
    double *actual[2], *expected[2];
    for (int end = 0; end < 2; end++) {
        actual[end] = exchange_array(exchange, length * sizeof(double));
        expected[end] = memory_new(length, sizeof(double));
    }
    struct exchange_plan *plans[PLANS];
    for (int plan = 0; plan < PLANS; plan++) {
        plans[plan] = exchange_plan(exchange, actual[1], kind);
        for (int i = 0; i < TRANSFERS; i++) {
            struct transfer transfer = draw(seed, team->size, team->rank, plan, i);
            describe(plans[plan], actual[0], &transfer);
        }
        exchange_commit(plans[plan]);
    }

    bool right = true;
    for (int turn = 0; turn < TURNS; turn++) {
        for (int end = 0; end < 2; end++)
            for (size_t i = 0; i < length; i++)
                actual[end][i] = expected[end][i] = initial(team->rank, end, turn, i);
        for (int plan = 0; plan < PLANS; plan++)
            exchange_start(plans[plan]);
        if (turn > 0)
            exchange_await(plans[0]);
        for (int plan = 0; plan < PLANS; plan++)
            exchange_finish(plans[(plan + turn) % PLANS]);
        for (int i = 0; i < team->size * PLANS * TRANSFERS; i++) {
            int origin = i / TRANSFERS / PLANS;
            struct transfer transfer =
                draw(seed, team->size, origin, i / TRANSFERS % PLANS, i % TRANSFERS);
            model(expected, team->rank, origin, kind, turn, &transfer);
        }
        for (int end = 0; end < 2; end++)
            for (size_t i = 0; i < length; i++)
                right &= actual[end][i] == expected[end][i];
    }
    free(expected[0]);
    free(expected[1]);
    return right;
}

/* Rank 0 to rank 1, in an all-to-all. The origin's untouched pages take no memory. */
static bool moves_huge(struct exchange *exchange, const struct team *team, uint64_t seed)
{
    const size_t size_bytes = (size_t)INT_MAX + 4098, step_bytes = 64 * MIB;
    char *array = exchange_array(exchange, team->rank == 1 ? size_bytes : 0);
    if (!array)
        return false;
    char *origin = memory_new(team->rank == 0 ? size_bytes : 0, 1);
    struct exchange_share *shares = memory_new(team->size, sizeof *shares);
    shares[1].out_bytes = team->rank == 0 ? size_bytes : 0;
    shares[0].in_bytes = team->rank == 1 ? size_bytes : 0;
    for (size_t i = 0; team->rank == 0 && i * step_bytes < size_bytes; i++)
        origin[size_bytes - 1 - i * step_bytes] = (char)(1 + seed + i);
    struct exchange_plan *plan = exchange_all_to_all(exchange, array, 0, size_bytes);
    exchange_share(plan, origin, shares);
    exchange_start(plan);
    exchange_finish(plan);
    bool right = true;
    for (size_t i = 0; team->rank == 1 && i * step_bytes < size_bytes; i++)
        right &= array[size_bytes - 1 - i * step_bytes] == (char)(1 + seed + i);
    free(origin);
    free(shares);
    return right;
}

static bool passes(struct team *team, const struct method *method, bool huge)
{
    struct error error = {0};
    struct progress *progress = progress_create(team, (struct progress_plan){0}, &error);
    struct rma_design design = {method->backend, method->sync, -1, -1, -1, -1};
    struct rma *rma =
        method->kind == EXCHANGE_ONE_SIDED ? rma_start(progress, design, &error) : NULL;
    struct exchange *exchange = exchange_create((struct exchange_setup){
        .kind = method->kind,
        .sync = method->sync,
        .team = team,
        .progress = method->kind == EXCHANGE_BLOCKING ? NULL : progress,
        .rma = rma,
        .error = &error,
    });
    bool right = true;
    for (int seed = 0; seed < (huge ? 1 : SEEDS); seed++)
        if (seed % 3 != RMA_GET || !library_loses_gets(method->sync))
            right &= (huge ? moves_huge : plays_right)(exchange, team, seed);
    exchange_free(exchange);
    if (rma)
        rma_stop(rma);
    progress_free(progress);
    return team_all(team, right);
}

int main(int argc, char **argv)
{
    static const struct method methods[] = {
        {"blocking", EXCHANGE_BLOCKING, -1, -1},
        {"nonblocking", EXCHANGE_NONBLOCKING, -1, -1},
        {"mpi-pscw", EXCHANGE_ONE_SIDED, RMA_MPI, RMA_PSCW},
        {"mpi-lock", EXCHANGE_ONE_SIDED, RMA_MPI, RMA_LOCK},
        {"relay-fused", EXCHANGE_ONE_SIDED, RMA_RELAY, RMA_FUSED},
        {"relay-lock", EXCHANGE_ONE_SIDED, RMA_RELAY, RMA_LOCK},
    };
    MPI_Init(&argc, &argv);
    struct team *team = team_create(MPI_COMM_WORLD);
    bool huge = argc > 1 && strcmp(argv[1], "huge") == 0;
    for (int i = 0; i < (huge ? 1 : COUNT_OF(methods)); i++) {
        bool right = passes(team, &methods[i], huge);
        if (team->rank == 0)
            printf("%s %s\n", methods[i].name, right ? "ok" : "wrong");
    }
    team_free(team);
    MPI_Finalize();
    return 0;
}
