/* SUMMA: C = A B on a grid of ranks, each of which holds one block of each matrix.
 *
 * For each panel of the inner dimension, a rank gets its rows of A (strided) and its columns of B
 * from their owners, and adds their product to its block. The overlapping versions fetch the next
 * few panels meanwhile. Each rank begins at another panel, so that no owner is asked by all at
 * once. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/driver/kernel.h"
#include "kernels/numerics/dense.h"

static const struct {
    int64_t order, panel_width;
} classes[] = {
    [CLASS_S] = {120, 16},     [CLASS_W] = {1024, 128}, [CLASS_A] = {2048, 256},
    [CLASS_B] = {4096, 256},   [CLASS_C] = {8192, 256}, [CLASS_D] = {32768, 256},
    [CLASS_E] = {131072, 256},
};

struct panel {
    struct exchange_plan *fetch;
    struct dense_product product;
};

struct summa {
    struct exchange *exchange;
    int64_t order, panel_width;
    int grid_rows, grid_columns, grid_row, grid_column;
    struct span rows, columns; /* of this rank's blocks */
    double *factors;           /* the block of A, then that of B */
    double *fetched;           /* `depth` pairs of panels */
    double *c, *expected;
    struct panel *panels; /* in the order of use */
    int panel_count;
    int depth; /* panels held at once */
};

static int64_t panel_pair_size(const struct summa *summa)
{
    return summa->panel_width * (summa->rows.count + summa->columns.count);
}

/* The span of the inner dimension that contains `index`, when it is divided into `parts`. */
static struct span owner_span(const struct summa *summa, int parts, int64_t index)
{
    return partition_span(summa->order, parts, partition_owner(summa->order, parts, index));
}

/* Panels end where their owner's block does. Returns how many there are; `inners` may be NULL. */
static int cut_panels(const struct summa *summa, struct span *inners)
{
    int count = 0;
    for (int64_t first = 0, end; first < summa->order; first = end, count++) {
        struct span of_a = owner_span(summa, summa->grid_columns, first);
        struct span of_b = owner_span(summa, summa->grid_rows, first);
        end =
            MIN(first + summa->panel_width, MIN(of_a.first + of_a.count, of_b.first + of_b.count));
        if (inners)
            inners[count] = (struct span){first, end - first};
    }
    return count;
}

static struct dense_block fetch_a(const struct summa *summa, struct exchange_plan *plan,
                                  struct span inner, double *buffer)
{
    int owner = partition_owner(summa->order, summa->grid_columns, inner.first);
    struct span owned = owner_span(summa, summa->grid_columns, inner.first);
    int64_t offset = inner.first - owned.first;
    if (owner == summa->grid_column)
        return (struct dense_block){summa->factors + offset, owned.count};
    const struct rma_shape shape = {
        .segment_bytes = inner.count * sizeof(double),
        .count = {summa->rows.count, 1},
        .origin_stride_bytes = {inner.count * sizeof(double)},
        .target_stride_bytes = {owned.count * sizeof(double)},
    };
    exchange_add_strided(plan, buffer, &shape, summa->grid_row * summa->grid_columns + owner,
                         offset * sizeof(double));
    return (struct dense_block){buffer, inner.count};
}

static struct dense_block fetch_b(const struct summa *summa, struct exchange_plan *plan,
                                  struct span inner, double *buffer)
{
    int owner = partition_owner(summa->order, summa->grid_rows, inner.first);
    struct span owned = owner_span(summa, summa->grid_rows, inner.first);
    int64_t width = summa->columns.count;
    int64_t offset = (owned.count + inner.first - owned.first) * width;
    if (owner == summa->grid_row)
        return (struct dense_block){summa->factors + offset, width};
    exchange_add(plan, buffer, inner.count * width * sizeof(double),
                 owner * summa->grid_columns + summa->grid_column, offset * sizeof(double));
    return (struct dense_block){buffer, width};
}

/* The panels in the order of use: from this rank's first, one of each owner of A in turn. */
static int *order_panels(const struct summa *summa, const struct span *inners)
{
    int count = summa->panel_count, first = 0, used = 0;
    while (first < count - 1 &&
           inners[first].first < (summa->rows.first + summa->columns.first) % summa->order)
        first++;
    int *order = memory_new(count, sizeof *order);
    int per_owner = DIVIDE_UP(count, summa->grid_columns);
    for (int turn = 0; turn < per_owner; turn++)
        for (int panel = turn; panel < count; panel += per_owner)
            order[used++] = (first + panel) % count;
    return order;
}

static void plan_panels(struct summa *summa)
{
    int count = summa->panel_count = cut_panels(summa, NULL);
    struct span *inners = memory_new(count, sizeof *inners);
    cut_panels(summa, inners);
    int *order = order_panels(summa, inners);

    summa->panels = memory_new(count, sizeof *summa->panels);
    for (int i = 0; i < count; i++) {
        struct span inner = inners[order[i]];
        double *buffer = summa->fetched + i % summa->depth * panel_pair_size(summa);
        struct exchange_plan *plan = exchange_plan(summa->exchange, summa->factors, RMA_GET);
        summa->panels[i].fetch = plan;
        summa->panels[i].product = (struct dense_product){
            .a = fetch_a(summa, plan, inner, buffer),
            .b = fetch_b(summa, plan, inner, buffer + summa->panel_width * summa->rows.count),
            .c = {summa->c, summa->columns.count},
            .rows = (int)summa->rows.count,
            .inner = (int)inner.count,
            .columns = (int)summa->columns.count,
            .adds = true,
        };
        exchange_loosen(plan);
        exchange_commit(plan);
    }
    free(order);
    free(inners);
}

static bool allocate(struct summa *summa, const struct kernel_context *context)
{
    double rows = (double)summa->rows.count, columns = (double)summa->columns.count;
    double fetched = (double)(summa->depth * panel_pair_size(summa));
    if (!team_fits(context->team, (3 * rows * columns + fetched) * sizeof(double), context->error))
        return false;
    size_t block_bytes = summa->rows.count * summa->columns.count * sizeof(double);
    summa->factors = exchange_array(summa->exchange, 2 * block_bytes);
    if (summa->factors)
        summa->fetched = exchange_array(summa->exchange, (size_t)fetched * sizeof(double));
    if (!summa->fetched)
        return false;
    summa->c = memory_array(block_bytes);
    summa->expected = memory_new(summa->rows.count, sizeof(double));
    return true;
}

/* Over TCP a request queues behind the panel that its sender is still serving, so it should leave a
 * whole transfer early. That is possible only if it does not hold up the panel before it. */
static int depth_for(const struct exchange *exchange)
{
    if (!exchange_overlaps(exchange))
        return 1;
    return exchange_fetches_in_order(exchange) && exchange_pays_for_buffers(exchange) ? 4 : 3;
}

static void *create(const struct kernel_context *context)
{
    const struct point *point = context->point;
    int64_t order = point->grid > 0 ? point->grid : classes[point->problem_class].order;
    int64_t width = point->block > 0 ? point->block : classes[point->problem_class].panel_width;
    int grid[2];
    partition_grid(context->team->size, 2, grid);
    if (order < grid[0]) {
        error_skip(context->error, "a matrix of order %d does not divide over %d x %d ranks",
                   (int)order, grid[1], grid[0]);
        return NULL;
    }
    struct summa *summa = memory_new(1, sizeof *summa);
    *summa = (struct summa){
        .exchange = context->exchange,
        .order = order,
        .panel_width = MIN(width, order),
        .grid_rows = grid[1],
        .grid_columns = grid[0],
        .grid_row = context->team->rank / grid[0],
        .grid_column = context->team->rank % grid[0],
        .depth = depth_for(context->exchange),
    };
    struct span rows = summa->rows = partition_span(order, summa->grid_rows, summa->grid_row);
    struct span columns = summa->columns =
        partition_span(order, summa->grid_columns, summa->grid_column);
    if (!allocate(summa, context)) {
        free(summa);
        return NULL;
    }
    dense_fill(summa->factors, context->seed, DENSE_A, rows, columns);
    dense_fill(summa->factors + rows.count * columns.count, context->seed, DENSE_B, rows, columns);
    dense_expect(summa->expected, context->seed, rows, (struct span){0, order}, columns);
    plan_panels(summa);
    return summa;
}

static void reset(void *state)
{
    struct summa *summa = state;
    memset(summa->fetched, 0, summa->depth * panel_pair_size(summa) * sizeof(double));
    memset(summa->c, 0, summa->rows.count * summa->columns.count * sizeof(double));
    exchange_barrier(summa->exchange);
}

static void multiply(void *state)
{
    struct summa *summa = state;
    for (int i = 0, started = 0; i < summa->panel_count; i++) {
        if (started == i)
            exchange_start(summa->panels[started++].fetch);
        exchange_finish(summa->panels[i].fetch);
        while (started < MIN(i + summa->depth, summa->panel_count))
            exchange_start(summa->panels[started++].fetch);
        dense_multiply(summa->exchange, &summa->panels[i].product);
    }
    /* Others may still need this rank to serve their gets. */
    exchange_barrier(summa->exchange);
}

static bool verify(void *state)
{
    const struct summa *summa = state;
    return dense_matches(summa->c, summa->expected, summa->rows.count, summa->columns.count);
}

static double operations(const void *state)
{
    double order = (double)((const struct summa *)state)->order;
    return 2 * order * order * order;
}

static void destroy(void *state)
{
    struct summa *summa = state;
    free(summa->c);
    free(summa->expected);
    free(summa->panels);
    free(summa);
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = multiply,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

const struct benchmark summa_benchmark = {
    .name = "summa",
    .summary = "dense matrix product, with strided gets of the next panel",
    .min_ranks = 1,
    .lacks = BLAS_LACKS,
    .axes =
        {AXES_OF_KERNEL("W", "lock", "lock"),
         AXES_OF_STRIDED_KERNEL, [AXIS_GRID] = {.defaults = ""}, [AXIS_BLOCK] = {.defaults = ""}},
    .means = kernel_means,
    KERNEL_DRIVER(kernel),
};
