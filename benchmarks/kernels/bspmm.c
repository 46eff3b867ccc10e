/* Block-sparse C += A B, as in quantum chemistry codes: get two blocks, multiply, accumulate.
 *
 * A and B each have DIAGONALS far-apart diagonals of dense blocks, and each rank owns consecutive
 * block rows. A task is one product of two blocks. The tasks are shuffled and assigned to the ranks
 * in batches of uneven size, whoever owns their blocks. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/driver/kernel.h"
#include "kernels/numerics/dense.h"

enum { DIAGONALS = 4, C_DIAGONALS = 2 * DIAGONALS - 1, BATCHES = 16 };
enum { COMPUTE_HEAVY, COMMUNICATION_HEAVY };

/* Both phases hold the same data: small blocks do less arithmetic on it. */
static const struct {
    int edges[2]; /* of a block, by phase */
    int log2_diagonal_entries;
} classes[] = {
    [CLASS_S] = {{24, 8}, 12},   [CLASS_W] = {{256, 16}, 18}, [CLASS_A] = {{256, 16}, 21},
    [CLASS_B] = {{512, 16}, 23}, [CLASS_C] = {{512, 16}, 25}, [CLASS_D] = {{512, 16}, 29},
    [CLASS_E] = {{512, 16}, 33},
};

/* A's block on a_diagonal of this row, times B's on b_diagonal of the row that it points to. */
struct task {
    int64_t row;
    int a_diagonal, b_diagonal;
};

struct batch {
    struct exchange_plan *fetch, *update;
    struct dense_product *products;
    int64_t count;
};

struct bspmm {
    struct exchange *exchange;
    const struct team *team;
    uint64_t seed;
    int edge;
    int64_t block_size, block_rows;
    struct span own; /* block rows */
    double *factors; /* for each own row, its blocks of A, then those of B */
    double *c;       /* for each own row, its blocks */
    double *buffers; /* `depth` sets, each with three blocks for each task of a batch */
    int64_t set_size;
    int depth;
    double *expected;
    struct batch batches[BATCHES];
};

/* Diagonals are evenly spaced, so those of a product add up. */
static int64_t column_of(const struct bspmm *bspmm, int64_t row, int diagonal)
{
    return (row + diagonal * (bspmm->block_rows / C_DIAGONALS + 1)) % bspmm->block_rows;
}

static struct span entries_of(const struct bspmm *bspmm, int64_t block_index)
{
    return (struct span){block_index * bspmm->edge, bspmm->edge};
}

static int64_t task_count(const struct bspmm *bspmm)
{
    return bspmm->block_rows * DIAGONALS * DIAGONALS;
}

/* A slot is one batch of one rank. Sizes differ up to threefold, and double on even ranks. */
static int weight_of(const struct bspmm *bspmm, int64_t slot)
{
    int rank = (int)(slot % bspmm->team->size);
    return (1 + (int)(random_mix(bspmm->seed + random_mix(slot)) % 3)) * (2 - rank % 2);
}

/* Finds this rank's range of the shuffled tasks in each batch. */
static void assign_tasks(const struct bspmm *bspmm, struct span ranges[BATCHES])
{
    int64_t slots = (int64_t)BATCHES * bspmm->team->size, total = 0, assigned = 0;
    for (int64_t slot = 0; slot < slots; slot++)
        total += weight_of(bspmm, slot);
    for (int64_t slot = 0; slot < slots; slot++) {
        int64_t first = task_count(bspmm) * assigned / total;
        assigned += weight_of(bspmm, slot);
        if (slot % bspmm->team->size == bspmm->team->rank)
            ranges[slot / bspmm->team->size] =
                (struct span){first, task_count(bspmm) * assigned / total - first};
    }
}

static struct task task_at(const struct bspmm *bspmm, int64_t position)
{
    /* A prime above any count of block rows, so that the multiples are a permutation. */
    const int64_t prime = 999999999989;
    int64_t index = (int64_t)((__int128)position * prime % task_count(bspmm));
    return (struct task){index / DIAGONALS / DIAGONALS, (int)(index / DIAGONALS % DIAGONALS),
                         (int)(index % DIAGONALS)};
}

static int64_t c_block_of(const struct task *task)
{
    return task->row * C_DIAGONALS + task->a_diagonal + task->b_diagonal;
}

static int by_c_block(const void *a, const void *b)
{
    return (c_block_of(a) > c_block_of(b)) - (c_block_of(a) < c_block_of(b));
}

/* The blocks that one plan transfers. Each takes the next free buffer. */
struct transfers {
    struct transfer {
        int owner;
        struct rma_piece piece;
    } * items;
    size_t count;
    double *buffers;
};

static struct transfer transfer_of(const struct bspmm *bspmm, int64_t row, int per_row, int index)
{
    int owner = partition_owner(bspmm->block_rows, bspmm->team->size, row);
    int64_t own_row = row - partition_span(bspmm->block_rows, bspmm->team->size, owner).first;
    size_t size_bytes = bspmm->block_size * sizeof(double);
    return (struct transfer){owner,
                             {.target_offset_bytes = (own_row * per_row + index) * size_bytes,
                              .size_bytes = size_bytes}};
}

static double *buffer_for(struct transfers *transfers, struct transfer transfer)
{
    transfer.piece.origin_offset_bytes = transfers->count * transfer.piece.size_bytes;
    transfers->items[transfers->count++] = transfer;
    return transfers->buffers + transfer.piece.origin_offset_bytes / sizeof(double);
}

static struct dense_block factor_block(const struct bspmm *bspmm, struct transfers *gets,
                                       int64_t row, enum dense_factor factor, int diagonal)
{
    struct transfer transfer =
        transfer_of(bspmm, row, 2 * DIAGONALS, (int)factor * DIAGONALS + diagonal);
    if (transfer.owner != bspmm->team->rank)
        return (struct dense_block){buffer_for(gets, transfer), bspmm->edge};
    return (struct dense_block){
        bspmm->factors + transfer.piece.target_offset_bytes / sizeof(double), bspmm->edge};
}

static struct exchange_plan *plan_transfers(const struct bspmm *bspmm, double *array,
                                            enum rma_kind kind, const struct transfers *transfers)
{
    struct exchange_plan *plan = exchange_plan(bspmm->exchange, array, kind);
    struct rma_piece *pieces = memory_new(transfers->count, sizeof *pieces);
    for (int step = 1; step <= bspmm->team->size; step++) {
        int owner = (bspmm->team->rank + step) % bspmm->team->size;
        size_t count = 0;
        for (size_t i = 0; i < transfers->count; i++)
            if (transfers->items[i].owner == owner)
                pieces[count++] = transfers->items[i].piece;
        exchange_add_pieces(plan, transfers->buffers, pieces, count, owner);
    }
    free(pieces);
    exchange_loosen(plan);
    exchange_commit(plan);
    return plan;
}

/* Products for the same block of C are summed locally, and then sent in one accumulate. */
static struct batch plan_batch(const struct bspmm *bspmm, struct span range, double *buffers)
{
    struct task *tasks = memory_new(range.count, sizeof *tasks);
    for (int64_t i = 0; i < range.count; i++)
        tasks[i] = task_at(bspmm, range.first + i);
    qsort(tasks, range.count, sizeof *tasks, by_c_block);

    struct transfers gets = {memory_new(2 * range.count, sizeof(struct transfer)), 0, buffers};
    struct transfers accumulates = {memory_new(range.count, sizeof(struct transfer)), 0,
                                    buffers + bspmm->set_size / 3 * 2};
    struct dense_product *products = memory_new(range.count, sizeof *products);
    double *sum = NULL;
    for (int64_t i = 0; i < range.count; i++) {
        const struct task task = tasks[i];
        bool same_block = i > 0 && c_block_of(&task) == c_block_of(&tasks[i - 1]);
        if (!same_block)
            sum = buffer_for(&accumulates, transfer_of(bspmm, task.row, C_DIAGONALS,
                                                       task.a_diagonal + task.b_diagonal));
        products[i] = (struct dense_product){.c = {sum, bspmm->edge},
                                             .rows = bspmm->edge,
                                             .inner = bspmm->edge,
                                             .columns = bspmm->edge,
                                             .adds = same_block};
        products[i].a = factor_block(bspmm, &gets, task.row, DENSE_A, task.a_diagonal);
        products[i].b = factor_block(bspmm, &gets, column_of(bspmm, task.row, task.a_diagonal),
                                     DENSE_B, task.b_diagonal);
    }
    struct batch batch = {.products = products, .count = range.count};
    batch.fetch = plan_transfers(bspmm, bspmm->factors, RMA_GET, &gets);
    batch.update = plan_transfers(bspmm, bspmm->c, RMA_ACCUMULATE, &accumulates);
    free(gets.items);
    free(accumulates.items);
    free(tasks);
    return batch;
}

/* Fills one of this rank's block rows of A and B, and computes the expected row of C. */
static void fill_row(struct bspmm *bspmm, int64_t own_row)
{
    int64_t row = bspmm->own.first + own_row;
    struct span rows = entries_of(bspmm, row);
    for (int diagonal = 0; diagonal < DIAGONALS; diagonal++) {
        struct span inner = entries_of(bspmm, column_of(bspmm, row, diagonal));
        double *a = bspmm->factors + (own_row * 2 * DIAGONALS + diagonal) * bspmm->block_size;
        dense_fill(a, bspmm->seed, DENSE_A, rows, inner);
        dense_fill(a + DIAGONALS * bspmm->block_size, bspmm->seed, DENSE_B, rows, inner);
        for (int sum = diagonal; sum < diagonal + DIAGONALS; sum++)
            dense_expect(bspmm->expected + (own_row * C_DIAGONALS + sum) * bspmm->edge, bspmm->seed,
                         rows, inner, entries_of(bspmm, column_of(bspmm, row, sum)));
    }
}

static bool allocate(struct bspmm *bspmm, const struct span ranges[BATCHES], struct error *error)
{
    int64_t most_tasks = 0;
    for (int i = 0; i < BATCHES; i++)
        most_tasks = MAX(most_tasks, ranges[i].count);
    const int64_t blocks[] = {bspmm->own.count * 2 * DIAGONALS, bspmm->own.count * C_DIAGONALS,
                              most_tasks * 3 * bspmm->depth};
    size_t block_bytes = bspmm->block_size * sizeof(double);
    /* For very small blocks, a task's description takes more memory than its data. */
    const double task_bytes = sizeof(struct dense_product) + 6 * sizeof(struct rma_piece);
    double need_bytes = (double)(blocks[0] + blocks[1] + blocks[2]) * (double)block_bytes +
                        (double)(most_tasks * BATCHES) * task_bytes;
    if (!team_fits(bspmm->team, need_bytes, error))
        return false;
    double **arrays[] = {&bspmm->factors, &bspmm->c, &bspmm->buffers};
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        *arrays[i] = exchange_array(bspmm->exchange, blocks[i] * block_bytes);
        if (!*arrays[i])
            return false;
    }
    bspmm->set_size = most_tasks * 3 * bspmm->block_size;
    bspmm->expected = memory_new(blocks[1] * bspmm->edge, sizeof(double));
    return true;
}

static void *create(const struct kernel_context *context)
{
    const struct point *point = context->point;
    int64_t edge =
        point->block > 0 ? point->block : classes[point->problem_class].edges[point->phase];
    int64_t entries = (int64_t)1 << classes[point->problem_class].log2_diagonal_entries;
    struct bspmm *bspmm = memory_new(1, sizeof *bspmm);
    *bspmm = (struct bspmm){
        .exchange = context->exchange,
        .team = context->team,
        .seed = context->seed,
        .edge = (int)edge,
        .block_size = edge * edge,
        .block_rows = MAX(entries / (edge * edge), 1),
        .depth = exchange_overlaps(context->exchange) ? 2 : 1,
    };
    bspmm->own = partition_span(bspmm->block_rows, bspmm->team->size, bspmm->team->rank);
    struct span ranges[BATCHES] = {{0}};
    assign_tasks(bspmm, ranges);
    if (!allocate(bspmm, ranges, context->error)) {
        free(bspmm);
        return NULL;
    }
    for (int64_t own_row = 0; own_row < bspmm->own.count; own_row++)
        fill_row(bspmm, own_row);
    for (int i = 0; i < BATCHES; i++)
        bspmm->batches[i] =
            plan_batch(bspmm, ranges[i], bspmm->buffers + i % bspmm->depth * bspmm->set_size);
    return bspmm;
}

static void reset(void *state)
{
    struct bspmm *bspmm = state;
    memset(bspmm->c, 0, bspmm->own.count * C_DIAGONALS * bspmm->block_size * sizeof(double));
    memset(bspmm->buffers, 0, bspmm->depth * bspmm->set_size * sizeof(double));
    exchange_barrier(bspmm->exchange);
}

/* While one batch is multiplied, the next is fetched and the previous one is accumulated. */
static void multiply(void *state)
{
    struct bspmm *bspmm = state;
    const struct batch *batches = bspmm->batches;
    bool prefetches = bspmm->depth > 1;
    for (int i = 0; i < BATCHES; i++) {
        if (i == 0 || !prefetches)
            exchange_start(batches[i].fetch);
        exchange_finish(batches[i].fetch);
        if (prefetches && i + 1 < BATCHES)
            exchange_start(batches[i + 1].fetch);
        for (int64_t task = 0; task < batches[i].count; task++)
            dense_multiply(bspmm->exchange, &batches[i].products[task]);
        if (i > 0)
            exchange_finish(batches[i - 1].update);
        exchange_start(batches[i].update);
    }
    exchange_finish(batches[BATCHES - 1].update);
    exchange_barrier(bspmm->exchange);
}

static bool verify(void *state)
{
    const struct bspmm *bspmm = state;
    return dense_matches(bspmm->c, bspmm->expected, bspmm->own.count * C_DIAGONALS * bspmm->edge,
                         bspmm->edge);
}

static double operations(const void *state)
{
    const struct bspmm *bspmm = state;
    return 2 * (double)task_count(bspmm) * (double)bspmm->block_size * bspmm->edge;
}

static void destroy(void *state)
{
    struct bspmm *bspmm = state;
    for (int i = 0; i < BATCHES; i++)
        free(bspmm->batches[i].products);
    free(bspmm->expected);
    free(bspmm);
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = multiply,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

static const char *phase_name(int index)
{
    static const char *const names[] = {
        [COMPUTE_HEAVY] = "compute", [COMMUNICATION_HEAVY] = "communication"};
    return NAME_AT(names, index);
}

const struct benchmark bspmm_benchmark = {
    .name = "bspmm",
    .summary = "block-sparse matrix product: get, multiply, accumulate, with uneven load",
    .min_ranks = 1,
    .lacks = BLAS_LACKS,
    .axes = {AXES_OF_KERNEL("W", "lock", "lock"),
             [AXIS_PHASE] = {.defaults = "compute,communication", .names = phase_name},
             [AXIS_BLOCK] = {.defaults = ""}, [AXIS_AGGREGATE] = {.defaults = ""}},
    .means = kernel_means,
    KERNEL_DRIVER(kernel),
};
